//! The `write` and `edit` tools.

use color_eyre::eyre::{Result, WrapErr, bail, ensure, eyre};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Change, Site, ToolOutput};
use crate::run::{text::REDACTED, words::count};

/// The largest file that can be edited, or whose old text is shown when it is replaced.
const FILE_LIMIT: u64 = 4 << 20;

#[derive(Deserialize)]
pub struct Write {
    path: String,
    content: String,
}

#[derive(Deserialize)]
pub struct Edit {
    path: String,
    #[serde(default)]
    edits: Vec<Replace>,
    /// A lone replacement, as a conversation that began with an earlier version still writes it.
    #[serde(flatten)]
    single: Option<Replace>,
}

#[derive(Deserialize)]
struct Replace {
    old: String,
    new: String,
    all: Option<bool>,
}

pub fn schema() -> Value {
    let text = json!({"type": "string"});
    let properties = json!({"old": text, "new": text, "all": {"type": "boolean"}});
    let replace = json!({"type": "object", "properties": properties, "required": ["old", "new"]});
    let properties = json!({"path": text, "edits": {"type": "array", "items": replace}});
    json!({"type": "object", "properties": properties, "required": ["path", "edits"]})
}

pub async fn write(Write { path, content }: Write, site: Site<'_>) -> Result<ToolOutput> {
    let before =
        String::from_utf8_lossy(&site.sandbox.read(&path, FILE_LIMIT).await.unwrap_or_default()).into_owned();
    let report = format!("Wrote {}.", count(content.lines().count(), "line"));
    save(Change { path, before, after: content }, report, site).await
}

pub async fn replace(Edit { path, mut edits, single }: Edit, site: Site<'_>) -> Result<ToolOutput> {
    edits.extend(single);
    ensure!(!edits.is_empty(), "`edits` holds no `old` and `new`, so nothing changed.");
    let bytes = site.sandbox.read(&path, FILE_LIMIT).await.wrap_err("The file cannot be read")?;
    let before =
        String::from_utf8(bytes).map_err(|_| eyre!("The file is not UTF-8 text; change it with bash."))?;
    let (after, places) = all_replaced(&before, &edits)?;
    let report = format!("Edited {}.", count(places, "place"));
    save(Change { path, before, after }, report, site).await
}

async fn save(change: Change, report: String, site: Site<'_>) -> Result<ToolOutput> {
    // A secret can be a plain word such as `postgres`, and a model copies what it was shown.
    let blanks = |text: &str| text.matches(REDACTED).count();
    ensure!(
        blanks(&change.after) <= blanks(&change.before) || (site.redact)(&change.before) == change.before,
        "{REDACTED} stands for a value in this file that is hidden from you, so nothing changed. \
         Use `edit` on the text around it."
    );
    site.sandbox.write(&change.path, change.after.as_bytes()).await.wrap_err("The file cannot be written")?;
    Ok(ToolOutput { change: Some(change), ..ToolOutput::done(report) })
}

fn all_replaced(text: &str, edits: &[Replace]) -> Result<(String, usize)> {
    edits.iter().zip(1..).try_fold((text.to_owned(), 0), |(text, places), (edit, number)| {
        match replaced(&text, edit) {
            Ok((text, more)) => Ok((text, places + more)),
            Err(error) if edits.len() == 1 => Err(error),
            Err(error) => Err(error.wrap_err(format!("Edit {number} of {} failed", edits.len()))),
        }
    })
}

fn replaced(text: &str, Replace { old, new, all }: &Replace) -> Result<(String, usize)> {
    ensure!(!old.is_empty(), "`old` is empty; use `write` for a whole file.");
    // The model is never shown carriage returns, so a file that has them keeps them.
    let with_returns = |part: &str| part.replace("\r\n", "\n").replace('\n', "\r\n");
    let has_returns = match text.find(old) {
        Some(at) if !old.contains('\n') => {
            text[at..].split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"))
        }
        _ => text.contains(&with_returns(old)),
    };
    let (old, new) =
        if has_returns { (with_returns(old), with_returns(new)) } else { (old.clone(), new.clone()) };
    let Some(first) = text.find(&old) else {
        bail!("`old` is not in the file, so nothing changed. Read the file, and copy the text exactly.");
    };
    // Searching from the end also finds a second place that overlaps the first.
    ensure!(
        *all == Some(true) || text.rfind(&old) == Some(first),
        "`old` occurs more than once, so nothing changed. Include more of the text around it, or set `all`."
    );
    Ok((text.replace(&old, &new), text.matches(&old).count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, old: &str, new: &str) -> Result<String> {
        let arguments = Replace { old: old.into(), new: new.into(), all: None };
        Ok(replaced(text, &arguments)?.0)
    }

    #[test]
    fn line_endings_follow_the_file() {
        assert_eq!(edit("a\r\nb\r\nc\r\n", "a\nb", "x\ny").unwrap(), "x\r\ny\r\nc\r\n");
        assert_eq!(edit("a\r\nb\r\n", "\nb", "\ny").unwrap(), "a\r\ny\r\n");
        assert_eq!(edit("a\r\nb\r\n", "a", "x\ny").unwrap(), "x\r\ny\r\nb\r\n");
        assert_eq!(edit("a\nb\r\n", "a", "x\ny").unwrap(), "x\ny\nb\r\n");
    }

    #[test]
    fn edits_apply_in_order_and_a_failure_names_its_number() {
        let edits =
            |list: Value| serde_json::from_value::<Edit>(json!({"path": "a", "edits": list})).unwrap().edits;
        let both = edits(json!([{"old": "a", "new": "b"}, {"old": "b", "new": "c", "all": true}]));
        assert_eq!(all_replaced("a b", &both).unwrap(), ("c c".to_owned(), 3));
        let stale = edits(json!([{"old": "a", "new": "b"}, {"old": "a", "new": "c"}]));
        assert_eq!(all_replaced("a", &stale).unwrap_err().to_string(), "Edit 2 of 2 failed");
    }

    #[test]
    fn an_ambiguous_place_is_refused() {
        assert!(edit("a b a", "a", "x").is_err());
        assert!(edit("aaa", "aa", "x").is_err());
    }
}
