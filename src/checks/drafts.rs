//! Reads the checks that an evaluator has written. Every error is worded for it to act on.

use std::time::Duration;

use super::command;
use crate::{
    run::{all_valid, text::without_bom, words::error_line},
    sandbox::{Launch, Sandbox},
};

const MOST_FILES: usize = 200;
const FILE_BYTES: u64 = 64 << 10;

/// The name and text of each file directly in `folder`, if that exists.
pub async fn read_drafts(sandbox: &Sandbox, folder: &str) -> Result<Vec<(String, String)>, String> {
    let list = r#"for file in "$0"/*; do [ ! -f "$file" ] || printf '%s\n' "${file##*/}"; done"#;
    let listed =
        command::run(sandbox, Launch::new("sh", ["-c", list, folder]), Duration::from_secs(60)).await;
    let names = listed.map_err(|error| error_line(&error))?.output;
    if names.lines().count() > MOST_FILES {
        return Err(format!("{folder} has more than {MOST_FILES} files"));
    }
    let (mut drafts, mut results) = (Vec::new(), Vec::new());
    for name in names.lines() {
        let read = sandbox.read(format!("{folder}/{name}"), FILE_BYTES).await;
        let text = read.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        // A shell reads a carriage return as part of the command.
        let text = text.map(|text| without_bom(&text).replace("\r\n", "\n"));
        let unreadable = || format!("{folder}/{name} must be UTF-8 text of at most {} KiB", FILE_BYTES >> 10);
        results.push(text.map(|text| drafts.push((name.to_owned(), text))).ok_or_else(unreadable));
    }
    all_valid(results).map(|()| drafts)
}
