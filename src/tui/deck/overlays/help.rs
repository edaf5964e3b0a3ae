//! Every key, with the ones that are disabled now drawn faint.

use ratatui::text::{Line, Span};

use super::Reader;
use crate::tui::{
    deck::{action::key_groups, availability, page::Page},
    widgets::pad,
};

const KEYS: usize = 17;
const COLUMN: usize = 66;

pub fn help() -> Reader {
    let reader = Reader::new("Keyboard help", |page, cx| {
        let theme = page.theme;
        let side_by_side = page.width >= 2 * COLUMN + 2;
        let width = if side_by_side { COLUMN } else { page.width };
        let mut columns = [(); 2].map(|()| Page::new(theme, width as u16, true));
        for (index, (name, rows)) in key_groups().into_iter().enumerate() {
            let column = &mut columns[usize::from(side_by_side && index > 2)];
            column.heading(name);
            for (keys, about, action) in rows {
                let enabled = action.is_none_or(|action| availability::check(action, cx).is_ok());
                let [key, text] = if enabled { [theme.key, theme.text] } else { [theme.faint; 2] };
                column.entry(Span::styled(format!("{keys:<KEYS$} "), key), Span::styled(about, text));
            }
        }
        let [left, right] = columns.map(|column| column.lines);
        for row in 0..left.len().max(right.len()) {
            let mut line = pad(left.get(row).cloned().unwrap_or_default(), page.width.min(width + 4));
            line.extend(right.get(row).cloned().unwrap_or_else(Line::default));
            page.lines.push(line);
        }
        page.promise("Faint keys are disabled just now; press one to learn why.");
    });
    reader.wide(2 * COLUMN as u16 + 4)
}
