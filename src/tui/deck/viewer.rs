//! Text that scrolls, and can be searched and copied: a page, a transcript or a diff.

use ratatui::{buffer::Buffer, layout::Rect, text::Line};

use super::page::Page;
use crate::{
    settings::Theme,
    tui::{
        input::Motion,
        text::{DiffView, Query, TranscriptView, mark},
        widgets::{put, scrollbar},
    },
};

pub trait Viewer {
    fn scroll(&mut self, motion: Motion);
    fn search(&mut self, query: Option<Query>);
    fn next_match(&mut self, forward: bool);
    /// How the search is going.
    fn status(&self) -> Option<String>;
    fn copy_text(&mut self) -> String;
}

macro_rules! view_as_viewer {
    ($($view:ty),+) => {$(
        impl Viewer for $view {
            fn scroll(&mut self, motion: Motion) {
                <$view>::scroll(self, motion);
            }

            fn search(&mut self, query: Option<Query>) {
                <$view>::search(self, query);
            }

            fn next_match(&mut self, forward: bool) {
                <$view>::next_match(self, forward);
            }

            fn status(&self) -> Option<String> {
                <$view>::status(self).map(str::to_owned)
            }

            fn copy_text(&mut self) -> String {
                <$view>::copy_text(self)
            }
        }
    )+};
}

view_as_viewer!(TranscriptView, DiffView);

/// Holds a laid-out page until what it was made from changes.
#[derive(Default)]
pub struct Pager {
    pub note: String,
    lines: Vec<Line<'static>>,
    made_from: Option<((u64, u64), Rect)>,
    /// The next page leaves the view where it is.
    stays: bool,
    anchor: usize,
    top: usize,
    height: usize,
    query: Option<Query>,
    /// The rows that match, and which of them is current.
    matches: Vec<usize>,
    current: usize,
}

impl Pager {
    /// `revision` is that of the run's facts, and that of whatever else the page depends on.
    pub fn refresh<'a>(&mut self, revision: (u64, u64), room: Rect, make: impl FnOnce() -> Page<'a>) {
        if self.made_from.replace((revision, room)) == Some((revision, room)) {
            return;
        }
        // The old rows go first, so that the new ones can take their memory.
        self.lines = Vec::new();
        let page = make();
        (self.lines, self.note, self.height) = (page.lines, page.note, room.height.into());
        let has_moved = std::mem::replace(&mut self.anchor, page.anchor) != page.anchor;
        if has_moved & !std::mem::take(&mut self.stays) {
            self.reveal(page.anchor + page.anchor_rows - 1);
            self.reveal(page.anchor);
        }
        self.top = self.top.min(self.last_top());
        self.find();
    }

    pub fn top(&self) -> usize {
        self.top
    }

    pub fn stay(&mut self) {
        self.stays = true;
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.height)
    }

    fn reveal(&mut self, row: usize) {
        if !(self.top..self.top + self.height).contains(&row) {
            self.top = row.saturating_sub(self.height / 3).min(self.last_top());
        }
    }

    fn find(&mut self) {
        let found =
            |row: &usize| self.query.as_ref().is_some_and(|query| query.is_in(&self.lines[*row].to_string()));
        self.matches = (0..self.lines.len()).filter(found).collect();
        self.current = self.current.min(self.matches.len().saturating_sub(1));
    }

    fn choose(&mut self, index: usize) {
        self.current = index.checked_rem(self.matches.len()).unwrap_or(0);
        if let Some(row) = self.matches.get(self.current) {
            self.reveal(*row);
        }
    }

    pub fn draw(&mut self, buf: &mut Buffer, room: Rect, theme: &Theme) {
        self.height = room.height.into();
        for (place, (row, line)) in room.rows().zip(self.lines.iter().enumerate().skip(self.top)) {
            let Some(query) = &self.query else {
                put(buf, place, line);
                continue;
            };
            let current = self.matches.get(self.current) == Some(&row);
            let mut line = line.clone();
            mark(&mut line, query, if current { theme.found_current } else { theme.found });
            put(buf, place, &line);
        }
        scrollbar(buf, room, self.top, self.lines.len(), theme);
    }
}

impl Viewer for Pager {
    fn scroll(&mut self, motion: Motion) {
        self.top = motion.from(self.top, self.last_top(), self.height);
    }

    fn search(&mut self, query: Option<Query>) {
        self.query = query;
        self.find();
        self.choose(self.matches.partition_point(|row| *row < self.top));
    }

    fn next_match(&mut self, forward: bool) {
        self.choose(self.current + if forward { 1 } else { self.matches.len().saturating_sub(1) });
    }

    fn status(&self) -> Option<String> {
        self.query.as_ref().map(|_| match self.matches.len() {
            0 => "no match".to_owned(),
            matches => format!("{} of {matches}", self.current + 1),
        })
    }

    fn copy_text(&mut self) -> String {
        self.lines.iter().map(|line| line.to_string().trim_end().to_owned() + "\n").collect()
    }
}
