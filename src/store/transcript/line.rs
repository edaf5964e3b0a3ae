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
        let rest = [Output, Diff, Text, Code, Thinking, Steering, Notice, Screenshot, Input];
        rest.into_iter().chain(FOLDS).find(|kind| *kind as u8 == tag.to_ascii_uppercase())
    }

    pub fn is_fold(self) -> bool {
        Self::is_fold_tag(self as u8)
    }

    pub fn is_fold_tag(tag: u8) -> bool {
        FOLDS.iter().any(|kind| *kind as u8 == tag)
    }
}

/// What the letter at the start of a stored line says.
pub(super) struct Tag {
    pub kind: Kind,
    pub continued: bool,
}

impl Tag {
    /// With the line's text. Damaged bytes still make a line, so that the history behind them stays in reach.
    pub fn split(stored: &[u8]) -> (Self, &[u8]) {
        let (&tag, rest) = stored.split_first().unwrap_or((&0, &[]));
        let kind = Kind::from_tag(tag).unwrap_or(Kind::Output);
        (Self { kind, continued: tag.is_ascii_lowercase() }, rest.strip_suffix(b"\n").unwrap_or(rest))
    }
}

pub(super) fn readable(text: &[u8]) -> String {
    crate::run::text::plain(&String::from_utf8_lossy(text)).into_owned()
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
    pub fn parse(start: u64, stored: &[u8]) -> Self {
        let (Tag { kind, continued }, text) = Tag::split(stored);
        let (bytes, whole) = (start..start + stored.len() as u64, stored.ends_with(b"\n"));
        Self { bytes, kind, continued, whole, text: readable(text) }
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
