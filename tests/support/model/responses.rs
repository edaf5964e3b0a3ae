//! The rules and the stream of OpenAI's Responses API, on a server that stores nothing.

use std::collections::BTreeSet;
use std::io;

use serde_json::{Value, json};

use super::answer::{Answer, SCRIPT_TOOL};
use super::http::Connection;
use super::reply::Problem;
use super::request::{Request, forbid, list, require, text};

const SEALED: &str = "sealed-reasoning";

pub fn check(request: &Request) -> Result<(), String> {
    let body = &request.body;
    forbid(
        body,
        &["messages", "max_tokens", "max_completion_tokens", "reasoning_effort", "temperature", "top_p"],
    )?;
    require(body["previous_response_id"].is_null(), "Previous response not found.")?;
    require(
        request.max_tokens().is_none_or(|tokens| tokens >= 16),
        "max_output_tokens: below the minimum of 16",
    )?;
    require(
        body["reasoning"]["effort"] != "none",
        "reasoning.effort: 'none' is not supported with this model",
    )?;
    require(
        body["reasoning"]["effort"] != "max" || !request.model().starts_with("gpt-5.5"),
        "reasoning.effort: 'max' is not supported with this model",
    )?;
    let named = |tool: &Value| tool["type"] != "function" || tool["name"].is_string();
    require(list(&body["tools"]).iter().all(named), "Missing required parameter: 'tools[].name'.")?;

    let items = request.items();
    let ids = |kind: &str, key: &str| -> BTreeSet<&str> {
        items.iter().filter(|item| item["type"] == kind).map(|item| text(&item[key])).collect()
    };
    let is_paired = |call| ids(call, "call_id") == ids(&format!("{call}_output"), "call_id");
    let paired = is_paired("function_call") && is_paired("custom_tool_call");
    require(paired, "Every function call needs its output, and every output its call.")?;
    let thoughts = ids("reasoning", "id");
    for item in items {
        if item["type"] == "reasoning" {
            require(item["encrypted_content"] == SEALED, "The encrypted content could not be verified.")?;
            require(item["summary"].is_array(), "Missing required parameter: 'input[].summary'.")?;
        } else if let Some((_, thought)) = text(&item["id"]).split_once("_after_") {
            require(thoughts.contains(thought), "Item was provided without its required 'reasoning' item.")?;
        }
        let fits = |part: &Value| match item["role"] == "assistant" {
            true => part["type"] == "output_text" || part["type"] == "refusal",
            false => item["role"].is_null() || text(&part["type"]).starts_with("input_"),
        };
        require(list(&item["content"]).iter().all(fits), "Invalid content type for this role.")?;
    }
    Ok(())
}

pub fn stream(out: &mut Connection, answer: &mut Answer) -> io::Result<()> {
    let mut response = json!({"id": format!("resp_{}", answer.number), "object": "response",
        "model": answer.request.model(), "status": "in_progress", "output": []});
    out.event(&json!({"type": "response.created", "response": response}))?;
    let mut items = Items { out, done: Vec::new(), id: Value::Null };
    // An item's id says which reasoning led to it, so that a replay without that can be refused.
    let origin = items.reason(answer)?.map(|id| format!("_after_{id}")).unwrap_or_default();

    let mut message = json!({"type": "message", "id": format!("msg_{}{origin}", answer.number),
        "role": "assistant", "status": "in_progress", "content": []});
    let said = answer.speak(|piece, first| {
        if first {
            items.add(&message)?;
        }
        items.delta("output_text", piece)
    })?;
    if !said.is_empty() {
        message["content"] = json!([{"type": "output_text", "text": said, "annotations": []}]);
        message["status"] = json!("completed");
        items.finish(message)?;
    }
    for call in &answer.calls {
        let (kind, field) = if call.name == SCRIPT_TOOL {
            ("custom_tool_call", "input")
        } else {
            ("function_call", "arguments")
        };
        let mut item = json!({"type": kind, "id": format!("fc_{}{origin}", call.id),
            "call_id": format!("call_{}", call.id), "name": call.name, field: ""});
        // Codex groups the tools of each MCP server.
        let holds_it = |group: &&Value| list(&group["tools"]).iter().any(|tool| tool["name"] == call.name);
        if let Some(group) = list(&answer.request.body["tools"]).iter().find(holds_it) {
            item["namespace"] = group["name"].clone();
        }
        items.add(&item)?;
        call.fragments().iter().try_for_each(|fragment| items.delta(&format!("{kind}_{field}"), fragment))?;
        item[field] = json!(call.arguments);
        items.finish(item)?;
    }
    response["output"] = items.done.into();
    close(out, answer, response)
}

/// The answer to a request that did not ask for a stream. It has only text.
pub fn whole(out: &mut Connection, answer: &mut Answer) -> io::Result<()> {
    let content = json!([{"type": "output_text", "text": answer.speak(|_, _| Ok(()))?, "annotations": []}]);
    let response = json!({"id": format!("resp_{}", answer.number), "object": "response",
        "model": answer.request.model(), "output": [{"type": "message", "role": "assistant", "content": content}]});
    answer.conclude(out, Problem::openai)?;
    out.chunk(ended(answer, response).to_string().as_bytes())
}

fn close(out: &mut Connection, answer: &Answer, response: Value) -> io::Result<()> {
    answer.conclude(out, |problem| {
        let failed = json!({"id": response["id"], "status": "failed", "error": problem.openai()["error"]});
        json!({"type": "response.failed", "response": failed})
    })?;
    let response = ended(answer, response);
    out.event(&json!({"type": format!("response.{}", text(&response["status"])), "response": response}))
}

fn ended(answer: &Answer, mut response: Value) -> Value {
    let reason = match answer.stop.as_str() {
        "max_tokens" => Some("max_output_tokens"),
        "refusal" => Some("content_filter"),
        _ => None,
    };
    let (status, tokens) = (if reason.is_some() { "incomplete" } else { "completed" }, answer.tokens);
    response["status"] = json!(status);
    response["incomplete_details"] = json!(reason.map(|reason| json!({"reason": reason})));
    response["usage"] = json!({
        "input_tokens": tokens.prompt(), "input_tokens_details": answer.cache_details(),
        "output_tokens": tokens.output, "output_tokens_details": {"reasoning_tokens": tokens.output / 4},
        "total_tokens": tokens.prompt() + tokens.output,
    });
    response
}

struct Items<'a> {
    out: &'a mut Connection,
    done: Vec<Value>,
    /// Of the item being streamed.
    id: Value,
}

impl Items<'_> {
    fn reason(&mut self, answer: &Answer) -> io::Result<Option<String>> {
        let Some(thinking) = &answer.reply.thinking else { return Ok(None) };
        let (id, body) = (format!("rs_{}", answer.number), &answer.request.body);
        let mut item = json!({"type": "reasoning", "id": id, "summary": []});
        self.add(&item)?;
        if body["reasoning"]["summary"].is_string() {
            self.delta("reasoning_summary_text", thinking)?;
            item["summary"] = json!([{"type": "summary_text", "text": thinking}]);
        }
        if list(&body["include"]).contains(&json!("reasoning.encrypted_content")) {
            item["encrypted_content"] = json!(SEALED);
        }
        self.finish(item)?;
        Ok(Some(id))
    }

    fn add(&mut self, item: &Value) -> io::Result<()> {
        self.id = item["id"].clone();
        self.out.event(
            &json!({"type": "response.output_item.added", "output_index": self.done.len(), "item": item}),
        )
    }

    fn delta(&mut self, kind: &str, delta: &str) -> io::Result<()> {
        self.out.event(&json!({"type": format!("response.{kind}.delta"), "item_id": self.id,
            "output_index": self.done.len(), "content_index": 0, "summary_index": 0, "delta": delta}))
    }

    fn finish(&mut self, item: Value) -> io::Result<()> {
        let event =
            json!({"type": "response.output_item.done", "output_index": self.done.len(), "item": item});
        self.done.push(item);
        self.out.event(&event)
    }
}
