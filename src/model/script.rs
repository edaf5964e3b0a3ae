//! A model that is a function: it reads a request and streams a reply without any network.

use std::{borrow::Cow, io, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::bytes::Bytes;

use super::{Anthropic, ModelRequest, Wire, fields::text};

const BYTES_PER_TOKEN: usize = 4;

/// From the conversation so far, oldest first, to the next reply.
pub type Script = fn(&[Said]) -> ScriptedReply;

#[derive(Clone, Debug, PartialEq)]
pub enum Said {
    User(String),
    Assistant(String),
    Call { name: String, input: Value },
    Result { ok: bool, text: String },
}

/// One reply. It ends the turn unless it has calls.
#[derive(Clone, Debug, Default)]
pub struct ScriptedReply {
    pub thinking: String,
    pub text: String,
    /// Each tool's name and arguments.
    pub calls: Vec<(String, Value)>,
    /// The pause after each word.
    pub pace: Duration,
}

pub(super) fn perform(
    script: Script,
    paced: bool,
    request: &ModelRequest,
) -> impl Stream<Item = io::Result<Bytes>> + use<> {
    let (body, cached) = (Anthropic.body(request), request.history.answered);
    let said = conversation(&serde_json::from_slice(&body).unwrap_or_default());
    let line = script(&said);
    let usage = json!({
        "cache_read_input_tokens": cached / BYTES_PER_TOKEN,
        "cache_creation_input_tokens": (body.len() - cached) / BYTES_PER_TOKEN,
    });
    let pace = if paced { line.pace } else { Duration::ZERO };
    stream::iter(events(&line, &usage, said.len())).then(move |event| async move {
        if event["type"] == "content_block_delta" && !pace.is_zero() {
            tokio::time::sleep(pace).await;
        }
        Ok(format!("data: {event}\n\n").into())
    })
}

fn conversation(request: &Value) -> Vec<Said> {
    let mut said = Vec::new();
    for message in request["messages"].as_array().into_iter().flatten() {
        for block in message["content"].as_array().into_iter().flatten() {
            said.push(match (text(&block["type"]), text(&message["role"])) {
                ("text", "user") => Said::User(text(&block["text"]).to_owned()),
                ("text", _) => Said::Assistant(text(&block["text"]).to_owned()),
                ("tool_use", _) => {
                    Said::Call { name: text(&block["name"]).to_owned(), input: block["input"].clone() }
                }
                ("tool_result", _) => {
                    Said::Result { ok: block["is_error"] != true, text: text(&block["content"]).to_owned() }
                }
                _ => continue,
            });
        }
    }
    said
}

fn events(line: &ScriptedReply, usage: &Value, serial: usize) -> Vec<Value> {
    let deltas = |kind: &str, text: &str| -> Vec<Value> {
        words(text).map(|word| json!({"type": format!("{kind}_delta"), kind: word})).collect()
    };
    let mut blocks = vec![
        (json!({"type": "thinking"}), deltas("thinking", &line.thinking)),
        (json!({"type": "text"}), deltas("text", &line.text)),
    ];
    let mut output = line.thinking.len() + line.text.len();
    for (at, (name, input)) in line.calls.iter().enumerate() {
        let arguments = input.to_string();
        output += arguments.len();
        let start = json!({"type": "tool_use", "id": format!("call_{serial}_{at}"), "name": name});
        blocks.push((start, vec![json!({"type": "input_json_delta", "partial_json": arguments})]));
    }

    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.extend(
            deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
    }
    let reason = if line.calls.is_empty() { "end_turn" } else { "tool_use" };
    let usage = json!({"output_tokens": output.div_ceil(BYTES_PER_TOKEN)});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

/// Each word with all the blanks before it.
fn words(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    text.as_bytes().chunk_by(|last, next| *next != b' ' || *last == b' ').map(String::from_utf8_lossy)
}
