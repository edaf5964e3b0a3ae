//! Reads fields that the JSON of several APIs has in common.

use serde_json::Value;

use crate::run::Usage;

/// A string field, or nothing.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count of tokens, kept far from where sums of them overflow.
pub fn token_count(value: &Value) -> Option<u64> {
    value.as_u64().map(|tokens| tokens.min(u32::MAX.into()))
}

/// OpenAI's counts, in which the prompt includes what was read from the cache and written to it.
pub(super) fn inclusive_usage(prompt: &Value, details: &Value, output: &Value) -> Option<Usage> {
    let part = |name| token_count(&details[name]).unwrap_or_default();
    let (cache_read, cache_write) = (part("cached_tokens"), part("cache_write_tokens"));
    let input = token_count(prompt)?.saturating_sub(cache_read + cache_write);
    Some(Usage { input, cache_read, cache_write, cache_write_1h: 0, output: token_count(output)? })
}
