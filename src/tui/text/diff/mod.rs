//! The view of a git patch.

mod highlighter;
mod look;
mod patch;
mod syntax;

use std::ops::Range;

use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
    text::Line,
    widgets::Widget,
};

pub(super) use self::look::{counts, sign_styles};
use self::{highlighter::Highlighter, patch::Patch};
use super::{Query, Waker, mark};
use crate::{
    run::words::count,
    settings::Theme,
    tui::{input::Motion, widgets::put_all},
};

pub struct DiffView {
    patch: Patch,
    highlighter: Highlighter,
    waker: Waker,
    size: Size,
    theme: Theme,
    /// The entries of the patch that are in view.
    view: Range<usize>,
    lines: Vec<Line<'static>>,
    stale: bool,
    query: Option<Query>,
    found: Option<usize>,
}

impl DiffView {
    pub fn new(diff: String, waker: Waker) -> Self {
        Self {
            patch: Patch::parse(diff, true),
            waker: waker.clone(),
            highlighter: Highlighter::new(waker),
            size: Size::ZERO,
            theme: Theme::default(),
            view: 0..0,
            lines: Vec::new(),
            stale: true,
            query: None,
            found: None,
        }
    }

    /// Lays out what is in view, and says whether that was needed.
    pub fn update(&mut self, size: Size, theme: &Theme) -> bool {
        let restyled = size != self.size || *theme != self.theme;
        if !(std::mem::take(&mut self.stale) | self.highlighter.collect() | restyled) {
            return false;
        }
        (self.size, self.theme) = (size, theme.clone());
        self.lines.clear();
        self.view.end = self.view.start;
        while self.view.end < self.patch.entries.len() && self.lines.len() < size.height.into() {
            self.lines.extend(self.rows(self.view.end));
            self.view.end += 1;
        }
        self.highlighter.request(&self.patch, self.view.clone());
        true
    }

    fn rows(&self, entry: usize) -> Vec<Line<'static>> {
        let mut rows = look::rows(
            &self.patch,
            entry,
            self.highlighter.tokens(entry),
            self.size.width.into(),
            &self.theme,
        );
        if let Some(query) = &self.query {
            let style = if self.found == Some(entry) { self.theme.found_current } else { self.theme.found };
            for row in &mut rows {
                mark(row, query, style);
            }
        }
        rows
    }

    /// How many of `entries` fit in `room` rows, and at least one.
    fn fitting(&self, entries: impl Iterator<Item = usize>, room: usize) -> usize {
        let mut used = 0;
        let fits = |entry: &usize| {
            used += self.rows(*entry).len();
            used <= room
        };
        entries.take_while(fits).count().max(1)
    }

    fn move_to(&mut self, entry: usize) {
        self.view.start = entry.min(self.patch.entries.len().saturating_sub(1));
        self.stale = true;
    }

    pub fn scroll(&mut self, motion: Motion) {
        let (top, end, height) = (self.view.start, self.patch.entries.len(), usize::from(self.size.height));
        let last_page = end.saturating_sub(self.fitting((0..end).rev(), height)).max(top);
        let page = height.saturating_sub(1);
        self.move_to(last_page.min(match motion {
            Motion::Pages(..0) => top.saturating_sub(self.fitting((0..top).rev(), page)),
            Motion::Pages(_) => top + self.fitting(top..end, page),
            _ => motion.from(top, last_page, page),
        }));
    }

    pub fn show_file(&mut self, path: &str) {
        let file = self.patch.files.iter().find(|file| file.path == path);
        self.move_to(file.map_or(0, |file| file.entry));
    }

    /// Folds or unfolds lock files and the like, and stays at the file in view.
    pub fn toggle_generated(&mut self) {
        let file = self.file().filter(|_| self.view.start > 0).map(str::to_owned);
        self.patch.toggle_generated();
        (self.highlighter, self.found) = (Highlighter::new(self.waker.clone()), None);
        self.show_file(&file.unwrap_or_default());
    }

    pub fn next_file(&mut self, forward: bool) {
        let (mut headings, top) = (self.patch.files.iter().map(|file| file.entry), self.view.start);
        let next =
            if forward { headings.find(|entry| *entry > top) } else { headings.rfind(|entry| *entry < top) };
        self.move_to(next.unwrap_or(top));
    }

    /// Marks the matches of `query` and goes to the first from the top of the view.
    pub fn search(&mut self, query: Option<Query>) {
        (self.query, self.found, self.stale) = (query, None, true);
        self.next_match(true);
    }

    pub fn next_match(&mut self, forward: bool) {
        let (Some(query), end) = (&self.query, self.patch.entries.len()) else { return };
        let current = self.found.filter(|found| self.view.contains(found));
        let from = current.map_or(self.view.start, |found| found + usize::from(forward));
        let (mut round, matches) =
            ((from..end).chain(0..from), |entry: &usize| query.is_in(self.patch.text(*entry)));
        self.found = if forward { round.find(matches) } else { round.rfind(matches) };
        if let Some(found) = self.found {
            self.move_to(
                found.saturating_sub(self.fitting((0..found).rev(), usize::from(self.size.height) / 4) - 1),
            );
        }
    }

    pub fn status(&self) -> Option<&str> {
        (self.query.is_some() && self.found.is_none()).then_some("no match")
    }

    /// The first line in view and the number of lines, for a scrollbar.
    pub fn position(&self) -> (usize, usize) {
        (self.view.start, self.patch.entries.len())
    }

    /// `3 files, +40 −2`, or `no changes`.
    pub fn summary(&self) -> String {
        let files = &self.patch.files;
        if files.is_empty() {
            return "no changes".to_owned();
        }
        let (added, removed) =
            files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
        format!("{}, {}", count(files.len(), "file"), Line::from(counts(added, removed, &self.theme)))
    }

    /// The path of the file at the top of the view.
    pub fn file(&self) -> Option<&str> {
        self.patch.entries.get(self.view.start).map(|entry| self.patch.files[entry.file].path.as_str())
    }

    /// That file's part of the patch.
    pub fn copy_text(&self) -> String {
        self.patch
            .entries
            .get(self.view.start)
            .map_or("", |entry| self.patch.source_of(entry.file))
            .to_owned()
    }
}

impl Widget for &DiffView {
    fn render(self, area: Rect, buf: &mut Buffer) {
        put_all(buf, area, &self.lines);
    }
}
