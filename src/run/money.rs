//! Exact dollars, token counts and prices.

use std::{fmt, iter::Sum, ops, str::FromStr};

use rust_decimal::{Decimal, RoundingStrategy, prelude::ToPrimitive};
use serde::{Deserialize, Serialize};

use super::StepId;

/// Dollars. Stored as an exact decimal string; read from a string or a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "Decimal")]
pub struct Usd(pub Decimal);

impl Usd {
    pub const ZERO: Self = Self(Decimal::ZERO);
    /// Keeps every sum and product far from the range where a decimal overflows.
    const MOST: i64 = 1_000_000_000;

    pub fn whole(dollars: u32) -> Self {
        Self(dollars.into())
    }

    /// Every digit, with no sign of currency: `1.20435`.
    pub fn exact(self) -> String {
        self.0.normalize().to_string()
    }

    /// What `tokens` cost when this is the price of a million.
    pub fn per_million(self, tokens: u64) -> Self {
        Self(self.0 * Decimal::from(tokens) / Decimal::from(1_000_000))
    }

    /// For bars and charts, never for accounts.
    pub fn to_f64(self) -> f64 {
        self.0.to_f64().unwrap_or_default()
    }
}

impl TryFrom<Decimal> for Usd {
    type Error = String;

    fn try_from(amount: Decimal) -> Result<Self, String> {
        if amount < Decimal::ZERO || amount > Decimal::from(Self::MOST) {
            return Err(format!("{amount} is not between 0 and {} dollars", Self::MOST));
        }
        Ok(Self(amount))
    }
}

impl From<Usd> for String {
    fn from(usd: Usd) -> Self {
        usd.exact()
    }
}

impl FromStr for Usd {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Decimal::from_str_exact(text.trim().trim_start_matches('$'))
            .map_err(|_| format!("{text:?} is not an amount of dollars; write it like 50 or 12.50"))?
            .try_into()
    }
}

/// Cents, or four places below a cent, so that something spent never reads as nothing.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if !self.0.is_zero() && self.0 < Decimal::new(1, 2) {
            format!("${:.4}", self.0.round_dp_with_strategy(4, RoundingStrategy::AwayFromZero))
        } else {
            format!("${:.2}", self.0.round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero))
        };
        f.pad(&text)
    }
}

impl ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl ops::AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// Stops at zero.
impl ops::Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self((self.0 - other.0).max(Decimal::ZERO))
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, ops::Add::add)
    }
}

/// Token counts. The four input kinds do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cache_write_1h: u64,
    pub output: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write + self.cache_write_1h
    }

    /// The part of the prompt that came from the cache, from 0 to 1.
    pub fn cache_share(&self) -> Option<f64> {
        (self.prompt() > 0).then(|| self.cache_read as f64 / self.prompt() as f64)
    }
}

impl ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.cache_write_1h += other.cache_write_1h;
        self.output += other.output;
    }
}

/// Dollars per million tokens of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Price {
    pub input: Usd,
    pub cache_read: Usd,
    pub cache_write: Usd,
    pub cache_write_1h: Usd,
    pub output: Usd,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> Usd {
        self.input.per_million(usage.input)
            + self.cache_read.per_million(usage.cache_read)
            + self.cache_write.per_million(usage.cache_write)
            + self.cache_write_1h.per_million(usage.cache_write_1h)
            + self.output.per_million(usage.output)
    }
}

/// One entry on the bill.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub model: String,
    pub usage: Usage,
    /// `None` when the price is unknown, which is not the same as free.
    pub usd: Option<Usd>,
    /// The reply was cut off before its final count arrived.
    pub estimated: bool,
    /// A subscription pays, so nothing is billed by the token.
    pub notional: bool,
    /// The app that is being built made the request, not an agent.
    #[serde(default, skip_serializing_if = "ops::Not::not")]
    pub by_app: bool,
}

/// The most that a request under way can cost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub id: u64,
    pub step: StepId,
    pub worst: Spend,
    /// What it is booked at if the engine dies before the reply ends.
    #[serde(default)]
    pub likely_usd: Option<Usd>,
}

/// A sum of spends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Everything with a known price, the three parts below included.
    pub usd: Usd,
    pub estimated: Usd,
    pub notional: Usd,
    /// What the app's own calls to a model cost.
    #[serde(default)]
    pub app: Usd,
    /// How many spends had no known price.
    pub unpriced: u64,
    pub usage: Usage,
}

impl Cost {
    /// The total, unless part of it is unknown.
    pub fn known(&self) -> Option<Usd> {
        (self.unpriced == 0).then_some(self.usd)
    }

    /// The parts of the total that need a word, such as `$1.20 notional`.
    pub fn parts(&self) -> impl Iterator<Item = (Usd, &'static str)> {
        let parts = [(self.estimated, "estimated"), (self.notional, "notional"), (self.app, "by the app")];
        parts.into_iter().filter(|(usd, _)| *usd > Usd::ZERO)
    }

    /// A sentence on each part that is not exactly what is billed.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        let caveats = [
            (self.notional, "notional: list prices, not billed by the token"),
            (self.estimated, "an estimate, for work whose exact bill never came"),
        ];
        caveats.into_iter().filter(|(usd, _)| *usd > Usd::ZERO).map(|(usd, what)| format!("{usd} is {what}."))
    }
}

impl From<&Spend> for Cost {
    fn from(spend: &Spend) -> Self {
        let usd = spend.usd.unwrap_or_default();
        let part = |counts: bool| if counts { usd } else { Usd::ZERO };
        Self {
            usd,
            estimated: part(spend.estimated),
            notional: part(spend.notional),
            app: part(spend.by_app),
            unpriced: spend.usd.is_none().into(),
            usage: spend.usage,
        }
    }
}

impl ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.usd += other.usd;
        self.estimated += other.estimated;
        self.notional += other.notional;
        self.app += other.app;
        self.unpriced += other.unpriced;
        self.usage += other.usage;
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |mut total, cost| {
            total += cost;
            total
        })
    }
}

/// `$1.20`, `~$1.20` when part is an estimate, `$1.20 + unknown`, or `unknown`.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = if self.estimated > Usd::ZERO { "~" } else { "" };
        f.pad(&match self.known() {
            Some(usd) => format!("{about}{usd}"),
            None if self.usd == Usd::ZERO => "unknown".to_owned(),
            None => format!("{about}{} + unknown", self.usd),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub cap: Option<Usd>,
    /// The user set it. Only such a cap stops notional dollars.
    pub chosen: bool,
}

impl Default for Budget {
    fn default() -> Self {
        Self { cap: Some(Usd::whole(50)), chosen: false }
    }
}

impl Budget {
    pub fn chosen(cap: Option<Usd>) -> Self {
        Self { cap, chosen: true }
    }

    /// The cap that holds for dollars of this kind.
    pub fn cap_on(&self, notional: bool) -> Option<Usd> {
        self.cap.filter(|_| self.chosen || !notional)
    }

    /// The part of `cost` that counts against the cap.
    pub fn counted(&self, cost: &Cost) -> Usd {
        if self.chosen { cost.usd } else { cost.usd - cost.notional }
    }
}

/// An amount, or `none` for no cap.
impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case("none") {
            return Ok(Self::chosen(None));
        }
        match text.parse::<Usd>()? {
            cap if cap == Usd::ZERO => Err("a budget of 0 buys nothing; write `none` for no cap".to_owned()),
            cap => Ok(Self::chosen(Some(cap))),
        }
    }
}
