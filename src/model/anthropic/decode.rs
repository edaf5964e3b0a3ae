//! Reads a stream of the Anthropic Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::model::{
    Call, Failure, Piece, Reply, Stop, Tally,
    fields::{text, token_count},
    sink::ReplySink,
    wire::Decoder,
};

/// A refusal that comes before any output is free, except for these.
const BILLED_REFUSALS: &[&str] = &["bio", "frontier_llm", "reasoning_extraction"];

#[derive(Default)]
pub struct Message {
    blocks: BTreeMap<u64, Block>,
    stop: Option<Stop>,
    whole: bool,
}

struct Block {
    start: Value,
    /// Its text, thinking or arguments.
    streamed: String,
}

impl Decoder for Message {
    fn take(&mut self, mut event: Value, sink: &mut ReplySink) -> Result<bool, Failure> {
        let index = event["index"].as_u64().unwrap_or_default();
        match text(&event["type"]) {
            "message_start" => count_usage(&event["message"]["usage"], sink.tally),
            "content_block_start" if event["content_block"].is_object() => {
                self.blocks.insert(index, Block::open(event["content_block"].take(), sink)?);
            }
            "content_block_delta" => {
                let orphan = || Failure::transient("the reply is garbled (a delta has no block)");
                self.blocks.get_mut(&index).ok_or_else(orphan)?.extend(&event["delta"], sink)?;
            }
            "content_block_stop" if event["incomplete"] == true => drop(self.blocks.remove(&index)),
            "message_delta" => self.end(&event, sink.tally),
            "message_stop" => self.whole = true,
            "error" => return Err(sink.error(&event["error"])),
            _ => {}
        }
        Ok(self.whole)
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        let stop = self.stop.filter(|_| self.whole)?;
        let mut reply = Reply { items: Vec::new(), text: String::new(), calls: Vec::new(), stop };
        let content: Vec<_> = self.blocks.into_values().filter_map(|block| block.close(&mut reply)).collect();
        if !content.is_empty() {
            reply.items.push(json!({"role": "assistant", "content": content}));
        }
        Some(reply)
    }
}

impl Message {
    fn end(&mut self, event: &Value, tally: &mut Tally) {
        count_usage(&event["usage"], tally);
        let Some(reason) = event["delta"]["stop_reason"].as_str() else { return };
        tally.complete = event["usage"]["output_tokens"].is_u64();
        self.stop = Some(match reason {
            "end_turn" | "tool_use" | "stop_sequence" => Stop::Done,
            "pause_turn" => Stop::Paused,
            "max_tokens" => Stop::Length,
            "model_context_window_exceeded" => Stop::Window,
            "refusal" => {
                let details = &event["delta"]["stop_details"];
                let category = details["category"].as_str().unwrap_or("no category given");
                tally.billable = !self.blocks.is_empty() || BILLED_REFUSALS.contains(&category);
                Stop::Refusal(
                    details["explanation"]
                        .as_str()
                        .map_or(category.to_owned(), |why| format!("{category}: {why}")),
                )
            }
            other => Stop::Void(other.to_owned()),
        });
    }
}

impl Block {
    fn open(start: Value, sink: &mut ReplySink) -> Result<Self, Failure> {
        sink.admit(start.to_string().len() + size_of::<Self>())?;
        let mut streamed = String::new();
        sink.add(Piece::Text(text(&start["text"])), &mut streamed)?;
        sink.add(Piece::Thinking(text(&start["thinking"])), &mut streamed)?;
        Ok(Self { start, streamed })
    }

    fn extend(&mut self, delta: &Value, sink: &mut ReplySink) -> Result<(), Failure> {
        match text(&delta["type"]) {
            "text_delta" => sink.add(Piece::Text(text(&delta["text"])), &mut self.streamed),
            "thinking_delta" => sink.add(Piece::Thinking(text(&delta["thinking"])), &mut self.streamed),
            "input_json_delta" => {
                sink.add(Piece::Arguments(text(&delta["partial_json"])), &mut self.streamed)
            }
            "signature_delta" => {
                self.start["signature"] = delta["signature"].clone();
                sink.admit(text(&delta["signature"]).len())
            }
            _ => Ok(()),
        }
    }

    /// The block as it must be sent back. Its text or call is added to `reply`.
    fn close(self, reply: &mut Reply) -> Option<Value> {
        let Self { start: mut block, mut streamed } = self;
        match text(&block["type"]) {
            // The API sends blank text, and refuses to be sent it.
            "text" if streamed.trim().is_empty() => return None,
            "text" => {
                reply.text.push_str(&streamed);
                block["text"] = streamed.into();
            }
            "thinking" => block["thinking"] = streamed.into(),
            "tool_use" => {
                if streamed.is_empty() && block["input"].is_object() {
                    streamed = block["input"].to_string();
                }
                let call = Call::parse(text(&block["id"]), text(&block["name"]), &streamed);
                block["input"] = call.replayed_input();
                reply.calls.push(call);
            }
            _ => {}
        }
        Some(block)
    }
}

/// Counts are cumulative, and a later event may leave some out.
pub fn count_usage(reported: &Value, tally: &mut Tally) {
    let usage = &mut tally.usage;
    let update = |field: &mut u64, value: &Value| *field = token_count(value).unwrap_or(*field);
    let mut written = usage.cache_write + usage.cache_write_1h;
    update(&mut usage.input, &reported["input_tokens"]);
    update(&mut usage.output, &reported["output_tokens"]);
    update(&mut usage.cache_read, &reported["cache_read_input_tokens"]);
    update(&mut usage.cache_write_1h, &reported["cache_creation"]["ephemeral_1h_input_tokens"]);
    update(&mut written, &reported["cache_creation_input_tokens"]);
    usage.cache_write = written.saturating_sub(usage.cache_write_1h);
    tally.regional |= reported["inference_geo"] == "us";
}
