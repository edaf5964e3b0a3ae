//! Highlights the parts of a patch that are in view, beside the screen: a grammar can take a while to compile.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{
    patch::{Kind, Patch},
    syntax::{Grammars, Token, Tokens},
};
use crate::tui::text::{Waker, task::Task};

/// A stretch is parsed from its own start, so the cost of a view does not depend on where it is.
const STRETCH: usize = 128;
const MOST_LINES_KEPT: usize = 4096;

pub(super) struct Highlighter {
    grammars: Arc<OnceLock<Grammars>>,
    tokens: HashMap<usize, Tokens>,
    task: Option<Task<Vec<(usize, Tokens)>>>,
    waker: Waker,
}

impl Highlighter {
    pub fn new(waker: Waker) -> Self {
        Self { grammars: Arc::default(), tokens: HashMap::new(), task: None, waker }
    }

    pub fn tokens(&self, entry: usize) -> &[Token] {
        self.tokens.get(&entry).map_or(&[], Vec::as_slice)
    }

    /// Takes in finished work, and says whether there was any.
    pub fn collect(&mut self) -> bool {
        Task::finished(&mut self.task).map(|tokens| self.tokens.extend(tokens)).is_some()
    }

    /// Starts on the first stretch in `view` that has no tokens yet.
    pub fn request(&mut self, patch: &Patch, mut view: Range<usize>) {
        if self.task.is_some() {
            return;
        }
        if self.tokens.len() > MOST_LINES_KEPT {
            self.tokens.retain(|entry, _| view.contains(entry));
        }
        let is_code = |entry: &usize| matches!(patch.entries[*entry].kind, Kind::Code { .. });
        let Some(wanted) = view.find(|entry| is_code(entry) && !self.tokens.contains_key(entry)) else {
            return;
        };
        let page = wanted / STRETCH * STRETCH;
        let start = (page..=wanted).rev().take_while(is_code).last().unwrap_or(wanted);
        let entries: Vec<_> = (start..patch.entries.len().min(page + STRETCH)).take_while(is_code).collect();
        let line = |entry: usize| {
            let (sign, code) = patch.code(entry);
            (sign == "-", code)
        };
        let lines: Vec<_> = entries.iter().copied().map(line).collect();
        let file = &patch.files[patch.entries[wanted].file];
        let (path, first_line) = (file.path.clone(), line((file.entry..).find(is_code).unwrap_or(wanted)).1);
        let grammars = Arc::clone(&self.grammars);
        self.task = Some(Task::spawn(&self.waker, move |_| {
            let tokens = grammars.get_or_init(Grammars::load).tokens(&path, &first_line, &lines);
            entries.into_iter().zip(tokens.into_iter().chain(std::iter::repeat(Vec::new()))).collect()
        }));
    }
}
