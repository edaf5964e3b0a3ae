//! Breaks styled text into rows, between words where it can.

use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::query::slice;
use crate::run::text::clean;

/// Cleans `line` and breaks it, at its newlines too. Each row after the first starts with `hang`.
pub fn wrap<'a>(line: impl Into<Line<'a>>, width: usize, hang: &str) -> Vec<Line<'static>> {
    let line = line.into();
    let spans: Vec<_> = line.iter().map(|span| Span::styled(clean(&span.content), span.style)).collect();
    let rows = wrap_after(&[], &[Span::raw(hang.to_owned())], &spans, width);
    rows.into_iter().map(|row| row.style(line.style)).collect()
}

/// Rows of clean `spans`: the first after `lead`, the others after `hang`.
pub(super) fn wrap_after(
    lead: &[Span<'static>],
    hang: &[Span<'static>],
    spans: &[Span<'_>],
    width: usize,
) -> Vec<Line<'static>> {
    let text: String = spans.iter().map(|span| span.content.as_ref()).collect();
    let (mut rows, mut at, mut margin) = (Vec::new(), 0, lead);
    // Rows are kept by the thousand, so each is gathered here and then given only the room that it needs.
    let mut row = Vec::new();
    for mut rest in text.split('\n') {
        loop {
            let room = width.saturating_sub(margin.iter().map(Span::width).sum());
            let taken = row_length(rest, room.max(1));
            row.extend(margin.iter().cloned().chain(slice(spans, at..at + taken)));
            rows.push(Line::from(row.split_off(0)));
            let next = rest[taken..].trim_start_matches(' ');
            (at, rest, margin) = (at + rest.len() - next.len(), next, hang);
            if rest.is_empty() {
                break;
            }
        }
        at += 1;
    }
    rows
}

/// How many bytes of `text` go on its first row.
fn row_length(text: &str, room: usize) -> usize {
    let full = fitting(text, room);
    if full == text.len() || text[full..].starts_with(' ') {
        return full;
    }
    let Some(space) = text[..full].rfind(' ') else { return full };
    let (before, after) = (text[..space].trim_end_matches(' '), &text[space + 1..]);
    // A word that no row could hold may as well start on this one.
    let next = fitting(after, room);
    let word_fits = next == after.len() || after.as_bytes()[..=next].contains(&b' ');
    if before.is_empty() || !word_fits { full } else { before.len() }
}

/// The bytes that fill `room` cells. One character always goes in, so that rows make progress.
fn fitting(text: &str, room: usize) -> usize {
    if text.as_bytes()[..text.len().min(room + 1)].is_ascii() {
        return text.len().min(room);
    }
    let mut used = 0;
    let overflows = |(at, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used > room && *at > 0
    };
    text.grapheme_indices(true).find(overflows).map_or(text.len(), |(at, _)| at)
}
