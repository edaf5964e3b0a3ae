//! A Markdown table, with its columns narrowed and wrapped to fit.

use pulldown_cmark::Alignment;
use ratatui::text::{Line, Span};

use super::wrap::wrap_after;
use crate::settings::Theme;

const DIVIDER: &str = " │ ";
const DIVIDER_WIDTH: usize = 3;

pub(super) struct Table {
    pub alignments: Vec<Alignment>,
    /// The first is the head.
    pub rows: Vec<Vec<Line<'static>>>,
}

impl Table {
    pub fn lay_out(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let widths = self.widths(width);
        let mut lines = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let cells: Vec<_> = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| wrap_after(&[], &[], &cell.spans, *width))
                .collect();
            let height = cells.iter().map(Vec::len).max().unwrap_or(0);
            lines.extend((0..height).map(|level| self.line(&cells, level, &widths, theme)));
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                lines.push(Span::styled(rules.join("─┼─"), theme.border).into());
            }
        }
        lines
    }

    fn line(
        &self,
        cells: &[Vec<Line<'static>>],
        level: usize,
        widths: &[usize],
        theme: &Theme,
    ) -> Line<'static> {
        let mut line = Line::default();
        for (column, (cell, width)) in cells.iter().zip(widths).enumerate() {
            let text = cell.get(level).cloned().unwrap_or_default();
            let spare = width.saturating_sub(text.width());
            let left = match self.alignments[column] {
                Alignment::Right => spare,
                Alignment::Center => spare / 2,
                Alignment::Left | Alignment::None => 0,
            };
            line.extend((column > 0).then(|| Span::styled(DIVIDER, theme.border)));
            line.push_span(" ".repeat(left));
            line.extend(text);
            line.push_span(" ".repeat(spare - left));
        }
        line
    }

    /// Narrow columns keep their width, and the wide ones share what is left.
    fn widths(&self, width: usize) -> Vec<usize> {
        let columns = self.alignments.len();
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(Line::width).max();
        let mut widths: Vec<_> = (0..columns).map(|column| widest(column).unwrap_or(0)).collect();
        let mut order: Vec<_> = (0..columns).collect();
        order.sort_by_key(|column| widths[*column]);
        let mut room = width.saturating_sub(DIVIDER_WIDTH * columns.saturating_sub(1));
        for (served, column) in order.into_iter().enumerate() {
            widths[column] = widths[column].min(room / (columns - served)).max(1);
            room = room.saturating_sub(widths[column]);
        }
        widths
    }
}
