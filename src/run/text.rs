//! Makes text from agents and programs safe to show and to store.

use std::{borrow::Cow, ops::Range, sync::Arc};

use anstyle_parse::state::{Action, State, state_change};
use memchr::memmem::Finder;
use unicode_width::UnicodeWidthStr;

const TAB_STOP: usize = 4;
pub const REDACTED: &str = "[redacted]";
pub const BYTE_ORDER_MARK: char = '\u{feff}';

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK)
}

/// Text for a screen: `plain`, with its tabs turned into spaces.
pub fn clean(text: &str) -> Cow<'_, str> {
    let text = plain(text);
    if !text.contains('\t') {
        return text;
    }
    let mut spaced = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let mut cells = line.split('\t').peekable();
        while let Some(cell) = cells.next() {
            spaced.push_str(cell);
            if cells.peek().is_some() {
                spaced.extend(std::iter::repeat_n(' ', TAB_STOP - cell.width() % TAB_STOP));
            }
        }
    }
    spaced.into()
}

/// Text with no escape sequence, bidi override or control character but newline and tab.
/// Of a line that was redrawn with carriage returns, the last drawing stays.
pub fn plain(text: &str) -> Cow<'_, str> {
    if is_plain(text) {
        return text.into();
    }
    let mut kept = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let start = kept.len();
        for drawing in line.trim_end_matches('\n').rsplit('\r') {
            Cleaner::default().push(drawing, &mut kept);
            if kept.len() > start {
                break;
            }
        }
        kept.extend(line.ends_with('\n').then_some('\n'));
    }
    kept.into()
}

/// `clean`, with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Rows in aligned columns, as wide as the first row.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn is_plain(text: &str) -> bool {
    let not_printable_ascii = text.bytes().position(|byte| !matches!(byte, b' '..=b'~' | b'\n'));
    not_printable_ascii.is_none_or(|first| !text[first..].chars().any(is_unsafe))
}

fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `plain` for a stream, wherever it is cut. What was sent cannot be redrawn, so a carriage return ends the line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cleaner {
    /// Only the parser's state table is used: its `Parser` keeps the payload of a sequence without limit.
    state: State,
    after_return: bool,
}

impl Cleaner {
    pub fn push(&mut self, chunk: &str, kept: &mut String) {
        if *self == Self::default() && is_plain(chunk) {
            return kept.push_str(chunk);
        }
        kept.extend(chunk.chars().filter_map(|c| self.take(c)));
    }

    fn take(&mut self, c: char) -> Option<char> {
        let after_return = std::mem::replace(&mut self.after_return, c == '\r');
        let in_payload =
            matches!(self.state, State::OscString | State::DcsPassthrough | State::SosPmApcString);
        let (next, kept) = match c {
            // A line end closes any sequence, so that one left open hides no more than its line.
            '\n' | '\r' => (State::Ground, (!after_return).then_some('\n')),
            '\0'..='\x7f' => {
                let (next, action) = state_change(self.state, c as u8);
                (next, matches!(action, Action::Print | Action::Execute).then_some(c))
            }
            // The table is for bytes, and knows neither the 8-bit terminator and introducer nor other characters.
            _ if in_payload && c != '\u{9c}' => (self.state, None),
            '\u{9b}' => (State::CsiEntry, None),
            _ => (State::Ground, Some(c)),
        };
        // `Anywhere` stands for no change.
        if next != State::Anywhere {
            self.state = next;
        }
        kept.filter(|&c| !is_unsafe(c))
    }
}

/// Values that must never be stored or shown.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[Finder<'static>]>);

impl Secrets {
    pub fn new(values: Vec<String>) -> Self {
        // Text is cleaned before it is stored, so each value is also looked for as cleaning leaves it.
        let mut forms: Vec<_> = values.iter().flat_map(|value| [value.into(), plain(value)]).collect();
        forms.dedup();
        forms.retain(|form| !form.is_empty());
        Self(forms.iter().map(|form| Finder::new(form.as_bytes()).into_owned()).collect())
    }

    /// Those that no file would hold by chance.
    pub fn distinctive(&self) -> impl Iterator<Item = &Finder<'static>> {
        self.0.iter().filter(|secret| secret.needle().len() >= 12)
    }

    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.found_in(text);
        if found.is_empty() {
            return text.into();
        }
        let (mut redacted, mut from) = (String::with_capacity(text.len()), 0);
        for secret in found {
            redacted.extend([&text[from..secret.start], REDACTED]);
            from = secret.end;
        }
        (redacted + &text[from..]).into()
    }

    /// How much of `text` can be redacted now, whatever follows it. The rest may be the start of a secret.
    pub fn settled(&self, text: &str) -> usize {
        let bytes = text.as_bytes();
        let begun = self.0.iter().map(Finder::needle).filter_map(|secret| {
            let earliest = (bytes.len() + 1).saturating_sub(secret.len());
            (earliest..bytes.len()).find(|&at| bytes[at] == secret[0] && secret.starts_with(&bytes[at..]))
        });
        let Some(at) = begun.min() else { return text.len() };
        self.found_in(text).iter().find(|secret| secret.contains(&at)).map_or(at, |secret| secret.start)
    }

    /// In order, with those that overlap joined.
    fn found_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for secret in self.0.iter() {
            found.extend(secret.find_iter(text.as_bytes()).map(|at| at..at + secret.needle().len()));
        }
        found.sort_by_key(|secret| secret.start);
        found.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            if overlaps {
                last.end = last.end.max(next.end);
            }
            overlaps
        });
        found
    }
}

/// Cleans and redacts a stream, with the same result wherever it is cut.
pub struct Scrubber {
    secrets: Secrets,
    cleaner: Cleaner,
    held: String,
}

impl Scrubber {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, cleaner: Cleaner::default(), held: String::new() }
    }

    /// All that has come so far, but for an ending that may be the start of a secret.
    pub fn push(&mut self, chunk: &str) -> String {
        self.cleaner.push(chunk, &mut self.held);
        self.release(self.secrets.settled(&self.held))
    }

    /// Ends the stream, and is then ready for another.
    pub fn finish(&mut self) -> String {
        self.cleaner = Cleaner::default();
        self.release(self.held.len())
    }

    fn release(&mut self, bytes: usize) -> String {
        let released = self.secrets.redact(&self.held[..bytes]).into_owned();
        self.held.drain(..bytes);
        released
    }
}
