//! The view of what agents said and did, through every step of a run.

mod block;
mod folds;
mod history;
mod look;
mod matches;
mod search;
mod window;

use std::{borrow::Cow, io};

use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
    text::Line,
    widgets::Widget,
};

pub use self::history::StepSection;
use self::{
    block::Place,
    window::{Position, Row, Window},
};
use super::{Query, Waker, mark, task::Task};
use crate::{
    run::StepId,
    settings::Theme,
    tui::{input::Motion, widgets::put_all},
};

const PARTS_OF_A_STEP: usize = 1000;

/// Its methods read what they need from the disk; drawing it reads nothing.
pub struct TranscriptView {
    window: Window,
    lines: Vec<Line<'static>>,
    changed: bool,
    selected: Option<Place>,
    query: Option<Query>,
    /// The current match, and the block that shows it.
    found: Option<(Place, Place)>,
    /// Where the search for the query began, and whether it went forward.
    search_began: Option<(Place, bool)>,
    searching: Option<Task<io::Result<Option<Place>>>>,
    status: Option<String>,
    waker: Waker,
}

impl TranscriptView {
    pub fn new(waker: Waker) -> Self {
        Self {
            window: Window::default(),
            lines: Vec::new(),
            changed: false,
            selected: None,
            query: None,
            found: None,
            search_began: None,
            searching: None,
            status: None,
            waker,
        }
    }

    pub fn set_steps(&mut self, sections: Vec<StepSection>) {
        if sections == self.window.history.sections() {
            return;
        }
        let window = &mut self.window;
        window.history.set_sections(sections);
        window.top = window.top.filter(|top| window.history.index(top.place.step).is_some());
        self.found = self.found.filter(|(found, _)| window.history.index(found.step).is_some());
        window.forget();
        self.act(|view| view.window.lay_out());
    }

    /// Takes in new output, sizes, themes and search results. Says whether the view has changed since the last call.
    pub fn update(&mut self, size: Size, theme: &Theme) -> bool {
        let restyled = size != self.window.size || *theme != self.window.theme;
        if restyled {
            (self.window.size, self.window.theme) = (size, theme.clone());
            self.window.forget();
        }
        match self.window.history.refresh() {
            Ok(false) if !restyled => {}
            grown => self.act(|view| grown.and_then(|_| view.window.lay_out())),
        }
        if let Some(found) = Task::finished(&mut self.searching) {
            self.changed = true;
            self.act(|view| view.show_match(found?));
        }
        std::mem::take(&mut self.changed)
    }

    /// Does something that moves the window, and prepares the lines to draw.
    fn act(&mut self, action: impl FnOnce(&mut Self) -> io::Result<()>) {
        if let Err(error) = action(self) {
            self.status = Some(format!("cannot read the transcript: {error}"));
            self.changed = true;
        }
        let mut lines = std::mem::take(&mut self.lines);
        self.changed |= lines.len() != self.window.rows.len();
        lines.resize(self.window.rows.len(), Line::default());
        for (line, row) in lines.iter_mut().zip(&self.window.rows) {
            let highlighted = self.highlighted(row);
            if *line != *highlighted {
                *line = highlighted.into_owned();
                self.changed = true;
            }
        }
        self.lines = lines;
    }

    fn highlighted<'r>(&self, row: &'r Row) -> Cow<'r, Line<'static>> {
        let (theme, mut line) = (&self.window.theme, Cow::Borrowed(row.line()));
        if let Some(query) = &self.query {
            let current = self.found.is_some_and(|(_, block)| block == row.at.place);
            mark(line.to_mut(), query, if current { theme.found_current } else { theme.found });
        }
        if self.is_selected(row) { Cow::Owned(line.into_owned().patch_style(theme.selection)) } else { line }
    }

    fn is_selected(&self, row: &Row) -> bool {
        self.selected == Some(row.at.place) && row.handle().is_some()
    }

    /// The rows in view, for a caller that draws only those that changed.
    pub fn lines(&self) -> &[Line<'static>] {
        &self.lines
    }

    pub fn is_empty(&self) -> bool {
        self.window.history.sections().is_empty()
    }

    pub fn is_following(&self) -> bool {
        self.window.top.is_none()
    }

    /// The step at the top of the view or, while it follows, the last.
    pub fn step(&self) -> Option<StepId> {
        let last = || self.window.history.sections().last().map(|section| section.id);
        self.window.top.map(|top| top.place.step).or_else(last)
    }

    /// What a search is doing, or why the transcript cannot be shown.
    pub fn status(&self) -> Option<&str> {
        self.searching.as_ref().map(|_| "searching").or(self.status.as_deref())
    }

    pub fn scroll(&mut self, motion: Motion) {
        let page = self.window.height().saturating_sub(1).max(1) as isize;
        let first = self.window.history.start_of(0).map(|place| Position { place, row: 0 });
        self.selected = self.selected.filter(|_| motion != Motion::Bottom);
        self.act(|view| match motion {
            Motion::Rows(rows) => view.window.move_by(rows),
            Motion::Pages(pages) => view.window.move_by(pages * page),
            Motion::Top => view.window.move_to(first),
            Motion::Bottom => view.window.move_to(None),
        });
    }

    /// Goes to the start of `step`. The last step is followed if all of it fits.
    pub fn show_step(&mut self, step: StepId) {
        let history = &self.window.history;
        let Some(index) = history.index(step) else { return };
        let is_last = index + 1 == history.sections().len();
        let top = history.start_of(index).map(|place| Position { place, row: usize::from(index > 0) });
        self.window.top = top;
        self.act(|view| if is_last { view.window.move_to(top) } else { view.window.lay_out() });
    }

    /// Roughly how far down the history the view is, as a part and a whole, for a scrollbar.
    pub fn position(&self) -> (usize, usize) {
        let history = &self.window.history;
        let whole = history.sections().len() * PARTS_OF_A_STEP;
        let part = |Position { place, .. }| {
            let within = history.share_before(place) * PARTS_OF_A_STEP as f64;
            history.index(place.step).unwrap_or(0) * PARTS_OF_A_STEP + within as usize
        };
        (self.window.top.map_or(whole, part), whole)
    }
}

impl Widget for &TranscriptView {
    fn render(self, area: Rect, buf: &mut Buffer) {
        put_all(buf, area, &self.lines);
    }
}
