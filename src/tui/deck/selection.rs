//! Selecting text with the mouse, within one pane.

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
};
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy)]
pub struct Selection {
    room: Rect,
    pub from: Position,
    to: Position,
}

impl Selection {
    pub fn begin(at: Position, room: Rect) -> Option<Self> {
        room.contains(at).then_some(Self { room, from: at, to: at })
    }

    pub fn reach(&mut self, at: Position) {
        let room = self.room;
        self.to = Position::new(at.x.clamp(room.x, room.right() - 1), at.y.clamp(room.y, room.bottom() - 1));
    }

    /// The mouse has not moved, so this is a click.
    pub fn is_empty(&self) -> bool {
        self.from == self.to
    }

    /// The selected part of each row, in reading order.
    pub fn rows(&self) -> impl Iterator<Item = Rect> {
        let (room, mut ends) = (self.room, [self.from, self.to]);
        ends.sort_by_key(|end| (end.y, end.x));
        let [first, last] = ends;
        (first.y..=last.y).map(move |y| {
            let left = if y == first.y { first.x } else { room.x };
            let right = if y == last.y { last.x + 1 } else { room.right() };
            Rect::new(left, y, right - left, 1)
        })
    }

    pub fn text(&self, shown: &Buffer) -> String {
        let text_of = |row: Rect| {
            let (mut text, mut x) = (String::new(), row.x);
            while let Some(cell) = shown.cell((x, row.y)).filter(|_| x < row.right()) {
                text += cell.symbol();
                x += cell.symbol().width().max(1) as u16;
            }
            text.trim_end().to_owned()
        };
        self.rows().map(text_of).collect::<Vec<_>>().join("\n")
    }
}
