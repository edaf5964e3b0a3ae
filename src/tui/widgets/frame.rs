//! Boxes, their titles, and hints of which key does what.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Margin, Rect},
    style::{Modifier, Style},
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Widget},
};

use super::line::{fit, put, safe};
use crate::settings::Theme;

/// A key and what it does.
pub type Hint<'a> = (&'a str, &'a str);

/// As many whole hints as fit in `width`, from the first.
pub fn hints(hints: &[Hint<'_>], width: usize, theme: &Theme) -> Line<'static> {
    let mut line = Line::default();
    for (key, label) in hints {
        let gap = if line.spans.is_empty() { "" } else { "  " };
        let hint =
            [Span::styled(format!("{gap}{key}"), theme.key), Span::styled(format!(" {label}"), theme.muted)];
        if line.width() + hint[0].width() + hint[1].width() <= width {
            line.extend(hint);
        }
    }
    line
}

/// Draws a rounded box and returns the room inside it.
pub fn frame(buf: &mut Buffer, area: Rect, title: Line<'_>, focused: bool, theme: &Theme) -> Rect {
    let border = if focused { theme.border_focus } else { theme.border };
    Block::bordered().border_type(BorderType::Rounded).border_style(border).render(area, buf);
    label(buf, area.inner(Margin::new(1, 0)), title);
    area.inner(Margin::new(2, 1))
}

/// Writes on a border, with a space at each side.
fn label(buf: &mut Buffer, edge: Rect, text: Line<'_>) {
    if text.width() > 0 {
        let mut text = fit(text, edge.width.saturating_sub(2).into());
        text.spans.insert(0, " ".into());
        text.push_span(" ");
        let room = Rect { width: text.width() as u16, height: 1, ..edge }.intersection(edge);
        buf.set_style(room, Style::new().remove_modifier(Modifier::all()));
        put(buf, room, &text);
    }
}

/// The width inside a popup that wishes for `width`. One that would nearly span `within` does.
pub fn popup_width(within: Rect, width: u16) -> u16 {
    if width.saturating_add(12) > within.width { within.width.saturating_sub(4) } else { width }
}

/// Draws a box in the middle of `within`, with `keys` on its lower edge, and returns the room inside it.
/// That room is `width` by `height` where the screen allows.
pub fn popup(
    buf: &mut Buffer,
    within: Rect,
    (width, height): (u16, u16),
    title: &str,
    keys: &[Hint<'_>],
    theme: &Theme,
) -> Rect {
    let width = popup_width(within, width);
    let margin =
        Margin::new((within.width > width + 4).into(), (within.height >= height.saturating_add(4)).into());
    let area = within.centered(
        Constraint::Length(width.saturating_add(4 + 2 * margin.horizontal)),
        Constraint::Length(height.saturating_add(2 + 2 * margin.vertical)),
    );
    Clear.render(area, buf);
    buf.set_style(area, theme.surface);
    let inside = frame(buf, area, safe(title, theme.strong).into(), true, theme);
    frame_keys(buf, area, keys, theme);
    inside.inner(margin)
}

/// Writes `keys` on the lower edge of a box.
pub fn frame_keys(buf: &mut Buffer, area: Rect, keys: &[Hint<'_>], theme: &Theme) {
    if let Some(edge) = area.inner(Margin::new(1, 0)).rows().next_back() {
        label(buf, edge, hints(keys, edge.width.saturating_sub(2).into(), theme));
    }
}

/// Marks on the column right of `room`'s padding which part of `total` rows is in view.
pub fn scrollbar(buf: &mut Buffer, room: Rect, top: usize, total: usize, theme: &Theme) {
    let height = usize::from(room.height);
    if total <= height || room.is_empty() {
        return;
    }
    let thumb = (height * height / total).max(1);
    let start = ((height - thumb) * top).div_ceil(total - height).min(height - thumb);
    for y in (room.y..).skip(start).take(thumb) {
        if let Some(cell) = buf.cell_mut((room.right() + 1, y)) {
            cell.set_char('┃').set_style(theme.faint);
        }
    }
}
