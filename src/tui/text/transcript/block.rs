//! The unit that a transcript is laid out in: a title, a fold, a line or a table.

use std::{io, ops::Range};

use crate::{
    run::StepId,
    store::transcript::{Fold, Kind, Line, LineReader},
};

/// A longer table is laid out in parts.
const MOST_TABLE_ROWS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub step: StepId,
    pub anchor: Anchor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    Title,
    Log(u64),
    /// Inside the fold that the log has at `fold`.
    Detail {
        fold: u64,
        at: u64,
    },
}

pub(super) struct Block {
    pub content: Content,
    /// The line before it, which decides on a gap.
    pub above: Option<Line>,
    /// Its step is under way and, if it starts a call, that call may still be running.
    pub live: bool,
    /// Nothing that is written later can change it.
    pub settled: bool,
    /// Where the next block will be, once there is one.
    pub next: Anchor,
}

pub(super) enum Content {
    Title {
        text: String,
        first: bool,
    },
    /// One line, or the rows of a table.
    Lines {
        lines: Vec<Line>,
        inside: bool,
    },
    Fold {
        kind: Kind,
        fold: Fold,
        open: bool,
    },
    Hidden,
}

pub(super) fn is_table_row(line: &Line) -> bool {
    line.kind == Kind::Text && !line.continued && line.text.starts_with('|')
}

pub(super) fn line_or_table(file: &mut LineReader, range: Range<u64>) -> io::Result<Vec<Line>> {
    let mut lines: Vec<Line> = Vec::new();
    for line in file.lines(range).take(MOST_TABLE_ROWS) {
        let line = line?;
        if !is_table_row(&line) {
            return Ok(if lines.is_empty() { vec![line] } else { lines });
        }
        lines.push(line);
    }
    Ok(lines)
}

/// Where the table that holds `line` starts, or else `line` itself.
pub(super) fn table_start(file: &mut LineReader, line: Line, earliest: u64) -> io::Result<u64> {
    let mut start = line.bytes.start;
    for _ in 1..if is_table_row(&line) { MOST_TABLE_ROWS } else { 0 } {
        match file.line_before(start)? {
            Some(above) if is_table_row(&above) && start > earliest => start = above.bytes.start,
            _ => break,
        }
    }
    Ok(start)
}
