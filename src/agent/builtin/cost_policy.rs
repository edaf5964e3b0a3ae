//! The decisions that set the bill of a long build: when to cut the context, and how long to keep its cache.

use std::time::Duration;

use rust_decimal::Decimal;

use crate::run::{Price, Usage};

/// Every request reads the whole context again, so a larger one costs more with each call.
const USUAL_LIMIT: u64 = 180_000;
/// The least that the work between two natural breaks takes, over which a smaller context pays back.
const REQUESTS_BETWEEN_BREAKS: u64 = 40;
const SUMMARY_TOKENS: u64 = 3000;
/// The summary, the brief, and the files that have to be read again.
const REBUILT_TOKENS: u64 = 30_000;

/// The size at which a context is cut. It leaves room in the window for one more result and the summary.
pub fn context_limit(window: u64, chosen: Option<u64>) -> u64 {
    chosen.unwrap_or(USUAL_LIMIT).min(window - (window / 4).min(40_000))
}

/// Whether a summary at a natural break costs less than carrying `tokens` to the next one.
pub fn cut_pays(tokens: u64, price: &Price) -> bool {
    let carried = Usage {
        cache_read: tokens.saturating_sub(REBUILT_TOKENS) * REQUESTS_BETWEEN_BREAKS,
        ..Usage::default()
    };
    let cut =
        Usage { cache_read: tokens, cache_write: REBUILT_TOKENS, output: SUMMARY_TOKENS, ..Usage::default() };
    price.of(&carried) > price.of(&cut)
}

/// How long after a request began its cache entry is renewed.
pub fn renewal_interval(lifetime: Duration) -> Duration {
    lifetime.mul_f64(0.9)
}

/// Renewing stops once it has cost as much as an expiry would, so no wait costs more than twice its best case.
pub fn renewal_pays(renewals_so_far: u32, price: &Price) -> bool {
    let spent = price.cache_read.0 * Decimal::from(renewals_so_far + 1);
    spent < (price.cache_write - price.cache_read).0
}
