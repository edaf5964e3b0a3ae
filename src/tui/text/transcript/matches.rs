//! Moving the view from match to match.

use std::io;

use super::{
    TranscriptView,
    block::{Anchor, Place},
    search::Search,
    window::{Position, Window},
};
use crate::tui::text::{Query, task::Task};

impl TranscriptView {
    /// Marks the matches of `query` and goes to the nearest: upwards from the tail, else downwards.
    /// While it is being typed, each version starts from where the first did.
    pub fn search(&mut self, query: Option<Query>) {
        let began = self.search_began.take().filter(|_| query.is_some());
        (self.query, self.found, self.searching, self.status) = (query, None, None, None);
        self.changed = true;
        self.act(|view| {
            let forward = !view.is_following();
            let here = view.search_origin(forward)?.map(|from| (from, forward));
            view.search_began = began.or(here).filter(|_| view.query.is_some());
            view.start_search(view.search_began);
            Ok(())
        });
    }

    pub fn next_match(&mut self, forward: bool) {
        self.changed = true;
        self.act(|view| view.search_origin(forward).map(|from| view.start_search(from.zip(Some(forward)))));
    }

    fn start_search(&mut self, origin: Option<(Place, bool)>) {
        let (Some(query), Some((from, forward))) = (self.query.clone(), origin) else { return };
        let sections = self.window.history.sections().to_vec();
        let search = move |unwanted: &dyn Fn() -> bool| {
            Search { query: &query, forward, unwanted }.run(&sections, from)
        };
        self.searching = Some(Task::spawn(&self.waker, search));
    }

    /// The current match while it is in view, and otherwise just outside the view's far edge.
    fn search_origin(&mut self, forward: bool) -> io::Result<Option<Place>> {
        let Window { rows, history, top, .. } = &mut self.window;
        match (self.found.filter(|(_, block)| rows.iter().any(|row| row.at.place == *block)), rows.first()) {
            (Some((found, _)), _) => Ok(Some(found)),
            (None, Some(first)) if forward => Ok(history.before(first.at.place)?.or(Some(first.at.place))),
            _ if top.is_none() => history.end_of(history.sections().len()),
            _ => Ok(rows.last().map(|row| row.at.place)),
        }
    }

    pub(super) fn show_match(&mut self, found: Option<Place>) -> io::Result<()> {
        self.status = found.is_none().then(|| "no match".to_owned());
        let (Some(found), Some(query), window) = (found, &self.query, &mut self.window) else {
            return Ok(());
        };
        window.history.searched =
            if let Anchor::Detail { fold, .. } = found.anchor { Some((found.step, fold)) } else { None };
        window.forget();
        let place = window.history.holder(found)?;
        let row = window.drawn(place)?.rows.iter().position(|row| query.is_in(&row.to_string())).unwrap_or(0);
        self.found = Some((found, place));
        window.reveal(Position { place, row })
    }
}
