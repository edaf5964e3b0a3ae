//! What comes back from a model, in terms that every API shares.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::run::{Usage, Usd};

#[derive(Debug, PartialEq)]
pub struct Reply {
    /// The provider's own form, to be sent back unchanged.
    pub items: Vec<Value>,
    pub text: String,
    pub calls: Vec<Call>,
    pub stop: Stop,
}

impl Reply {
    /// Thinking alone counts for nothing.
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.text.trim().is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The reply is whole. It ends the turn unless it has calls.
    Done,
    /// The server broke off a long turn, which can continue.
    Paused,
    /// Cut off at `max_tokens`.
    Length,
    /// Cut off at the end of the context window.
    Window,
    /// With the provider's reason.
    Refusal(String),
    /// Ended for this reason, and none of it can be trusted.
    Void(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// An object, or why the arguments are not one.
    pub input: Result<Value, String>,
}

impl Call {
    pub(super) fn parse(id: &str, name: &str, arguments: &str) -> Self {
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let input = serde_json::from_str(arguments).map(Value::Object).map_err(|error| error.to_string());
        Self { id: id.to_owned(), name: name.to_owned(), input }
    }

    /// Servers reject a history that holds broken arguments, so those go back empty.
    pub(super) fn replayed_input(&self) -> Value {
        self.input.clone().unwrap_or_else(|_| json!({}))
    }
}

/// A fragment of a reply that is still streaming.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Thinking(&'a str),
    Arguments(&'a str),
}

/// What is known of one request's bill. It stays valid when the request is cut off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// False when the server refused the request or never got it.
    pub billable: bool,
    pub usage: Usage,
    /// The final count has arrived.
    pub complete: bool,
    /// Bytes of output seen so far.
    pub seen: u64,
    /// Served in one region only, which costs a tenth more.
    pub regional: bool,
    /// How many optional parts the request left out.
    pub left_out: usize,
    /// What the provider itself says that it charged.
    pub charged: Option<Usd>,
}
