//! One line of a transcript.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Text is split at the first space past this many bytes, and at twice as many in any case.
pub(super) const SPLIT_AFTER: usize = 2000;
/// No stored line is longer, so a read of this size always finds the next one.
pub(super) const LONGEST_LINE: usize = 2 * SPLIT_AFTER + 96;

/// The letter is in lower case where a line carries on an over-long one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Kind {
    /// Markdown.
    Text = b'T',
    /// A line of Markdown after an opening code fence, up to and with the closing one.
    Code = b'C',
    Thinking = b'H',
    Steering = b'U',
    Notice = b'N',
    /// A name in the run's evidence folder.
    Screenshot = b'P',
    /// These three hold a [`Fold`] as JSON.
    Brief = b'B',
    ToolStarted = b'S',
    ToolFinished = b'E',
    /// These three are found only in the detail file. Input is a subject too long for its fold.
    Input = b'I',
    Output = b'O',
    Diff = b'D',
}

const FOLDS: [Kind; 3] = [Kind::Brief, Kind::ToolStarted, Kind::ToolFinished];

impl Kind {
    fn from_tag(tag: u8) -> Option<Self> {
        use Kind::*;
        let rest = [Text, Code, Thinking, Steering, Notice, Screenshot, Input, Output, Diff];
        rest.into_iter().chain(FOLDS).find(|kind| *kind as u8 == tag.to_ascii_uppercase())
    }

    pub fn is_fold(self) -> bool {
        Self::is_fold_tag(self as u8)
    }

    pub(super) fn is_continuing_tag(tag: u8) -> bool {
        tag.is_ascii_lowercase()
    }

    pub fn is_fold_tag(tag: u8) -> bool {
        FOLDS.iter().any(|kind| *kind as u8 == tag)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where it lies in its file, with its letter and newline.
    pub bytes: Range<u64>,
    pub kind: Kind,
    pub continued: bool,
    /// It has its newline. The last line of a file grows until then.
    pub whole: bool,
    pub text: String,
}

impl Line {
    /// Damaged bytes still make a line, so that the history behind them stays in reach.
    pub fn parse(start: u64, stored: &[u8]) -> Self {
        let (&tag, rest) = stored.split_first().unwrap_or((&0, &[]));
        let text = String::from_utf8_lossy(rest.strip_suffix(b"\n").unwrap_or(rest));
        Self {
            bytes: start..start + stored.len() as u64,
            kind: Kind::from_tag(tag).unwrap_or(Kind::Output),
            continued: Kind::is_continuing_tag(tag),
            whole: stored.ends_with(b"\n"),
            text: crate::run::text::plain(&text).into_owned(),
        }
    }

    /// `None` for other kinds, and for a fold that is torn or still being written.
    pub fn fold(&self) -> Option<Fold> {
        self.kind.is_fold().then(|| serde_json::from_str(&self.text).ok())?
    }
}

/// The one-line face of a brief or a tool call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fold {
    pub name: String,
    pub subject: String,
    /// Its lines in the detail file.
    pub detail: Range<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<ToolEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolEnd {
    /// The offset of the line that started the call.
    pub started: Option<u64>,
    pub ok: bool,
    pub millis: u64,
    /// The lines that an edit added and removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<(usize, usize)>,
}

/// The marks and the label of a Markdown code fence.
pub fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (marks, label) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !label.contains(mark)).then_some((marks, label.trim()))
}
