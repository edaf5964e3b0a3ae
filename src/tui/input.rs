//! What the operator does, in the few forms that screens care about.

use std::fmt;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};
use ratatui::layout::Position;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    /// With its line ends as `\n`.
    Paste(String),
    Click(Position),
    Drag(Position),
    Release,
    /// Rows to move; up is negative.
    Wheel(Position, isize),
    /// The size or the theme changed, or we are back from elsewhere: draw everything again.
    Redraw,
    /// A signal asked us to leave.
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

impl Key {
    pub const ENTER: Self = Self::plain(KeyCode::Enter);
    pub const ESC: Self = Self::plain(KeyCode::Esc);
    pub const TAB: Self = Self::plain(KeyCode::Tab);
    pub const BACK_TAB: Self = Self::plain(KeyCode::BackTab);
    pub const UP: Self = Self::plain(KeyCode::Up);
    pub const DOWN: Self = Self::plain(KeyCode::Down);
    pub const LEFT: Self = Self::plain(KeyCode::Left);
    pub const RIGHT: Self = Self::plain(KeyCode::Right);
    pub const SAVE: Self = Self::ctrl('s');
    pub const EXTERNAL: Self = Self::ctrl('g');
    pub const CTRL_C: Self = Self::ctrl('c');

    pub const fn plain(code: KeyCode) -> Self {
        Self { code, modifiers: KeyModifiers::NONE }
    }

    pub const fn char(c: char) -> Self {
        Self::plain(KeyCode::Char(c))
    }

    pub const fn ctrl(c: char) -> Self {
        Self { code: KeyCode::Char(c), modifiers: KeyModifiers::CONTROL }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.code {
            KeyCode::Char(' ') => "space".to_owned(),
            KeyCode::Char(c) => c.to_string(),
            KeyCode::BackTab => "shift-tab".to_owned(),
            KeyCode::Enter => "enter".to_owned(),
            code => code.to_string().to_lowercase(),
        };
        let ctrl = if self.modifiers.contains(KeyModifiers::CONTROL) { "ctrl-" } else { "" };
        f.pad(&format!("{ctrl}{name}"))
    }
}

impl Input {
    pub(super) fn from_event(event: Event) -> Option<Self> {
        Some(match event {
            Event::Key(KeyEvent { kind: KeyEventKind::Release, .. }) => return None,
            Event::Key(KeyEvent { code, mut modifiers, .. }) => {
                // These say by themselves that shift was down.
                if matches!(code, KeyCode::Char(_) | KeyCode::BackTab) {
                    modifiers.remove(KeyModifiers::SHIFT);
                }
                Self::Key(Key { code, modifiers })
            }
            Event::Paste(text) => Self::Paste(text.replace("\r\n", "\n").replace('\r', "\n")),
            Event::Mouse(mouse) => {
                let at = Position::new(mouse.column, mouse.row);
                match mouse.kind {
                    MouseEventKind::Down(MouseButton::Left) => Self::Click(at),
                    MouseEventKind::Drag(MouseButton::Left) => Self::Drag(at),
                    MouseEventKind::Up(MouseButton::Left) => Self::Release,
                    MouseEventKind::ScrollUp => Self::Wheel(at, -3),
                    MouseEventKind::ScrollDown => Self::Wheel(at, 3),
                    _ => return None,
                }
            }
            Event::Resize(..) | Event::FocusGained | Event::FocusLost => return None,
        })
    }

    /// The character, if this is one typed with neither control nor alt.
    pub fn char(&self) -> Option<char> {
        match self {
            Self::Key(Key { code: KeyCode::Char(c), modifiers: KeyModifiers::NONE }) => Some(*c),
            _ => None,
        }
    }

    /// Escape or Ctrl-C, which back out of anything.
    pub fn backs_out(&self) -> bool {
        matches!(self, Self::Key(Key::ESC | Key::CTRL_C))
    }

    /// Arrows, `j` and `k`, the page keys, Home, End and the wheel.
    pub fn motion(&self) -> Option<Motion> {
        let key = match self {
            Self::Wheel(_, rows) => return Some(Motion::Rows(*rows)),
            Self::Key(key) => key,
            _ => return None,
        };
        Some(match (key.code, key.modifiers) {
            (KeyCode::Up, _) | (KeyCode::Char('k'), KeyModifiers::NONE) => Motion::Rows(-1),
            (KeyCode::Down, _) | (KeyCode::Char('j'), KeyModifiers::NONE) => Motion::Rows(1),
            (KeyCode::PageUp, _) => Motion::Pages(-1),
            (KeyCode::PageDown, _) => Motion::Pages(1),
            (KeyCode::Home, _) => Motion::Top,
            (KeyCode::End, _) => Motion::Bottom,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Rows(isize),
    Pages(isize),
    Top,
    Bottom,
}

impl Motion {
    /// Where this leads from `at`, in `0..=last`.
    pub fn from(self, at: usize, last: usize, page: usize) -> usize {
        match self {
            Self::Rows(rows) => at.saturating_add_signed(rows),
            Self::Pages(pages) => at.saturating_add_signed(pages * page.saturating_sub(1).max(1) as isize),
            Self::Top => 0,
            Self::Bottom => last,
        }
        .min(last)
    }
}
