//! What is sent to a model, in terms that every API shares.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{run::Effort, settings::Thinking};

/// The part of a conversation that is fixed when it begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preamble {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// The result of a tool call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub id: String,
    pub ok: bool,
    pub text: String,
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    pub(super) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

/// The same for every request of a conversation, since a change would void the provider's cache.
#[derive(Clone, Debug)]
pub struct Options {
    pub model: String,
    pub thinking: Thinking,
    pub effort: Option<Effort>,
    /// Cache for an hour instead of five minutes.
    pub long_cache: bool,
}

#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    pub options: &'a Options,
    pub preamble: &'a Preamble,
    pub history: &'a MessageHistory,
    /// A last message that will not join the history.
    pub aside: Option<&'a str>,
    /// Zero only renews the cache.
    pub max_tokens: u64,
}

/// Messages as JSON with commas between, encoded once so that a request costs a copy.
#[derive(Debug, Default)]
pub struct MessageHistory {
    pub(super) bytes: Vec<u8>,
    /// Where the newest message to the model ends.
    pub(super) asked: usize,
    /// Where the prompt of the newest reply ends, which the provider has cached.
    pub(super) answered: usize,
}

impl MessageHistory {
    pub fn push_input(&mut self, items: &[Value]) {
        append(&mut self.bytes, items);
        self.asked = self.bytes.len();
    }

    pub fn push_reply(&mut self, items: &[Value]) {
        self.answered = self.asked;
        append(&mut self.bytes, items);
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// Adds to the inside of a JSON array.
pub(super) fn append(list: &mut Vec<u8>, items: &[Value]) {
    for item in items {
        if list.last().is_some_and(|&last| last != b'[') {
            list.push(b',');
        }
        list.extend_from_slice(item.to_string().as_bytes());
    }
}
