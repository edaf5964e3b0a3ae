//! The list of runs, read off the screen's thread and kept current.

use std::{path::Path, sync::Arc, time::Duration};

use color_eyre::eyre::Result;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{
    run::{Phase, View, words::error_line},
    store,
    tui::widgets::List,
};

const RESCAN: Duration = Duration::from_secs(2);

pub struct Entry {
    pub id: String,
    /// Why it cannot be read, if it cannot.
    pub view: Result<View, String>,
}

impl Entry {
    pub fn phase(&self) -> Option<Phase> {
        self.view.as_ref().ok().map(|view| view.state)
    }

    pub fn needs_operator(&self) -> bool {
        self.view.as_ref().is_ok_and(|view| view.needs_operator)
    }

    /// Those that need the operator come first, then those at work.
    fn rank(&self) -> u8 {
        match self.phase() {
            Some(Phase::Waiting) => 0,
            _ if self.needs_operator() => 1,
            Some(Phase::Running) => 2,
            _ => 3,
        }
    }
}

#[derive(Default)]
pub struct Runs {
    pub entries: Vec<Entry>,
    pub loaded: bool,
    pub list: List,
    /// Ids, in the order in which they were marked for comparison.
    pub marked: Vec<String>,
    awaited: Option<String>,
}

impl Runs {
    pub fn chosen(&self) -> Option<&Entry> {
        self.entries.get(self.list.chosen)
    }

    /// Chooses this run once it is listed.
    pub fn follow(&mut self, id: &str) {
        self.awaited = Some(id.to_owned());
    }

    /// The choice stays on its run, wherever that moves to.
    pub fn replace(&mut self, entries: Vec<Entry>) {
        let chosen = self.awaited.take().or_else(|| self.chosen().map(|entry| entry.id.clone()));
        let place = entries.iter().position(|entry| Some(&entry.id) == chosen.as_ref());
        self.list.chosen = place.unwrap_or(self.list.chosen).min(entries.len().saturating_sub(1));
        self.marked.retain(|id| entries.iter().any(|entry| entry.id == *id));
        (self.entries, self.loaded) = (entries, true);
    }

    pub fn toggle_mark(&mut self) {
        let Some(id) = self.chosen().map(|entry| entry.id.clone()) else { return };
        match self.marked.iter().position(|marked| *marked == id) {
            Some(place) => drop(self.marked.remove(place)),
            None => self.marked.push(id),
        }
    }
}

pub struct Scanner {
    data: Arc<Path>,
    scan: JoinHandle<Result<Vec<Entry>>>,
}

impl Scanner {
    pub fn start(data: &Path) -> Self {
        let data = Arc::<Path>::from(data);
        let folder = Arc::clone(&data);
        Self { data, scan: spawn_blocking(move || Ok(scan(&folder))) }
    }

    /// The runs as they are now, and from then on every two seconds. Safe to cancel.
    pub async fn next(&mut self) -> Result<Vec<Entry>> {
        let entries = (&mut self.scan).await?;
        let folder = Arc::clone(&self.data);
        self.scan = tokio::spawn(async move {
            tokio::time::sleep(RESCAN).await;
            Ok(spawn_blocking(move || scan(&folder)).await?)
        });
        entries
    }
}

fn scan(data: &Path) -> Vec<Entry> {
    let entry = |(run, view): (store::RunDir, Result<View>)| Entry {
        id: run.id().to_owned(),
        view: view.map_err(|error| error_line(&error)),
    };
    let mut entries: Vec<_> = store::views(data).into_iter().map(entry).collect();
    entries.sort_by_key(Entry::rank);
    entries
}
