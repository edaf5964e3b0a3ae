//! Answers in the Anthropic Messages format.

use std::io;

use serde_json::{Value, json};

use super::answer::Answer;
use super::cache::Block;
use super::http::Connection;
use super::messages_rules::signature;
use super::reply::Problem;

pub fn stream(out: &mut Connection, answer: &mut Answer, prompt: &[Block]) -> io::Result<()> {
    (answer.bill_output)(answer.tokens.output.min(1));
    out.event(&json!({"type": "message_start", "message": message(answer, answer.tokens.output.min(1))}))?;
    out.event(&json!({"type": "ping"}))?;
    let mut blocks = Blocks { out, index: 0 };
    if let Some(thinking) = shown_thinking(answer) {
        blocks.start(json!({"type": "thinking", "thinking": "", "signature": ""}))?;
        blocks.delta(json!({"type": "thinking_delta", "thinking": thinking}))?;
        blocks.delta(json!({"type": "signature_delta", "signature": signature(prompt, thinking)}))?;
        blocks.stop()?;
    }
    let said = answer.speak(|piece, first| {
        if first {
            blocks.start(json!({"type": "text", "text": ""}))?;
        }
        blocks.delta(json!({"type": "text_delta", "text": piece}))
    })?;
    if !said.is_empty() {
        blocks.stop()?;
    }
    for call in &answer.calls {
        blocks.start(tool_use(&call.id, &call.name, json!({})))?;
        for fragment in call.fragments() {
            blocks.delta(json!({"type": "input_json_delta", "partial_json": fragment}))?;
        }
        blocks.stop()?;
    }
    answer.conclude(out, Problem::anthropic)?;
    let details = (answer.stop == "refusal").then(|| json!({"type": "refusal", "category": "cyber"}));
    let delta = json!({"stop_reason": answer.stop, "stop_sequence": null, "stop_details": details});
    out.event(
        &json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": answer.tokens.output}}),
    )?;
    out.event(&json!({"type": "message_stop"}))
}

/// The answer to a request that did not ask for a stream.
pub fn whole(out: &mut Connection, answer: &mut Answer) -> io::Result<()> {
    let said = answer.speak(|_, _| Ok(()))?;
    let text = (!said.is_empty()).then(|| json!({"type": "text", "text": said}));
    let calls = answer.calls.iter();
    let calls = calls.filter_map(|call| Some(tool_use(&call.id, &call.name, call.arguments.parse().ok()?)));
    let mut message = message(answer, answer.tokens.output);
    message["content"] = text.into_iter().chain(calls).collect();
    message["stop_reason"] = json!(answer.stop);
    answer.conclude(out, Problem::anthropic)?;
    out.chunk(message.to_string().as_bytes())
}

/// Unless a summary is asked for, thinking is signed and billed but empty.
fn shown_thinking<'a>(answer: &'a Answer) -> Option<&'a str> {
    let summarized = answer.request.body["thinking"]["display"] == "summarized";
    answer.reply.thinking.as_deref().map(|thinking| if summarized { thinking } else { "" })
}

fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": input})
}

fn message(answer: &Answer, output_tokens: u64) -> Value {
    let tokens = answer.tokens;
    json!({
        "id": format!("msg_{}", answer.number), "type": "message", "role": "assistant",
        "model": answer.request.model(), "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": {
            "input_tokens": tokens.input,
            "output_tokens": output_tokens,
            "cache_read_input_tokens": tokens.read,
            "cache_creation_input_tokens": tokens.write_short + tokens.write_long,
            "cache_creation": {
                "ephemeral_5m_input_tokens": tokens.write_short,
                "ephemeral_1h_input_tokens": tokens.write_long,
            },
        },
    })
}

struct Blocks<'a> {
    out: &'a mut Connection,
    index: usize,
}

impl Blocks<'_> {
    fn start(&mut self, block: Value) -> io::Result<()> {
        self.out.event(&json!({"type": "content_block_start", "index": self.index, "content_block": block}))
    }

    fn delta(&mut self, delta: Value) -> io::Result<()> {
        self.out.event(&json!({"type": "content_block_delta", "index": self.index, "delta": delta}))
    }

    fn stop(&mut self) -> io::Result<()> {
        self.index += 1;
        self.out.event(&json!({"type": "content_block_stop", "index": self.index - 1}))
    }
}
