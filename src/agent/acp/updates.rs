//! Puts an ACP agent's tool calls into the transcript. Each comes as a series of partial updates.

use std::collections::HashMap;

use color_eyre::eyre::Result;
use serde_json::{Map, Value};

use crate::{
    agent::external::{Attempt, Finished},
    run::ToolResult,
    tools::mcp,
};

/// How much of a command's streamed output is kept for the transcript.
const OUTPUT_LIMIT: usize = 1 << 20;

#[derive(Default)]
pub struct ToolCalls(HashMap<String, Known>);

#[derive(Default)]
struct Known {
    fields: Map<String, Value>,
    output: String,
}

impl ToolCalls {
    pub fn hear(&mut self, update: &Value, attempt: &mut Attempt) -> Result<()> {
        let (Some(id), Some(fields)) = (update["toolCallId"].as_str(), update.as_object()) else {
            return Ok(());
        };
        let known = self.0.entry(id.to_owned()).or_default();
        let given = fields.iter().filter(|(_, value)| !value.is_null());
        known.fields.extend(given.map(|(key, value)| (key.clone(), value.clone())));
        if known.output.len() < OUTPUT_LIMIT {
            known.output += update["_meta"]["terminal_output_delta"]["data"].as_str().unwrap_or_default();
        }
        let status = known.text("status");
        // A call may be announced while its input still streams.
        let has_input = known.get("rawInput").as_object().is_some_and(|input| !input.is_empty());
        if !attempt.calls.is_open(id) && (has_input || !matches!(status, "pending" | "")) {
            let input = known.get("rawInput");
            attempt.calls.start(
                attempt.turn,
                id,
                known.tool(),
                input.get("arguments").unwrap_or(input),
                known.text("title"),
            );
        }
        if matches!(status, "completed" | "failed") {
            known.finish(id, attempt)?;
            self.0.remove(id);
        }
        Ok(())
    }
}

impl Known {
    fn get(&self, key: &str) -> &Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }

    fn text(&self, key: &str) -> &str {
        self.get(key).as_str().unwrap_or_default()
    }

    /// Agents name an MCP tool in its input, in `name`, or only at the start of its title.
    fn tool(&self) -> &str {
        let titled =
            self.text("title").split('(').next().filter(|_| matches!(self.text("kind"), "other" | ""));
        let named = self.get("rawInput")["tool"].as_str().or(self.get("name").as_str());
        named.or(titled).unwrap_or(self.text("kind")).trim()
    }

    fn finish(&self, id: &str, attempt: &mut Attempt) -> Result<()> {
        let raw = self.get("rawOutput");
        let sources = [&raw["result"]["content"], self.get("content"), raw, &raw["error"]["message"]];
        let found = sources
            .into_iter()
            .map(mcp::read_content)
            .find(|(text, images)| !text.is_empty() || !images.is_empty());
        let (text, images) = found.unwrap_or_default();
        let edit = self.get("content").as_array().into_iter().flatten().find_map(|block| {
            let before = block["oldText"].as_str().unwrap_or_default();
            Some(ToolResult::Edit {
                path: block["path"].as_str()?,
                before,
                after: block["newText"].as_str()?,
            })
        });
        let ok = self.text("status") == "completed" && raw["result"]["isError"] != true;
        let text = if self.output.is_empty() { &text } else { &self.output };
        attempt.calls.finish(attempt.turn, id, Finished { ok, text, images, edit })
    }
}
