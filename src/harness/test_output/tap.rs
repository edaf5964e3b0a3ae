//! The Test Anything Protocol.

use super::{Test, TestOutcome};

pub fn test(line: &str) -> Option<Test> {
    let line = line.trim();
    if line.starts_with("Bail out!") {
        return Some((TestOutcome::Failed, line.to_owned()));
    }
    let (outcome, rest) = match line.strip_prefix("not ok") {
        Some(rest) => (TestOutcome::Failed, rest),
        None => (TestOutcome::Passed, line.strip_prefix("ok")?),
    };
    let rest = rest.strip_prefix(' ')?;
    let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    // Many programs print a line that begins with "ok".
    if outcome == TestOutcome::Passed && number.is_empty() && !rest.starts_with("- ") {
        return None;
    }
    let (name, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
    let is_off = ["skip", "todo"].iter().any(|word| directive.to_lowercase().starts_with(word));
    let name = match name.trim_start_matches([' ', '-']).trim_end() {
        "" => format!("test {number}"),
        name => name.replace("\\#", "#"),
    };
    Some((if is_off { TestOutcome::Skipped } else { outcome }, name))
}
