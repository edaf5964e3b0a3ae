//! Reads a stream of OpenAI's Responses API.

use serde_json::Value;

use crate::model::{
    Call, Failure, Piece, Reply, Stop,
    fields::{inclusive_usage, text},
    sink::ReplySink,
    wire::Decoder,
};

#[derive(Default)]
pub struct Response {
    items: Vec<Value>,
    text: String,
    calls: Vec<Call>,
    refusal: Option<String>,
    stop: Option<Stop>,
}

impl Decoder for Response {
    fn take(&mut self, mut event: Value, sink: &mut ReplySink) -> Result<bool, Failure> {
        let (delta, response) = (text(&event["delta"]), &event["response"]);
        let usage = &response["usage"];
        sink.final_count(inclusive_usage(
            &usage["input_tokens"],
            &usage["input_tokens_details"],
            &usage["output_tokens"],
        ));
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => sink.show(Piece::Text(delta)),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                sink.show(Piece::Thinking(delta));
            }
            "response.reasoning_summary_part.done" => sink.show(Piece::Thinking("\n\n")),
            "response.function_call_arguments.delta" => sink.show(Piece::Arguments(delta)),
            // Only here is an item's encrypted reasoning sure to be whole.
            "response.output_item.done" => self.keep(event["item"].take(), sink)?,
            "response.completed" => self.stop = Some(self.refusal.take().map_or(Stop::Done, Stop::Refusal)),
            "response.incomplete" => {
                self.stop = Some(match text(&response["incomplete_details"]["reason"]) {
                    "max_output_tokens" => Stop::Length,
                    "content_filter" => Stop::Refusal("content_filter".to_owned()),
                    other => Stop::Void(other.to_owned()),
                });
            }
            "response.failed" => return Err(sink.error(&response["error"])),
            "error" => return Err(sink.error(event.get("error").unwrap_or(&event))),
            _ => {}
        }
        Ok(self.stop.is_some())
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        Some(Reply { items: self.items, text: self.text, calls: self.calls, stop: self.stop? })
    }
}

impl Response {
    fn keep(&mut self, mut item: Value, sink: &mut ReplySink) -> Result<(), Failure> {
        let size = item.to_string().len();
        match text(&item["type"]) {
            "message" if !sink.keeps_prose(size) => return Ok(()),
            "message" => {
                for part in item["content"].as_array().into_iter().flatten() {
                    self.text.push_str(text(&part["text"]));
                    self.refusal = self.refusal.take().or(part["refusal"].as_str().map(str::to_owned));
                }
            }
            "function_call" => {
                sink.admit(size)?;
                let call = Call::parse(text(&item["call_id"]), text(&item["name"]), text(&item["arguments"]));
                if call.input.is_err() {
                    item["arguments"] = call.replayed_input().to_string().into();
                }
                self.calls.push(call);
            }
            _ => sink.admit(size)?,
        }
        self.items.push(item);
        Ok(())
    }
}
