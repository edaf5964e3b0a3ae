//! A received request, and a view of its conversation that is the same for every API.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Messages,
    Responses,
    Chat,
}

#[derive(Debug)]
pub struct Request {
    pub wire: Wire,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub received: Instant,
}

#[derive(Clone, Debug)]
pub enum Entry {
    /// Text from the user, or an instruction appended to the conversation.
    Told(String),
    Replied,
    Result(ToolResult),
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub text: String,
    /// Base64.
    pub images: Vec<String>,
    /// Only the Messages API has this flag.
    pub failed: bool,
}

impl Request {
    pub fn model(&self) -> &str {
        text(&self.body["model"])
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// Whether the text is anywhere in the request, tool results and system prompt included.
    pub fn contains(&self, wanted: &str) -> bool {
        let escaped = json!(wanted).to_string();
        self.body.to_string().contains(&escaped[1..escaped.len() - 1])
    }

    pub fn max_tokens(&self) -> Option<u64> {
        ["max_output_tokens", "max_completion_tokens", "max_tokens"]
            .iter()
            .find_map(|key| self.body[key].as_u64())
    }

    pub fn tools(&self) -> Vec<&str> {
        // Codex offers a GPT-6 model its tools in an input item, by namespace.
        let added = self.items().iter().filter(|item| item["type"] == "additional_tools");
        let added = added.flat_map(|item| list(&item["tools"])).flat_map(|group| list(&group["tools"]));
        let tools = list(&self.body["tools"]).iter().chain(added);
        tools.filter_map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str())).collect()
    }

    pub fn conversation(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for item in self.items() {
            match item["role"].as_str().or(item["type"].as_str()).unwrap_or_default() {
                "assistant" | "reasoning" | "function_call" | "custom_tool_call" => {
                    if !matches!(entries.last(), Some(Entry::Replied)) {
                        entries.push(Entry::Replied);
                    }
                }
                "tool" => entries.push(result(&item["content"], false)),
                "function_call_output" | "custom_tool_call_output" => {
                    entries.push(result(&item["output"], false))
                }
                "system" | "developer" if entries.is_empty() => {}
                _ => add_user_content(&mut entries, &item["content"]),
            }
        }
        entries
    }

    pub(super) fn items(&self) -> &[Value] {
        list(&self.body[if self.wire == Wire::Responses { "input" } else { "messages" }])
    }
}

fn add_user_content(entries: &mut Vec<Entry>, content: &Value) {
    let results = list(content).iter().filter(|block| block["type"] == "tool_result");
    entries.extend(results.map(|block| result(&block["content"], block["is_error"] == true)));
    // Chat Completions can show a tool's pictures only in a user message after its result.
    if let Some(Entry::Result(last)) = entries.last_mut() {
        last.images.extend(images_in(content));
    }
    entries.extend(Some(text_in(content)).filter(|text| !text.is_empty()).map(Entry::Told));
}

fn result(content: &Value, failed: bool) -> Entry {
    Entry::Result(ToolResult { text: text_in(content), images: images_in(content), failed })
}

fn text_in(content: &Value) -> String {
    let parts = list(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n")
}

fn images_in(content: &Value) -> Vec<String> {
    list(content).iter().filter_map(image_data).map(str::to_owned).collect()
}

pub(super) fn image_data(block: &Value) -> Option<&str> {
    let url = block["image_url"].as_str().or(block["image_url"]["url"].as_str());
    url.and_then(|url| url.rsplit(',').next()).or(block["source"]["data"].as_str())
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `Err` with the API's complaint unless the rule holds.
pub(super) fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}

pub(super) fn forbid(body: &Value, keys: &[&str]) -> Result<(), String> {
    keys.iter().try_for_each(|key| require(body.get(key).is_none(), &format!("`{key}` is not supported")))
}
