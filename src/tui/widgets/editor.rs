//! A box for typing, of one line or many.

use std::borrow::Cow;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::{buffer::Buffer, layout::Rect, style::Style, widgets::Widget};
use tui_textarea::{CursorMove, DataCursor, TextArea, WrapMode};

use crate::{
    run::text::clean,
    settings::Theme,
    tui::input::{Input, Key},
};

pub struct Editor {
    area: TextArea<'static>,
    one_line: bool,
    place: Rect,
}

impl Editor {
    pub fn line(text: &str) -> Self {
        Self::new(text, true)
    }

    /// It wraps, and the cursor starts at the end.
    pub fn lines(text: &str) -> Self {
        Self::new(text, false)
    }

    fn new(text: &str, one_line: bool) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(if one_line { WrapMode::None } else { WrapMode::WordOrGlyph });
        area.set_cursor_line_style(Style::new());
        let mut editor = Self { area, one_line, place: Rect::ZERO };
        editor.insert(text);
        // Undo must not reach behind the text that it began with.
        editor.area.set_max_histories(1000);
        editor
    }

    /// Shown while it is empty.
    pub fn placeholder(mut self, text: &str) -> Self {
        self.area.set_placeholder_text(text);
        self
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// Undo brings the old text back.
    pub fn set_text(&mut self, text: &str) {
        self.area.select_all();
        self.area.cut();
        self.insert(text);
    }

    /// Puts the cursor at the start of a line, counted from 1.
    pub fn go_to_line(&mut self, line: usize) {
        self.area.move_cursor(CursorMove::Jump(line.saturating_sub(1).try_into().unwrap_or(u16::MAX), 0));
    }

    fn insert(&mut self, text: &str) {
        let text = if self.one_line { &text.trim_end_matches('\n').replace('\n', " ") } else { text };
        self.area.insert_str(text);
    }

    /// Says whether the text or the cursor changed.
    pub fn input(&mut self, input: &Input) -> bool {
        let before = self.area.cursor();
        let changed = match input {
            Input::Paste(text) => {
                self.insert(text);
                true
            }
            Input::Key(key) if key.code == KeyCode::Enter || *key == Key::ctrl('j') => {
                self.insert("\n");
                !self.one_line
            }
            // As in a shell. The text area's own meaning, undo, moves to ctrl-_, which arrives as ctrl-7.
            Input::Key(key) if *key == Key::ctrl('u') => self.area.delete_line_by_head(),
            Input::Key(key) if *key == Key::ctrl('7') => self.area.undo(),
            Input::Key(Key { code: KeyCode::Home, modifiers: KeyModifiers::CONTROL }) => {
                self.jump(CursorMove::Jump(0, 0))
            }
            Input::Key(Key { code: KeyCode::End, modifiers: KeyModifiers::CONTROL }) => {
                self.jump(CursorMove::Jump(u16::MAX, u16::MAX))
            }
            Input::Key(key) => self.area.input(KeyEvent::new(key.code, key.modifiers)),
            Input::Wheel(_, rows) if !self.one_line => {
                self.area.scroll((*rows as i16, 0));
                true
            }
            Input::Click(at) if self.place.contains(*at) => {
                let (top, left) = self.area.scroll_offset();
                let (row, column) = (top + at.y - self.place.y, left + at.x - self.place.x);
                let DataCursor(row, column) = self.area.screen_to_data(row.into(), column.into());
                self.jump(CursorMove::Jump(row as u16, column as u16))
            }
            _ => false,
        };
        changed || self.area.cursor() != before
    }

    fn jump(&mut self, to: CursorMove) -> bool {
        self.area.cancel_selection();
        self.area.move_cursor(to);
        false
    }

    pub fn draw(&mut self, buf: &mut Buffer, area: Rect, focused: bool, theme: &Theme) {
        self.place = area.intersection(buf.area);
        if self.place.is_empty() {
            return;
        }
        buf.set_style(self.place, theme.field);
        self.area.set_cursor_style(if focused { theme.cursor } else { Style::new() });
        self.area.set_selection_style(theme.selection);
        self.area.set_placeholder_style(theme.faint);
        self.area.render(self.place, buf);
        // What is being edited must stay as it was written, so it is cleaned only where it is drawn.
        for position in self.place.positions() {
            if let Cow::Owned(cleaned) = clean(buf[position].symbol()) {
                buf[position].set_symbol(if cleaned.is_empty() { " " } else { &cleaned });
            }
        }
    }
}
