//! Puts what Claude Code says and does into the transcript.

use std::time::Duration;

use color_eyre::eyre::Result;
use serde_json::Value;

use crate::{
    agent::{
        Turn,
        external::{Attempt, Finished},
    },
    run::{Activity, ToolResult, words::span},
    tools::mcp,
};

pub fn stream_event(event: &Value, turn: &Turn) {
    if let Some(text) = event["delta"]["text"].as_str() {
        turn.show(Activity::Text(text));
    } else if let Some(thinking) = event["delta"]["thinking"].as_str() {
        turn.show(Activity::Thinking(thinking));
    }
}

pub fn finished_blocks(message: &Value, attempt: &mut Attempt) {
    for block in blocks(message) {
        match (block["id"].as_str(), block["name"].as_str()) {
            (Some(id), Some(name)) => {
                let without_server = name.rsplit("__").next().unwrap_or(name);
                attempt.calls.start(attempt.turn, id, without_server, &block["input"], "");
            }
            // Without a break, the next block of text would run on in the same paragraph.
            _ if block["type"] == "text" && message["error"].is_null() => {
                attempt.turn.show(Activity::Text("\n\n"))
            }
            _ => {}
        }
    }
}

pub fn tool_results(message: &Value, attempt: &mut Attempt) -> Result<()> {
    for block in blocks(message) {
        let Some(id) = block["tool_use_id"].as_str() else { continue };
        let (text, images) = mcp::read_content(&block["content"]);
        let change = change_in(&message["tool_use_result"]);
        let edit = change.as_ref().map(|(path, before, after)| ToolResult::Edit { path, before, after });
        attempt.calls.finish(
            attempt.turn,
            id,
            Finished { ok: block["is_error"] != true, text: &text, images, edit },
        )?;
    }
    Ok(())
}

/// The file that an Edit or a Write changed, before and after.
fn change_in(result: &Value) -> Option<(&str, &str, String)> {
    let (path, whole) = (result["filePath"].as_str()?, result["originalFile"].as_str());
    let Some(old) = result["oldString"].as_str() else {
        return Some((path, whole.unwrap_or_default(), result["content"].as_str()?.to_owned()));
    };
    let (before, times) = (whole.unwrap_or(old), if result["replaceAll"] == true { usize::MAX } else { 1 });
    Some((path, before, before.replacen(old, result["newString"].as_str()?, times)))
}

pub fn retry(message: &Value, turn: &Turn) {
    let wait = span(Duration::from_secs_f64(
        message["retry_delay_ms"].as_f64().unwrap_or(0.0).clamp(0.0, 1e9) / 1000.0,
    ));
    let cause = message["error"].as_str().unwrap_or("an error").replace('_', " ");
    turn.show(Activity::Notice(&format!(
        "Claude Code tries again in {wait}: {cause}; try {}",
        message["attempt"]
    )));
}

fn blocks(message: &Value) -> impl Iterator<Item = &Value> {
    message["message"]["content"].as_array().into_iter().flatten()
}
