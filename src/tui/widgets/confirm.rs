//! A question that only `y` answers with yes.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    widgets::{Paragraph, Widget, Wrap},
};

use super::{frame::popup, line::safe};
use crate::{settings::Theme, tui::input::Input};

pub struct Confirm {
    pub title: String,
    /// What saying yes will do.
    pub detail: String,
    /// The label of `y`.
    pub verb: &'static str,
}

impl Confirm {
    const WIDTH: u16 = 60;

    /// The answer, once there is one.
    pub fn input(input: &Input) -> Option<bool> {
        match input.char() {
            Some('y' | 'Y') => Some(true),
            Some('n' | 'N' | 'q') => Some(false),
            _ => input.backs_out().then_some(false),
        }
    }

    pub fn draw(&self, buf: &mut Buffer, within: Rect, theme: &Theme) {
        let detail = safe(&self.detail, theme.text);
        let rows = (detail.width() as u16).div_ceil(Self::WIDTH - 8);
        let keys = [("y", self.verb), ("n", "cancel")];
        let room = popup(buf, within, (Self::WIDTH, rows), &self.title, &keys, theme);
        Paragraph::new(detail).wrap(Wrap { trim: true }).render(room, buf);
    }
}
