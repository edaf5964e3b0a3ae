//! Puts an ACP agent's tool calls into the transcript. Each comes as a series of partial updates.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::{
    ContentBlock, EmbeddedResourceResource, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate,
    ToolKind,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use color_eyre::eyre::Result;
use serde_json::{Value, json};

use super::wire;
use crate::{
    agent::external::{Attempt, Finished},
    run::ToolResult,
    tools::mcp,
};

/// How much of a command's streamed output is kept for the transcript.
const OUTPUT_LIMIT: usize = 1 << 20;

#[derive(Default)]
pub struct ToolCalls(HashMap<String, Known>);

struct Known {
    call: ToolCall,
    output: String,
}

impl ToolCalls {
    pub fn on_message(&mut self, update: ToolCallUpdate, attempt: &mut Attempt) -> Result<()> {
        let id = &*update.tool_call_id.0;
        let known = self.0.entry(id.to_owned()).or_insert_with(|| Known {
            call: ToolCall::new(update.tool_call_id.clone(), ""),
            output: String::new(),
        });
        known.call.update(update.fields);
        if known.output.len() < OUTPUT_LIMIT {
            known.output += wire::terminal_output(update.meta.as_ref());
        }
        let (status, input) = (known.call.status, known.call.raw_input.as_ref().unwrap_or(&Value::Null));
        // A call may be announced while its input still streams.
        let has_input = input.as_object().is_some_and(|input| !input.is_empty());
        if !attempt.calls.is_open(id) && (has_input || status != ToolCallStatus::Pending) {
            let arguments = input.get("arguments").unwrap_or(input);
            attempt.calls.start(attempt.turn, id, &known.tool(), arguments, &known.call.title);
        }
        if matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            known.finish(id, attempt)?;
            self.0.remove(id);
        }
        Ok(())
    }
}

impl Known {
    /// Agents name an MCP tool in its input, in `name`, or only at the start of its title.
    fn tool(&self) -> String {
        let (call, kind) = (&self.call, json!(self.call.kind));
        let titled = call.title.split('(').next().filter(|_| call.kind == ToolKind::Other);
        let named = call.raw_input.as_ref().and_then(|input| input.get("tool")?.as_str());
        named.or(call.name.as_deref()).or(titled).or(kind.as_str()).unwrap_or_default().trim().to_owned()
    }

    fn finish(&self, id: &str, attempt: &mut Attempt) -> Result<()> {
        // The protocol gives `rawOutput` no form. For an MCP tool, Codex puts the server's answer there.
        let raw = self.call.raw_output.as_ref().unwrap_or(&Value::Null);
        let read = |pointer| raw.pointer(pointer).map(mcp::read_content).unwrap_or_default();
        let sources = [read("/result/content"), self.content(), read(""), read("/error/message")];
        let found = sources.into_iter().find(|(text, images)| !text.is_empty() || !images.is_empty());
        let (text, images) = found.unwrap_or_default();
        let edit = self.call.content.iter().find_map(|block| {
            let ToolCallContent::Diff(diff) = block else { return None };
            let before = diff.old_text.as_deref().unwrap_or_default();
            Some(ToolResult::Edit { path: diff.path.to_str()?, before, after: &diff.new_text })
        });
        let is_error = raw.pointer("/result/isError").and_then(Value::as_bool) == Some(true);
        let ok = self.call.status == ToolCallStatus::Completed && !is_error;
        let text = if self.output.is_empty() { &text } else { &self.output };
        attempt.calls.finish(attempt.turn, id, Finished { ok, text, images, edit })
    }

    /// The text and the images among the call's content.
    fn content(&self) -> (String, Vec<Vec<u8>>) {
        let (mut texts, mut images) = (Vec::<&str>::new(), Vec::new());
        for block in &self.call.content {
            let ToolCallContent::Content(block) = block else { continue };
            match &block.content {
                ContentBlock::Text(text) => texts.push(&text.text),
                ContentBlock::Image(image) => images.extend(BASE64_STANDARD.decode(&image.data)),
                ContentBlock::ResourceLink(link) => texts.push(&link.uri),
                ContentBlock::Resource(embedded) => match &embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(resource) => texts.push(&resource.text),
                    EmbeddedResourceResource::BlobResourceContents(resource) => texts.push(&resource.uri),
                    _ => {}
                },
                _ => {}
            }
        }
        (texts.join("\n"), images)
    }
}
