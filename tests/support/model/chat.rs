//! The rules and the stream of Chat Completions: OpenAI's own for `gpt-` models, else a compatible server's.

use std::collections::BTreeSet;
use std::io;

use serde_json::{Value, json};

use super::answer::Answer;
use super::bill::is_gpt_5_6_or_later;
use super::http::Connection;
use super::reply::Problem;
use super::request::{Request, forbid, list, require, text};

pub fn check(request: &Request) -> Result<(), String> {
    let tools = list(&request.body["tools"]);
    require(
        tools.iter().all(|tool| tool["function"]["name"].is_string()),
        "tools[].function.name is required",
    )?;
    if request.model().starts_with("gpt-") {
        forbid(&request.body, &["max_tokens", "max_output_tokens", "temperature", "top_p"])?;
        check_reasoning(request)?;
    }
    let mut unanswered = BTreeSet::new();
    for message in request.items().iter().chain([&Value::Null]) {
        if message["role"] == "tool" {
            require(
                unanswered.remove(text(&message["tool_call_id"])),
                "a tool message must answer a tool call",
            )?;
            let textual = list(&message["content"]).iter().all(|part| part["type"] == "text");
            require(textual, "Image URLs are only allowed for messages with role 'user'")?;
        } else {
            require(unanswered.is_empty(), "tool_calls must be followed by a tool message for each id")?;
            let calls = list(&message["tool_calls"]);
            require(!calls.is_empty() || message["tool_calls"].is_null(), "tool_calls: empty array")?;
            let encoded = calls.iter().all(|call| call["function"]["arguments"].is_string());
            require(encoded, "tool_calls[].function.arguments: expected a string")?;
            unanswered = calls.iter().map(|call| text(&call["id"])).collect();
        }
    }
    Ok(())
}

fn check_reasoning(request: &Request) -> Result<(), String> {
    let (model, effort) = (request.model(), &request.body["reasoning_effort"]);
    if list(&request.body["tools"]).is_empty() || !is_gpt_5_6_or_later(model) {
        return Ok(());
    }
    let complaint = format!(
        "Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. \
         To use function tools, use /v1/responses or set reasoning_effort to 'none'."
    );
    require(effort == "none", &complaint)?;
    let always_reasons = ["astra", "6.1-sol", "6.2-sol"].iter().any(|name| model.contains(name));
    require(!always_reasons, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
}

pub fn stream(out: &mut Connection, answer: &mut Answer) -> io::Result<()> {
    let (id, model) = (format!("chatcmpl-{}", answer.number), answer.request.model());
    let chunk = |choices: Value| json!({"id": id, "object": "chat.completion.chunk", "model": model, "choices": choices});
    let delta = |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));

    out.event(&delta(json!({"role": "assistant", "content": null})))?;
    if let Some(thinking) = answer.reply.thinking.as_ref().filter(|_| !model.starts_with("gpt-")) {
        out.event(&delta(json!({"reasoning_content": thinking})))?;
    }
    answer.speak(|piece, _| out.event(&delta(json!({"content": piece}))))?;
    for (index, call) in answer.calls.iter().enumerate() {
        let opening = json!({"index": index, "id": format!("call_{}", call.id), "type": "function",
            "function": {"name": call.name, "arguments": ""}});
        let rest =
            call.fragments().map(|fragment| json!({"index": index, "function": {"arguments": fragment}}));
        [opening]
            .iter()
            .chain(&rest)
            .try_for_each(|part| out.event(&delta(json!({"tool_calls": [part]}))))?;
    }
    answer.conclude(out, Problem::openai)?;
    out.event(&chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish_reason(answer)}])))?;
    if answer.request.body["stream_options"]["include_usage"] == true {
        let mut last = chunk(json!([]));
        last["usage"] = usage(answer);
        out.event(&last)?;
    }
    out.chunk(b"data: [DONE]\n\n")
}

/// The answer to a request that did not ask for a stream. It has only text.
pub fn whole(out: &mut Connection, answer: &mut Answer) -> io::Result<()> {
    let message = json!({"role": "assistant", "content": answer.speak(|_, _| Ok(()))?});
    answer.conclude(out, Problem::openai)?;
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(answer)});
    let completion = json!({"id": format!("chatcmpl-{}", answer.number), "object": "chat.completion",
        "model": answer.request.model(), "choices": [choice], "usage": usage(answer)});
    out.chunk(completion.to_string().as_bytes())
}

fn finish_reason(answer: &Answer) -> &'static str {
    match answer.stop.as_str() {
        "tool_use" => "tool_calls",
        "max_tokens" => "length",
        "refusal" => "content_filter",
        _ => "stop",
    }
}

fn usage(answer: &Answer) -> Value {
    let tokens = answer.tokens;
    json!({"prompt_tokens": tokens.prompt(), "prompt_tokens_details": answer.cache_details(),
        "completion_tokens": tokens.output, "total_tokens": tokens.prompt() + tokens.output})
}
