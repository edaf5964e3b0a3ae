//! Puts what Claude Code says and does into the transcript.

use std::time::Duration;

use color_eyre::eyre::Result;
use serde::Deserialize;
use serde_json::Value;

use super::wire::{Assistant, AssistantBlock, Delta, FileChange, Retry, User, UserBlock, UserContent};
use crate::{
    agent::{
        Turn,
        external::{Attempt, Finished},
    },
    run::{Activity, ToolResult, words::span},
    tools::mcp,
};

pub fn delta(delta: &Delta, turn: &Turn) {
    match delta {
        Delta::Text { text } => turn.show(Activity::Text(text)),
        Delta::Thinking { thinking } => turn.show(Activity::Thinking(thinking)),
        Delta::ToolInput { .. } | Delta::Unknown => {}
    }
}

pub fn finished_blocks(assistant: &Assistant, attempt: &mut Attempt) {
    for block in &assistant.message.content {
        match block {
            AssistantBlock::ToolUse { id, name, input } => {
                let without_server = name.rsplit("__").next().unwrap_or(name);
                attempt.calls.start(attempt.turn, id, without_server, input, "");
            }
            // Without a break, the next block of text would run on in the same paragraph.
            AssistantBlock::Text {} if assistant.error.is_none() => attempt.turn.show(Activity::Text("\n\n")),
            AssistantBlock::Text {} | AssistantBlock::Unknown => {}
        }
    }
}

pub fn tool_results(user: &User, attempt: &mut Attempt) -> Result<()> {
    let UserContent::Blocks(blocks) = &user.message.content else { return Ok(()) };
    for block in blocks {
        let UserBlock::ToolResult { tool_use_id, content, is_error } = block else { continue };
        let (text, images) = mcp::read_content(content);
        let change = change_in(&user.tool_use_result);
        let edit = change.as_ref().map(|(path, before, after)| ToolResult::Edit { path, before, after });
        let finished = Finished { ok: *is_error != Some(true), text: &text, images, edit };
        attempt.calls.finish(attempt.turn, tool_use_id, finished)?;
    }
    Ok(())
}

/// The file that an Edit or a Write changed, before and after.
fn change_in(result: &Value) -> Option<(&str, &str, String)> {
    let change = FileChange::deserialize(result).ok()?;
    let Some(old) = change.old_string else {
        return Some((
            change.file_path,
            change.original_file.unwrap_or_default(),
            change.content?.to_owned(),
        ));
    };
    let (before, times) =
        (change.original_file.unwrap_or(old), if change.replace_all { usize::MAX } else { 1 });
    Some((change.file_path, before, before.replacen(old, change.new_string?, times)))
}

pub fn retry(retry: &Retry, turn: &Turn) {
    let wait = span(Duration::from_secs_f64(retry.retry_delay_ms.clamp(0.0, 1e9) / 1000.0));
    let cause = retry.error.as_deref().unwrap_or("an error").replace('_', " ");
    turn.show(Activity::Notice(&format!(
        "Claude Code tries again in {wait}: {cause}; try {}",
        retry.attempt
    )));
}
