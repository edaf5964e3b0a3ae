//! Reads a stream of OpenAI's Responses API.

use serde_json::Value;

use crate::model::{
    Call, Failure, Piece, Reply, Stop,
    fields::{inclusive_usage, text},
    intake::Intake,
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
    fn take(&mut self, mut event: Value, intake: &mut Intake) -> Result<bool, Failure> {
        let (delta, response) = (text(&event["delta"]), &event["response"]);
        let usage = &response["usage"];
        intake.final_count(inclusive_usage(
            &usage["input_tokens"],
            &usage["input_tokens_details"],
            &usage["output_tokens"],
        ));
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => intake.show(Piece::Text(delta)),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                intake.show(Piece::Thinking(delta));
            }
            "response.reasoning_summary_part.done" => intake.show(Piece::Thinking("\n\n")),
            "response.function_call_arguments.delta" => intake.show(Piece::Arguments(delta)),
            // Only here is an item's encrypted reasoning sure to be whole.
            "response.output_item.done" => self.keep(event["item"].take(), intake)?,
            "response.completed" => self.stop = Some(self.refusal.take().map_or(Stop::Done, Stop::Refusal)),
            "response.incomplete" => {
                self.stop = Some(match text(&response["incomplete_details"]["reason"]) {
                    "max_output_tokens" => Stop::Length,
                    "content_filter" => Stop::Refusal("content_filter".to_owned()),
                    other => Stop::Void(other.to_owned()),
                });
            }
            "response.failed" => return Err(intake.error(&response["error"])),
            "error" => return Err(intake.error(event.get("error").unwrap_or(&event))),
            _ => {}
        }
        Ok(self.stop.is_some())
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        Some(Reply { items: self.items, text: self.text, calls: self.calls, stop: self.stop? })
    }
}

impl Response {
    fn keep(&mut self, mut item: Value, intake: &mut Intake) -> Result<(), Failure> {
        let size = item.to_string().len();
        match text(&item["type"]) {
            "message" if !intake.keeps_prose(size) => return Ok(()),
            "message" => {
                for part in item["content"].as_array().into_iter().flatten() {
                    self.text.push_str(text(&part["text"]));
                    self.refusal = self.refusal.take().or(part["refusal"].as_str().map(str::to_owned));
                }
            }
            "function_call" => {
                intake.admit(size)?;
                let call = Call::parse(text(&item["call_id"]), text(&item["name"]), text(&item["arguments"]));
                if call.input.is_err() {
                    item["arguments"] = call.replayed_input().to_string().into();
                }
                self.calls.push(call);
            }
            _ => intake.admit(size)?,
        }
        self.items.push(item);
        Ok(())
    }
}
