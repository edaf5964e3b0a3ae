//! What each model can do and what it costs: models.toml, extended by the config.

use std::{collections::BTreeMap, num::NonZeroU64, sync::LazyLock};

use rust_decimal::Decimal;
use serde::Deserialize;
use strum::VariantArray;

use crate::run::{Effort, Price, Usd};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Catalogue {
    date: String,
    models: BTreeMap<String, ModelEntry>,
}

static CATALOGUE: LazyLock<Catalogue> =
    LazyLock::new(|| toml::from_str(include_str!("models.toml")).expect("the built-in catalogue is valid"));

/// How a request asks a model to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    /// Anthropic's `thinking.type = "adaptive"`.
    Adaptive,
    /// Anthropic's `budget_tokens`.
    Budget,
    /// OpenAI's `reasoning`.
    Reasoning,
    Off,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelInfo {
    /// The longest prompt, in tokens.
    pub window: u64,
    pub max_output: u64,
    pub thinking: Thinking,
    /// The highest effort that it takes; `None` if it takes no such setting.
    pub top_effort: Option<Effort>,
    /// Levels below the highest that it does not take.
    skipped_efforts: Vec<Effort>,
    pub images: bool,
    /// Whether OpenAI's own Chat Completions lets it call tools.
    pub chat_tools: bool,
    price: Option<Price>,
    /// The price of a whole request whose prompt is longer than this.
    long_price: Option<(u64, Price)>,
}

impl ModelInfo {
    /// The day on which the built-in prices were taken.
    pub fn catalogue_date() -> &'static str {
        &CATALOGUE.date
    }

    /// `None` when the price is unknown, which is not the same as free.
    pub fn price(&self, prompt_tokens: u64) -> Option<Price> {
        self.long_price.filter(|(above, _)| prompt_tokens > *above).map(|(_, price)| price).or(self.price)
    }

    /// The effort to send when `wanted` is asked for.
    pub fn effort(&self, wanted: Effort) -> Option<Effort> {
        let most = wanted.min(self.top_effort?);
        Effort::VARIANTS
            .iter()
            .copied()
            .rfind(|level| *level <= most && !self.skipped_efforts.contains(level))
    }

    /// Cautious sizes for a model that no catalogue lists.
    fn unknown(id: &str) -> Self {
        let (window, max_output, thinking) = match id {
            _ if id.contains("claude") => (200_000, 32_000, Thinking::Adaptive),
            _ => (128_000, 16_000, Thinking::Off),
        };
        Self {
            window,
            max_output,
            thinking,
            top_effort: Some(Effort::Max),
            skipped_efforts: Vec::new(),
            images: true,
            chat_tools: true,
            price: None,
            long_price: None,
        }
    }

    fn with(self, entry: &ModelEntry) -> Self {
        let window = entry.window.map_or(self.window, NonZeroU64::get);
        let (price, long_price) = match entry.price {
            Some(Rates { price, .. }) => (Some(price), None),
            None => (self.price, self.long_price),
        };
        Self {
            window,
            max_output: entry.max_output.map_or(self.max_output.min(window.div_ceil(3)), NonZeroU64::get),
            thinking: entry.thinking.unwrap_or(self.thinking),
            top_effort: entry.top_effort.map_or(self.top_effort, TopEffort::level),
            skipped_efforts: entry.skipped_efforts.clone().unwrap_or(self.skipped_efforts),
            images: entry.images.unwrap_or(self.images),
            chat_tools: entry.chat_tools.unwrap_or(self.chat_tools),
            price,
            long_price: entry.long_price.map(|long| (long.above, long.price)).or(long_price),
        }
    }
}

/// A `[models."ID"]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelEntry {
    window: Option<NonZeroU64>,
    max_output: Option<NonZeroU64>,
    thinking: Option<Thinking>,
    top_effort: Option<TopEffort>,
    skipped_efforts: Option<Vec<Effort>>,
    images: Option<bool>,
    chat_tools: Option<bool>,
    price: Option<Rates<false>>,
    long_price: Option<Rates<true>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged, expecting = "expected low, medium, high, xhigh, max or none")]
enum TopEffort {
    Level(Effort),
    None(NoEffort),
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum NoEffort {
    #[serde(rename = "none")]
    None,
}

impl TopEffort {
    fn level(self) -> Option<Effort> {
        match self {
            Self::Level(effort) => Some(effort),
            Self::None(NoEffort::None) => None,
        }
    }
}

/// A price table. Only a `LONG` one has, and needs, `above`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "GivenRates")]
struct Rates<const LONG: bool> {
    above: u64,
    price: Price,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table like { input = 2, output = 10, cache_read = 0.2 }")]
struct GivenRates {
    above: Option<u64>,
    input: Usd,
    output: Usd,
    cache_read: Option<Usd>,
    cache_write: Option<Usd>,
    cache_write_1h: Option<Usd>,
}

impl<const LONG: bool> TryFrom<GivenRates> for Rates<LONG> {
    type Error = &'static str;

    fn try_from(given: GivenRates) -> Result<Self, Self::Error> {
        if given.above.is_some() != LONG {
            return Err("`long_price` needs `above`, a prompt length in tokens, and `price` takes none");
        }
        let GivenRates { input, output, .. } = given;
        // Cache reads are most of a long build's tokens and their discount varies, so it is never guessed.
        let cache_read = given.cache_read.or((input == Usd::ZERO).then_some(input)).ok_or(
            "missing key `cache_read`\nhint: Give the same as `input` if cached tokens cost no less.",
        )?;
        let cache_write = given.cache_write.unwrap_or(Usd(input.0 * Decimal::new(125, 2)));
        let cache_write_1h = given.cache_write_1h.unwrap_or(input + input);
        Ok(Self {
            above: given.above.unwrap_or_default(),
            price: Price { input, cache_read, cache_write, cache_write_1h, output },
        })
    }
}

pub(super) fn look_up(id: &str, configured: &BTreeMap<String, ModelEntry>) -> ModelInfo {
    let family = family(id);
    let by_family = |entries: &'_ BTreeMap<String, ModelEntry>| {
        entries.iter().find(|(known, _)| known.replace('.', "-") == family).map(|(_, entry)| entry.clone())
    };
    let entries = [by_family(&CATALOGUE.models), by_family(configured), configured.get(id).cloned()];
    entries.iter().flatten().fold(ModelInfo::unknown(&family), ModelInfo::with)
}

/// An id without its provider, snapshot date or Claude Code's `[1m]`, and with dashes for dots.
fn family(id: &str) -> String {
    let bare = id.rsplit('/').next().unwrap_or(id).trim_end_matches("[1m]").replace(['.', '@'], "-");
    let undated = ["-00000000", "-0000-00-00"].into_iter().find_map(|shape| {
        let (name, date) = bare.split_at_checked(bare.len().checked_sub(shape.len())?)?;
        (date.replace(|c: char| c.is_ascii_digit(), "0") == shape).then_some(name)
    });
    undated.unwrap_or(&bare).to_owned()
}
