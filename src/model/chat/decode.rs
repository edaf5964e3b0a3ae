//! Reads a Chat Completions stream, with the quirks of the servers that imitate it.

use rust_decimal::Decimal;
use serde_json::{Map, Value, json};

use crate::{
    model::{
        Call, Failure, Piece, Reply, Stop,
        fields::{inclusive_usage, text},
        sink::ReplySink,
        wire::Decoder,
    },
    run::Usd,
};

#[derive(Default)]
pub struct Completion {
    text: String,
    refusal: String,
    reasoning: String,
    /// Servers read reasoning back only under the name by which they send it.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's signed reasoning.
    details: Vec<Value>,
    calls: Vec<Draft>,
    stop: Option<Stop>,
}

#[derive(Default)]
struct Draft {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Such as Gemini's signature.
    attached: Map<String, Value>,
}

impl Decoder for Completion {
    fn take(&mut self, event: Value, sink: &mut ReplySink) -> Result<bool, Failure> {
        let (usage, choice) = (&event["usage"], &event["choices"][0]);
        sink.final_count(inclusive_usage(
            &usage["prompt_tokens"],
            &usage["prompt_tokens_details"],
            &usage["completion_tokens"],
        ));
        sink.tally.charged = charged(usage).or(sink.tally.charged);
        if let Some(error) = [&event["error"], &choice["error"]].into_iter().find(|error| !error.is_null()) {
            return Err(sink.error(error));
        }
        self.extend(&choice["delta"], sink)?;
        match text(&choice["finish_reason"]) {
            "" => {}
            "length" => self.stop = Some(Stop::Length),
            "content_filter" => self.stop = Some(Stop::Refusal("content_filter".to_owned())),
            "error" | "abort" => return Err(sink.error(&Value::Null)),
            // Some say `stop` although they have made calls.
            _ => self.stop = Some(Stop::Done),
        }
        // The count comes after the reason, so only the stream's own end is the end.
        Ok(false)
    }

    fn finish(self: Box<Self>) -> Option<Reply> {
        let stop = self.stop?;
        let stop = if self.refusal.is_empty() { stop } else { Stop::Refusal(self.refusal) };
        let calls = as_calls(&self.calls);
        let mut message = json!({"role": "assistant", "content": self.text});
        if !self.details.is_empty() {
            message["reasoning_details"] = self.details.into();
        } else if let Some(field) = self.reasoning_field {
            message[field] = self.reasoning.into();
        }
        if !calls.is_empty() {
            message["tool_calls"] =
                calls.iter().zip(self.calls).map(|(call, draft)| replayed(call, draft.attached)).collect();
        }
        Some(Reply { items: vec![message], text: self.text, calls, stop })
    }
}

impl Completion {
    fn extend(&mut self, delta: &Value, sink: &mut ReplySink) -> Result<(), Failure> {
        if let Some(field) =
            ["reasoning", "reasoning_content"].into_iter().find(|field| !text(&delta[field]).is_empty())
        {
            self.reasoning_field = Some(field);
            sink.add(Piece::Thinking(text(&delta[field])), &mut self.reasoning)?;
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.add_detail(detail, sink)?;
        }
        sink.add(Piece::Text(text(&delta["content"])), &mut self.text)?;
        sink.add(Piece::Text(text(&delta["refusal"])), &mut self.refusal)?;
        delta["tool_calls"].as_array().into_iter().flatten().try_for_each(|call| self.add_call(call, sink))
    }

    /// The fragments of one block are joined, since its signature covers them all.
    fn add_detail(&mut self, detail: &Value, sink: &mut ReplySink) -> Result<(), Failure> {
        let continues = |last: &&mut Value| {
            let same = ["type", "index"].into_iter().all(|key| last[key] == detail[key]);
            same && detail["type"] != "reasoning.encrypted" && text(&last["signature"]).is_empty()
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            self.details.extend(detail.is_object().then(|| detail.clone()));
            return sink.admit(detail.to_string().len());
        };
        for (key, value) in detail.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match (key.as_str(), &mut last[key]) {
                ("text" | "summary", Value::String(so_far)) => {
                    sink.admit(text(value).len())?;
                    so_far.push_str(text(value));
                }
                (_, field) => field.clone_from(value),
            }
        }
        Ok(())
    }

    fn add_call(&mut self, fragment: &Value, sink: &mut ReplySink) -> Result<(), Failure> {
        let (index, id, function) =
            (fragment["index"].as_u64(), text(&fragment["id"]), &fragment["function"]);
        let name = text(&function["name"]);
        // An index may be missing, or 0 for every call. A new id, or a second name, starts a new call.
        let known =
            self.calls.iter().rposition(|draft| index.is_none() || draft.index == index).filter(|&at| {
                let draft = &self.calls[at];
                if id.is_empty() { name.is_empty() || !draft.is_whole() } else { id == draft.id }
            });
        if known.is_none() {
            sink.admit(1024 + id.len())?;
            self.calls.push(Draft { index, id: id.to_owned(), ..Draft::default() });
        }
        let at = known.unwrap_or(self.calls.len() - 1);
        let draft = &mut self.calls[at];
        let is_attached = |(key, value): &(&String, &Value)| {
            !["index", "id", "type", "function"].contains(&key.as_str()) && !value.is_null()
        };
        for (key, value) in fragment.as_object().into_iter().flatten().filter(is_attached) {
            sink.admit(key.len() + value.to_string().len())?;
            draft.attached.insert(key.clone(), value.clone());
        }
        if draft.name.is_empty() {
            sink.admit(name.len())?;
            name.clone_into(&mut draft.name);
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => sink.add(Piece::Arguments(&whole.to_string()), &mut draft.arguments),
            part => sink.add(Piece::Arguments(text(part)), &mut draft.arguments),
        }
    }
}

impl Draft {
    fn is_whole(&self) -> bool {
        serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
    }
}

/// An id that is missing or used twice is made up.
fn as_calls(drafts: &[Draft]) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    for Draft { id, name, arguments, .. } in drafts {
        let mut id = id.clone();
        if id.is_empty() || calls.iter().any(|call| call.id == id) {
            id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        calls.push(Call::parse(&id, name, arguments));
    }
    calls
}

fn replayed(call: &Call, attached: Map<String, Value>) -> Value {
    let function = json!({"name": call.name, "arguments": call.replayed_input().to_string()});
    let mut replayed = json!({"id": call.id, "type": "function", "function": function});
    attached.into_iter().for_each(|(key, value)| replayed[key] = value);
    replayed
}

/// OpenRouter's figure. With the user's own provider key, that provider bills its part separately.
fn charged(usage: &Value) -> Option<Usd> {
    let dollars = |value: &Value| Usd::try_from(serde_json::from_value::<Decimal>(value.clone()).ok()?).ok();
    let cost = dollars(usage.get("cost")?)?;
    let upstream =
        dollars(&usage["cost_details"]["upstream_inference_cost"]).filter(|_| usage["is_byok"] == true);
    Some(cost + upstream.unwrap_or_default())
}
