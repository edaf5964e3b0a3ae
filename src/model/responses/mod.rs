//! Requests to OpenAI's Responses API.

mod decode;

use serde_json::{Value, json};

use super::{
    Answer, ModelRequest, ToolSpec, Wire,
    wire::{Decoder, envelope},
};
use crate::settings::Thinking;

pub struct Responses;

impl Wire for Responses {
    fn name(&self) -> &'static str {
        "openai"
    }

    fn path(&self) -> &'static str {
        "/responses"
    }

    fn said(&self, text: &str) -> Value {
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]})
    }

    fn answered(&self, answers: &[Answer]) -> Vec<Value> {
        let item = |answer: &Answer| {
            json!({
                "type": "function_call_output",
                "call_id": answer.id,
                "output": output(answer),
            })
        };
        answers.iter().map(item).collect()
    }

    fn body(&self, request: &ModelRequest) -> Vec<u8> {
        let ModelRequest { options, preamble, .. } = *request;
        let mut fields = json!({
            "model": options.model,
            "max_output_tokens": request.max_tokens,
            "stream": true,
            // The conversation is ours to keep, so reasoning travels with it, encrypted.
            "store": false,
            "prompt_cache_key": format!("sprintdeck-{:08x}", crc32fast::hash(preamble.system.as_bytes())),
            "instructions": preamble.system,
            "tools": preamble.tools.iter().map(tool).collect::<Value>(),
        });
        if options.thinking != Thinking::Off {
            fields["reasoning"]["summary"] = "auto".into();
            fields["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = options.effort {
            fields["reasoning"]["effort"] = effort.into_str().into();
        }
        envelope(self, request, &fields, "input", &[&request.history.bytes])
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Response>::default()
    }

    fn billing_events(&self, reply: Value) -> Vec<Value> {
        vec![json!({"type": "response.completed", "response": reply})]
    }
}

fn output(answer: &Answer) -> Value {
    if answer.images.is_empty() {
        return answer.text.as_str().into();
    }
    let images = answer.images.iter().map(|image| json!({"type": "input_image", "image_url": image.url()}));
    [json!({"type": "input_text", "text": answer.text})].into_iter().chain(images).collect()
}

/// Strict mode has no optional arguments.
fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.schema,
        "strict": false,
    })
}
