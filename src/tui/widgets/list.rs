//! A list with one chosen row, of which only the visible rows are ever made.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
};

use super::line::{fit, put};
use crate::{settings::Theme, tui::input::Input};

#[derive(Debug, Default)]
pub struct List {
    pub chosen: usize,
    top: usize,
    area: Rect,
}

impl List {
    /// The cells at the left of each row that the marker takes.
    pub const MARKER: usize = 2;

    pub fn at(chosen: usize) -> Self {
        Self { chosen, ..Self::default() }
    }

    /// Follows a motion or a click among `len` rows, and says whether `input` was one.
    pub fn input(&mut self, input: &Input, len: usize) -> bool {
        let last = len.saturating_sub(1);
        self.chosen = match (input, input.motion()) {
            (Input::Wheel(_, rows), _) => self.chosen.saturating_add_signed(rows.signum()).min(last),
            (_, Some(motion)) => motion.from(self.chosen, last, self.area.height.into()),
            (Input::Click(at), _) if self.area.contains(*at) => {
                (self.top + usize::from(at.y - self.area.y)).min(last)
            }
            _ => return false,
        };
        true
    }

    /// `row` is given an index and the width that it may use.
    pub fn draw<'a>(
        &mut self,
        buf: &mut Buffer,
        area: Rect,
        len: usize,
        theme: &Theme,
        mut row: impl FnMut(usize, usize) -> Line<'a>,
    ) {
        let height = usize::from(area.height);
        self.area = area;
        self.chosen = self.chosen.min(len.saturating_sub(1));
        self.top = self.top.min(len.saturating_sub(height)).min(self.chosen);
        self.top = self.top.max((self.chosen + 1).saturating_sub(height));
        let width = usize::from(area.width).saturating_sub(Self::MARKER);
        for (index, place) in (self.top..len).zip(area.rows()) {
            let mut line = fit(row(index, width), width);
            line.spans.insert(0, Span::styled(if index == self.chosen { "▌ " } else { "  " }, theme.accent));
            put(buf, place, &line);
            if index == self.chosen {
                buf.set_style(place, theme.selection);
            }
        }
        let hidden = len.saturating_sub(self.top + height);
        if let Some(last) = area.rows().next_back().filter(|_| hidden > 0)
            && let Some(cell) = buf.cell_mut((last.right(), last.y))
        {
            cell.set_char('↓').set_style(theme.faint);
        }
    }
}
