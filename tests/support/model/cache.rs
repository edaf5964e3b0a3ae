//! A prompt as a row of blocks, and the cache of its prefixes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use serde_json::{Value, json};

use super::bill::Tokens;
use super::request::{Request, Wire, image_data, list, text};

const IMAGE_TOKENS: u64 = 1500;
const HOUR: Duration = Duration::from_secs(3600);

pub struct Block<'a> {
    pub value: Cow<'a, Value>,
    pub in_conversation: bool,
    /// Of this block alone, whatever its key order and cache marks.
    pub digest: u64,
    pub tokens: u64,
}

/// In the order that the cache and the thinking signatures see them.
pub fn blocks(request: &Request) -> Vec<Block<'_>> {
    let body = &request.body;
    let system = content_blocks(&body["system"]).into_iter().chain(content_blocks(&body["instructions"]));
    // The API takes Claude Code's note about billing off the prompt.
    let system = system.filter(|block| !text(&block["text"]).starts_with("x-anthropic-billing-header"));
    let head = list(&body["tools"]).iter().map(Cow::Borrowed).chain(system);
    let conversation = request.items().iter().flat_map(|item| match request.wire {
        Wire::Messages => content_blocks(&item["content"]),
        Wire::Responses | Wire::Chat => vec![Cow::Borrowed(item)],
    });
    head.map(|value| block(value, false)).chain(conversation.map(|value| block(value, true))).collect()
}

pub fn content_blocks(content: &Value) -> Vec<Cow<'_, Value>> {
    match content.as_str() {
        Some(text) => vec![Cow::Owned(json!({"type": "text", "text": text}))],
        None => list(content).iter().map(Cow::Borrowed).collect(),
    }
}

fn block(value: Cow<'_, Value>, in_conversation: bool) -> Block<'_> {
    let mut hasher = DefaultHasher::new();
    let tokens = measure(&value, &mut hasher) / 4;
    Block { value, in_conversation, digest: hasher.finish(), tokens }
}

/// Hashes a value, and gives roughly its length as JSON.
fn measure(value: &Value, hasher: &mut DefaultHasher) -> u64 {
    if let Some(data) = image_data(value) {
        data.hash(hasher);
        return IMAGE_TOKENS * 4;
    }
    match value {
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().filter(|(key, _)| *key != "cache_control").collect();
            fields.sort_by_key(|(key, _)| *key);
            let field = |(key, value): (&String, &Value)| {
                key.hash(hasher);
                key.len() as u64 + 4 + measure(value, hasher)
            };
            1 + fields.into_iter().map(field).sum::<u64>()
        }
        Value::Array(items) => 1 + items.iter().map(|item| 1 + measure(item, hasher)).sum::<u64>(),
        Value::String(text) => {
            text.hash(hasher);
            text.len() as u64 + 2
        }
        other => measure(&Value::String(other.to_string()), hasher) - 2,
    }
}

pub fn chain(before: u64, next: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (before, next).hash(&mut hasher);
    hasher.finish()
}

/// After how many blocks each breakpoint stands, and how long its entry lives.
pub fn breakpoints(request: &Request, blocks: &[Block]) -> Vec<(usize, Duration)> {
    if request.wire != Wire::Messages {
        return vec![(blocks.len(), HOUR / 2)];
    }
    let marked = blocks.iter().enumerate().map(|(index, block)| (index + 1, &block.value["cache_control"]));
    let marks = marked.chain([(blocks.len(), &request.body["cache_control"])]);
    let lifetime = |mark: &Value| if mark["ttl"] == "1h" { HOUR } else { HOUR / 12 };
    marks.filter(|(_, mark)| mark.is_object()).map(|(at, mark)| (at, lifetime(mark))).collect()
}

#[derive(Default)]
pub struct Cache {
    /// When each prefix was last used, and how long it lasts from then.
    entries: HashMap<u64, (Duration, Duration)>,
}

impl Cache {
    /// Splits a prompt into what is read, written and neither, and stores its breakpoints.
    pub fn charge(&mut self, request: &Request, blocks: &[Block], now: Duration) -> Tokens {
        let (lookback, shortest) =
            if request.wire == Wire::Messages { (20, 512) } else { (usize::MAX, 1024) };
        let (keys, sizes) = prefixes(request, blocks);
        let mut marks = breakpoints(request, blocks);
        marks.retain(|(at, _)| sizes[*at] >= shortest);

        let alive = |at: &usize| self.entries.get(&keys[*at]).is_some_and(|(used, life)| now < *used + *life);
        let near = marks.iter().flat_map(|(at, _)| at.saturating_sub(lookback)..=*at);
        let mut covered = near.filter(alive).max().unwrap_or(0);
        self.entries.entry(keys[covered]).and_modify(|(used, _)| *used = now);

        let mut tokens = Tokens { read: sizes[covered], ..Tokens::default() };
        for (at, lifetime) in marks {
            if at > covered {
                let kind = if lifetime == HOUR { &mut tokens.write_long } else { &mut tokens.write_short };
                *kind += sizes[at] - sizes[covered];
                covered = at;
                self.entries.remove(&keys[at]);
            }
            // An entry that is only read keeps the lifetime that was paid for.
            self.entries.entry(keys[at]).or_insert((now, lifetime)).0 = now;
        }
        Tokens { input: sizes[blocks.len()] - sizes[covered], ..tokens }
    }
}

/// The key and the size of the first 0, 1, 2 ... blocks.
fn prefixes(request: &Request, blocks: &[Block]) -> (Vec<u64>, Vec<u64>) {
    let body = &request.body;
    let settings =
        json!([body["thinking"], body["output_config"]["effort"], body["tool_choice"]]).to_string();
    let (mut keys, mut sizes) = (vec![chain(0, request.model())], vec![0]);
    for (index, block) in blocks.iter().enumerate() {
        keys.push(chain(keys[index], (block.digest, block.in_conversation.then_some(&settings))));
        sizes.push(sizes[index] + block.tokens);
    }
    (keys, sizes)
}
