//! What differs between the APIs: how a request is written and how a stream is read.

use serde_json::Value;

use super::{Answer, Failure, ModelRequest, Reply, request::append, sink::ReplySink};

pub trait Wire: Send + Sync {
    /// Stored with a conversation, which cannot move to another wire.
    fn name(&self) -> &'static str;

    /// Added to the base URL.
    fn path(&self) -> &'static str;

    /// The path and any body of a free request that fails for a model that the account cannot use.
    fn model_query(&self, model: &str) -> (String, Option<Value>) {
        (format!("/models/{model}"), None)
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether a request for no tokens renews the cache.
    fn renews_cache(&self) -> bool {
        false
    }

    fn said(&self, text: &str) -> Value;

    /// The results of all the calls in one reply.
    fn answered(&self, answers: &[Answer]) -> Vec<Value>;

    fn body(&self, request: &ModelRequest) -> Vec<u8>;

    fn decoder(&self) -> Box<dyn Decoder>;

    /// The events that would have carried the bill of a reply that came in one piece.
    fn billing_events(&self, reply: Value) -> Vec<Value>;
}

pub trait Decoder: Send {
    /// Takes one event, and says whether it was the last.
    fn take(&mut self, event: Value, sink: &mut ReplySink) -> Result<bool, Failure>;

    /// `None` if the stream ended before the reply did.
    fn finish(self: Box<Self>) -> Option<Reply>;
}

/// The object `fields` with one more: the array `key`, which holds `history` and then any aside.
pub(super) fn envelope(
    wire: &dyn Wire,
    request: &ModelRequest,
    fields: &Value,
    key: &str,
    history: &[&[u8]],
) -> Vec<u8> {
    let mut body = fields.to_string().into_bytes();
    body.pop();
    body.reserve(history.iter().map(|part| part.len()).sum::<usize>() + key.len() + 8);
    body.extend_from_slice(format!(",\"{key}\":[").as_bytes());
    history.iter().for_each(|part| body.extend_from_slice(part));
    append(&mut body, request.aside.map(|text| wire.said(text)).as_slice());
    body.extend_from_slice(b"]}");
    body
}
