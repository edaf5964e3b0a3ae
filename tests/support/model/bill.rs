//! Token counts and what they cost, from a price list that the product never sees.

use rust_decimal::Decimal;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// Neither read from the cache nor written to it.
    pub input: u64,
    pub output: u64,
    pub write_short: u64,
    pub write_long: u64,
    pub read: u64,
}

/// Cents per million tokens, in the order of the fields above. Any other model costs what the first does.
const PRICES: &[(&str, [u64; 5])] = &[
    ("claude-opus-5-6", [400, 2000, 500, 800, 20]),
    ("claude-sonnet-5-6", [200, 1000, 250, 400, 10]),
    ("claude-sonnet-5-5", [200, 1000, 250, 400, 10]),
    ("claude-fable-5-2", [800, 4000, 1000, 1600, 20]),
    ("claude-haiku-4-5", [100, 500, 125, 200, 10]),
    ("gpt-6.3-astra", [800, 4000, 1000, 1600, 40]),
    ("gpt-6.2-sol", [200, 1000, 250, 400, 10]),
    ("gpt-5.6-terra", [200, 1200, 250, 400, 20]),
    ("gpt-5.5", [500, 3000, 500, 500, 50]),
];

impl Tokens {
    pub fn prompt(&self) -> u64 {
        self.input + self.write_short + self.write_long + self.read
    }

    pub fn usd(&self, model: &str) -> Decimal {
        let (_, prices) = PRICES.iter().find(|(name, _)| model.starts_with(name)).unwrap_or(&PRICES[0]);
        let counts = [self.input, self.output, self.write_short, self.write_long, self.read];
        let percent = if is_gpt_5_6_or_later(model) && self.prompt() > 272_000 {
            [200, 150, 200, 200, 200]
        } else {
            [100; 5]
        };
        let total: u64 = (0..5).map(|kind| counts[kind] * prices[kind] * percent[kind]).sum();
        Decimal::new(total as i64, 10).normalize()
    }
}

pub(super) fn is_gpt_5_6_or_later(model: &str) -> bool {
    model.starts_with("gpt-5.6") || model.starts_with("gpt-6")
}

pub(super) fn models() -> impl Iterator<Item = &'static str> {
    PRICES.iter().map(|(name, _)| *name)
}
