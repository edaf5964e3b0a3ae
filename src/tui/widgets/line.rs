//! Fitting one line of text into its room.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::run::text::one_line;

/// Text from an agent or a user, cleaned and on one line.
pub fn safe(text: &str, style: Style) -> Span<'static> {
    Span::styled(one_line(text), style)
}

/// At most `width` cells, ending in an ellipsis where it was cut.
pub fn fit<'a>(line: impl Into<Line<'a>>, width: usize) -> Line<'a> {
    let mut line = line.into();
    if line.width() <= width {
        return line;
    }
    let mut room = width.saturating_sub(1);
    for (index, span) in line.spans.iter_mut().enumerate() {
        if let Some(left) = room.checked_sub(span.width()) {
            room = left;
            continue;
        }
        let fits = |grapheme: &&str| room.checked_sub(grapheme.width()).map(|left| room = left).is_some();
        let kept: String = span.content.graphemes(true).take_while(fits).collect();
        span.content = (kept + if width > 0 { "…" } else { "" }).into();
        line.spans.truncate(index + 1);
        break;
    }
    line
}

/// Exactly `width` cells: a column of a table.
pub fn pad<'a>(line: impl Into<Line<'a>>, width: usize) -> Line<'a> {
    let mut line = fit(line, width);
    line.push_span(" ".repeat(width.saturating_sub(line.width())));
    line
}

/// `left` and `right` at the two ends of `width` cells. The left gives way first.
pub fn spread<'a>(left: impl Into<Line<'a>>, right: impl Into<Line<'a>>, width: usize) -> Line<'a> {
    let right = fit(right, width);
    let room = width - right.width();
    let mut line = pad(fit(left, room.saturating_sub((right.width() > 0).into())), room);
    line.extend(right);
    line
}

/// Draws `line` on the first row of `area`, if there is one.
pub fn put(buf: &mut Buffer, area: Rect, line: &Line<'_>) {
    let area = area.intersection(buf.area);
    if area.is_empty() {
        return;
    }
    if line.style != Style::new() {
        buf.set_style(Rect { height: 1, ..area }, line.style);
    }
    let mut x = area.x;
    for span in line {
        let room = usize::from(area.right() - x);
        // Most text needs no search for graphemes and widths, which is the slowest part of a frame.
        if span.content.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let start = buf.index_of(area.x, area.y) + usize::from(x - area.x);
            for (cell, c) in buf.content[start..start + room].iter_mut().zip(span.content.chars()) {
                cell.set_char(c).set_style(span.style);
                x += 1;
            }
        } else {
            x = buf.set_stringn(x, area.y, &span.content, room, span.style).0;
        }
    }
}

/// Draws as many of `lines` as `area` has rows for.
pub fn put_all<'a>(buf: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    area.rows().zip(lines).for_each(|(row, line)| put(buf, row, line));
}
