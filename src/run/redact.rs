//! Keeps secrets out of the journal.

use serde_json::Value;

use super::{Event, text::Secrets};

/// The fields that hold an id, a path, an amount or a keyword. Blanking one that happens to contain a weak
/// password would corrupt the run. All other text is blanked, so a new field cannot leak by being forgotten.
const VERBATIM: &[&str] = &[
    "allowed_hosts",
    "after",
    "agent",
    "answer",
    "approach",
    "attachments",
    "base",
    "branch",
    "cap",
    "cause",
    "checklist_file",
    "commit",
    "config_file",
    "context",
    "conversation",
    "copied",
    "criteria_file",
    "criterion",
    "effort",
    "features",
    "file",
    "finding",
    "fixed",
    "flips",
    "forked_from",
    "history",
    "hosts",
    "id",
    "item",
    "kind",
    "likely_usd",
    "made_from",
    "mode",
    "model",
    "of",
    "outcome",
    "outdated",
    "parents",
    "payer",
    "policy",
    "role",
    "screenshot",
    "sent_back",
    "severity",
    "sprint",
    "tree",
    "unmerged",
    "usd",
    "working_tree",
];
/// These hold nothing but such fields. The criteria are the user's own file, and are compared with it.
const VERBATIM_THROUGHOUT: &[&str] = &["criteria", "gates", "project", "screenshot_kept", "switches"];

/// An agent that was passed a secret may well quote it in a handoff, and an API in an error.
pub fn without_secrets(events: Vec<Event>, secrets: &Secrets) -> serde_json::Result<Vec<Event>> {
    let mut value = serde_json::to_value(&events)?;
    // An event with no fields is a bare keyword.
    if blank(&mut value, true, secrets) { serde_json::from_value(value) } else { Ok(events) }
}

/// Returns whether anything changed.
fn blank(value: &mut Value, verbatim: bool, secrets: &Secrets) -> bool {
    match value {
        Value::String(text) if !verbatim && secrets.redact(text) != *text => {
            *text = secrets.redact(text).into_owned();
            true
        }
        Value::Array(values) => {
            values.iter_mut().fold(false, |any, value| any | blank(value, verbatim, secrets))
        }
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| !VERBATIM_THROUGHOUT.contains(&key.as_str()))
            .fold(false, |any, (key, value)| any | blank(value, VERBATIM.contains(&key.as_str()), secrets)),
        Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
