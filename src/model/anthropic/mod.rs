//! Requests to the Anthropic Messages API.

mod decode;

pub use decode::count_usage;
use serde_json::{Value, json};

use super::{
    Answer, ModelRequest, ToolSpec, Wire,
    wire::{Decoder, envelope},
};
use crate::{run::Effort, settings::Thinking};

/// How every message to the model ends: it closes its last block, its content and itself.
const MESSAGE_END: &str = "}]}";

pub struct Anthropic;

impl Wire for Anthropic {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn path(&self) -> &'static str {
        "/v1/messages"
    }

    fn model_query(&self, model: &str) -> (String, Option<Value>) {
        let body = json!({"model": model, "messages": [self.said("Hello")]});
        ("/v1/messages/count_tokens".to_owned(), Some(body))
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2026-10-21")]
    }

    fn renews_cache(&self) -> bool {
        true
    }

    fn said(&self, text: &str) -> Value {
        json!({"role": "user", "content": [{"type": "text", "text": text}]})
    }

    fn answered(&self, answers: &[Answer]) -> Vec<Value> {
        vec![json!({"role": "user", "content": answers.iter().map(result).collect::<Value>()})]
    }

    fn body(&self, request: &ModelRequest) -> Vec<u8> {
        let cache = match request.options.long_cache {
            true => json!({"type": "ephemeral", "ttl": "1h"}),
            false => json!({"type": "ephemeral"}),
        };
        let mark = format!(",\"cache_control\":{cache}");
        envelope(self, request, &fields(request, &cache), "messages", &marked(request, mark.as_bytes()))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Message>::default()
    }

    fn billing_events(&self, reply: Value) -> Vec<Value> {
        // A refusal is billed by whether any block came before it.
        let block = json!({"type": "content_block_start", "content_block": reply["content"][0]});
        vec![block, json!({"type": "message_delta", "usage": reply["usage"], "delta": reply})]
    }
}

fn result(answer: &Answer) -> Value {
    let mut block = json!({"type": "tool_result", "tool_use_id": answer.id, "content": answer.text});
    if !answer.images.is_empty() {
        let images = answer.images.iter().map(|image| {
            json!({
                "type": "image",
                "source": {"type": "base64", "media_type": image.media_type, "data": image.base64},
            })
        });
        block["content"] = [json!({"type": "text", "text": answer.text})].into_iter().chain(images).collect();
    }
    // The API refuses an error that holds anything but text.
    if !answer.ok && answer.images.is_empty() {
        block["is_error"] = true.into();
    }
    block
}

fn fields(request: &ModelRequest, cache: &Value) -> Value {
    let ModelRequest { options, preamble, max_tokens, .. } = *request;
    let mut fields = json!({"model": options.model, "max_tokens": max_tokens});
    if max_tokens > 0 {
        fields["stream"] = true.into();
    }
    match options.thinking {
        Thinking::Adaptive => fields["thinking"] = json!({"type": "adaptive", "display": "summarized"}),
        Thinking::Budget if max_tokens >= 2048 => {
            let tokens = thinking_budget(options.effort).min(max_tokens / 2);
            fields["thinking"] = json!({"type": "enabled", "budget_tokens": tokens});
        }
        Thinking::Budget | Thinking::Reasoning | Thinking::Off => {}
    }
    if let Some(effort) = options.effort {
        fields["output_config"] = json!({"effort": effort});
    }
    fields["tools"] = preamble.tools.iter().map(tool).collect();
    if !preamble.system.trim().is_empty() {
        // Its own breakpoint lets the role's next conversation start from the cache.
        fields["system"] = json!([{"type": "text", "text": preamble.system, "cache_control": cache}]);
    }
    fields
}

fn thinking_budget(effort: Option<Effort>) -> u64 {
    match effort {
        Some(Effort::Low) => 1024,
        None | Some(Effort::Medium) => 4096,
        Some(Effort::High) => 8192,
        Some(Effort::ExtraHigh | Effort::Max) => 16_000,
    }
}

/// Without eager streaming, the writing of a long file is minutes of silence.
fn tool(spec: &ToolSpec) -> Value {
    json!({
        "name": spec.name,
        "description": spec.description,
        "input_schema": plain_object(&spec.schema),
        "eager_input_streaming": true,
    })
}

/// The API refuses a schema that is a combination at its top, so the fields of its parts are offered together.
fn plain_object(schema: &Value) -> Value {
    let mut schema = schema.clone();
    for key in ["oneOf", "anyOf", "allOf"] {
        let Some(Value::Array(parts)) = schema.as_object_mut().and_then(|object| object.remove(key)) else {
            continue;
        };
        schema["type"] = "object".into();
        for (name, field) in parts.iter().filter_map(|part| part["properties"].as_object()).flatten() {
            if schema["properties"].is_object() || schema["properties"].is_null() {
                schema["properties"][name] = field.clone();
            }
        }
    }
    schema
}

/// The history with a breakpoint where the last request had its own, and one at the new end.
/// The first is a sure hit however many blocks have come since.
fn marked<'a>(request: &ModelRequest<'a>, mark: &'a [u8]) -> Vec<&'a [u8]> {
    let history = request.history;
    let newest = if request.aside.is_some() { history.answered } else { history.asked };
    let (mut parts, mut from) = (Vec::new(), 0);
    for end in [history.answered, newest] {
        if let Some(at) = end.checked_sub(MESSAGE_END.len()).filter(|&at| at > from) {
            parts.extend([&history.bytes[from..at], mark]);
            from = at;
        }
    }
    let end = if request.max_tokens == 0 { history.asked } else { history.bytes.len() };
    parts.push(&history.bytes[from..end]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_combined_schema_becomes_one_object() {
        let schema = json!({"oneOf": [{"properties": {"url": {}}, "required": ["url"]}, {"properties": {"path": {}}}]});
        assert_eq!(plain_object(&schema), json!({"type": "object", "properties": {"url": {}, "path": {}}}));
    }
}
