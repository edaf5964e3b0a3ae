//! What a request may cost, and what it did cost.

use std::time::Duration;

use rust_decimal::Decimal;

use crate::{
    model::Tally,
    run::{Price, Quote, Spend, Usage, Usd},
    settings::ModelInfo,
};

/// On the low side for prose and about right for code, so that guesses err upwards.
pub const BYTES_PER_TOKEN: u64 = 3;
/// Thinking is billed in full but streamed as a summary, so time says more about it than bytes do.
const OUTPUT_TOKENS_PER_SECOND: u64 = 80;
/// Output that a cut stream may have had on its way.
const UNSEEN_OUTPUT: u64 = 1000;

/// The output of a request that its engine did not outlive, of which nothing is known.
const CUT_OFF_OUTPUT: u64 = 3000;

/// The size of the next prompt.
#[derive(Clone, Copy, Debug, Default)]
pub struct PromptSize {
    /// By the server.
    pub counted: u64,
    /// For what has been added since.
    pub guessed: u64,
    /// The part that the server has said it holds in its cache.
    pub cached: u64,
}

impl PromptSize {
    pub fn add_text(&mut self, bytes: usize) {
        self.guessed += bytes as u64 / BYTES_PER_TOKEN + 20;
    }

    pub fn tokens(&self) -> u64 {
        self.counted + self.guessed
    }

    /// Dense text such as hashes takes twice the usual tokens.
    pub fn at_most(&self) -> u64 {
        self.counted + 2 * self.guessed
    }
}

#[derive(Clone, Copy)]
pub struct Pricing<'a> {
    pub model: &'a str,
    pub info: &'a ModelInfo,
    pub long_cache: bool,
    pub regional: bool,
    /// Nothing is billed by the token.
    pub notional: bool,
}

impl<'a> Pricing<'a> {
    pub fn price(&self, prompt_tokens: u64) -> Option<Price> {
        let price = self.info.price(prompt_tokens)?;
        let rate = |usd: Usd| if self.regional { Usd(usd.0 * Decimal::new(11, 1)) } else { usd };
        Some(Price {
            input: rate(price.input),
            cache_read: rate(price.cache_read),
            cache_write: rate(price.cache_write),
            cache_write_1h: rate(price.cache_write_1h),
            output: rate(price.output),
        })
    }

    /// At worst the cache has expired, and the whole prompt is written to it again.
    pub fn quote(&self, size: PromptSize, output: u64) -> Quote<'a> {
        let (tokens, price) = (size.at_most(), self.price(size.at_most()));
        let worst = match price {
            Some(price) if price.input > price.cache_write => Usage { input: tokens, ..Usage::default() },
            _ => self.written(tokens),
        };
        let likely = Usage { output: CUT_OFF_OUTPUT, ..self.input(&Tally::default(), size) };
        Quote { model: self.model, price, worst: Usage { output, ..worst }, likely, notional: self.notional }
    }

    fn written(&self, tokens: u64) -> Usage {
        let (cache_write, cache_write_1h) = if self.long_cache { (0, tokens) } else { (tokens, 0) };
        Usage { cache_write, cache_write_1h, ..Usage::default() }
    }

    /// What a reply that is still streaming has cost, as far as can be seen.
    pub fn so_far(&self, tally: &Tally, size: PromptSize, max_tokens: u64) -> Usd {
        let output = (tally.seen / (BYTES_PER_TOKEN + 1)).min(max_tokens);
        self.cost(&Usage { output, ..self.input(tally, size) }).unwrap_or_default()
    }

    /// `cut_after` is how long the reply had streamed when it broke off, if it did.
    pub fn spend(
        &self,
        tally: &Tally,
        size: PromptSize,
        max_tokens: u64,
        cut_after: Option<Duration>,
    ) -> Option<Spend> {
        let seen = tally.seen / BYTES_PER_TOKEN;
        let likely = cut_after
            .map_or(seen, |time| seen.max(time.as_secs() * OUTPUT_TOKENS_PER_SECOND) + UNSEEN_OUTPUT);
        let usage = match tally.complete {
            true => tally.usage,
            false => {
                Usage { output: likely.min(max_tokens).max(tally.usage.output), ..self.input(tally, size) }
            }
        };
        tally.billable.then(|| Spend {
            model: self.model.to_owned(),
            usage,
            usd: tally.charged.or_else(|| self.cost(&usage)),
            estimated: !tally.complete,
            notional: self.notional,
            by_app: false,
        })
    }

    fn input(&self, tally: &Tally, size: PromptSize) -> Usage {
        if tally.usage.prompt() > 0 {
            return tally.usage;
        }
        Usage { cache_read: size.cached, ..self.written(size.tokens() - size.cached) }
    }

    fn cost(&self, usage: &Usage) -> Option<Usd> {
        self.price(usage.prompt()).map(|price| price.of(usage))
    }
}
