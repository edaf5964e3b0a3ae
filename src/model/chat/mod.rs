//! Requests to Chat Completions, as served by OpenAI, OpenRouter, Ollama, llama.cpp and vLLM.

mod decode;

use serde_json::{Value, json};

use super::{
    Answer, ModelRequest, ToolSpec, Wire,
    wire::{Decoder, envelope},
};
use crate::settings::Thinking;

pub struct Chat;

impl Chat {
    /// OpenAI's reasoning models refuse the old name of the output limit, and Ollama ignores the new one.
    pub fn limit_field(thinking: Thinking) -> &'static str {
        if thinking == Thinking::Reasoning { "max_completion_tokens" } else { "max_tokens" }
    }
}

impl Wire for Chat {
    fn name(&self) -> &'static str {
        "openai-chat"
    }

    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn said(&self, text: &str) -> Value {
        json!({"role": "user", "content": text})
    }

    /// A tool message holds only text, so images follow in a message of their own.
    fn answered(&self, answers: &[Answer]) -> Vec<Value> {
        let result =
            |answer: &Answer| json!({"role": "tool", "tool_call_id": answer.id, "content": answer.text});
        let images = answers.iter().flat_map(|answer| &answer.images);
        let images: Vec<_> =
            images.map(|image| json!({"type": "image_url", "image_url": {"url": image.url()}})).collect();
        let shown = (!images.is_empty()).then(|| json!({"role": "user", "content": images}));
        answers.iter().map(result).chain(shown).collect()
    }

    fn body(&self, request: &ModelRequest) -> Vec<u8> {
        let ModelRequest { options, preamble, .. } = *request;
        let mut fields = json!({
            "model": options.model,
            "stream": true,
            "stream_options": {"include_usage": true},
            "tools": preamble.tools.iter().map(tool).collect::<Value>(),
        });
        fields[Self::limit_field(options.thinking)] = request.max_tokens.into();
        if let Some(effort) = options.effort {
            fields["reasoning_effort"] = effort.into_str().into();
        }
        // OpenRouter's name for Claude, which caches only when asked to.
        if options.model.starts_with("anthropic/") {
            fields["cache_control"] = json!({"type": "ephemeral"});
        }
        let system = format!("{},", json!({"role": "system", "content": preamble.system}));
        envelope(self, request, &fields, "messages", &[system.as_bytes(), &request.history.bytes])
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Completion>::default()
    }

    fn billing_events(&self, reply: Value) -> Vec<Value> {
        vec![reply]
    }
}

fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "function": {"name": spec.name, "description": spec.description, "parameters": spec.schema},
    })
}
