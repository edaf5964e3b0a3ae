//! The two folders through which the harness and an agent pass files.

use std::io::ErrorKind;

use serde::de::DeserializeOwned;

use crate::{
    run::{HANDOFF_BYTES, StepKind, parse_valid_json, text::without_bom},
    sandbox::Sandbox,
};

pub const IN: &str = ".sprintdeck/in";
pub const OUT: &str = ".sprintdeck/out";
/// How many handoffs in a row may be refused before a person is asked.
pub const HANDOFF_TRIES: u32 = 3;

/// The files that a step of this kind writes, by name.
pub fn files(kind: StepKind) -> &'static [&'static str] {
    match kind {
        StepKind::Plan => &["spec.md", "plan.json"],
        StepKind::Propose => &["contract.json"],
        StepKind::Review => &["review.json"],
        StepKind::Build => &["build.json"],
        StepKind::Grade => &["verdict.json"],
        StepKind::Compare => &["choice.json"],
        StepKind::Sync | StepKind::Answer | StepKind::Merge | StepKind::Check | StepKind::Replay => &[],
    }
}

/// A file that an agent wrote. The error is worded for it to act on.
pub async fn text(sandbox: &Sandbox, path: &str) -> Result<String, String> {
    let bytes = sandbox.read(path, HANDOFF_BYTES).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("{path} is missing"),
        ErrorKind::FileTooLarge => format!("{path} is larger than the limit of {} MiB", HANDOFF_BYTES >> 20),
        _ => format!("{path} cannot be read: {error}"),
    })?;
    let text = String::from_utf8(bytes).map_err(|error| format!("{path} is not UTF-8: {error}"))?;
    match without_bom(&text) {
        text if text.trim().is_empty() => Err(format!("{path} is empty")),
        text => Ok(text.to_owned()),
    }
}

/// A JSON file that an agent wrote. The error has a line for each fault.
pub async fn json<T: DeserializeOwned>(
    sandbox: &Sandbox,
    path: &str,
    validate: impl FnOnce(&T) -> Result<(), String>,
) -> Result<T, String> {
    parse_valid_json(&text(sandbox, path).await?, validate).map_err(|errors| {
        errors.lines().map(|error| format!("{path}: {error}")).collect::<Vec<_>>().join("\n")
    })
}
