//! Finds runs, and sums each up without folding a journal that has not changed.

use std::{fs, path::Path, time::SystemTime};

use color_eyre::eyre::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunDir, journal, load};
use crate::run::Summary;

/// Only ever a copy: a missing or unreadable one is made again.
#[derive(Serialize, Deserialize)]
struct Cached {
    stamp: Stamp,
    summary: Summary,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    program: String,
    length: u64,
    modified: SystemTime,
}

fn stamp(run: &RunDir) -> Result<Stamp> {
    let journal = fs::metadata(run.journal())?;
    Ok(Stamp {
        program: env!("CARGO_PKG_VERSION").to_owned(),
        length: journal.len(),
        modified: journal.modified()?,
    })
}

pub fn summary(run: &RunDir) -> Result<Summary> {
    // Looked at before and after, so that neither an engine's start nor its end reads as a crash.
    let was_alive = run.has_engine();
    let stamp = stamp(run)?;
    let cached =
        fs::read_to_string(run.summary_cache()).ok().and_then(|text| serde_json::from_str(&text).ok());
    let mut summary = match cached.filter(|cached: &Cached| cached.stamp == stamp) {
        Some(cached) => cached.summary,
        None => {
            let cached = Cached { stamp, summary: load(run)?.summary() };
            if let Ok(file) = tempfile::NamedTempFile::new_in(run.path())
                && fs::write(&file, serde_json::to_vec(&cached)?).is_ok()
            {
                file.persist(run.summary_cache()).ok();
            }
            cached.summary
        }
    };
    if !was_alive && summary.state != summary.state.given_engine(false) && !run.has_engine() {
        summary.state = summary.state.given_engine(false);
        let why =
            run.last_error().map(|error| format!(": {}", error.trim_end_matches('.'))).unwrap_or_default();
        summary.situation = format!("Its engine ended{why}. {}", summary.situation);
    }
    Ok(summary)
}

fn all(data: &Path) -> impl Iterator<Item = RunDir> {
    let entries = fs::read_dir(RunDir::all_in(data)).into_iter().flatten().flatten();
    entries.map(|entry| RunDir::at(entry.path())).filter(|run| run.journal().exists())
}

/// Every run, newest first. One that cannot be read comes last, with the reason.
pub fn summaries(data: &Path) -> Vec<(RunDir, Result<Summary>)> {
    let mut runs: Vec<_> = all(data).map(|run| (run.clone(), summary(&run))).collect();
    runs.sort_by_key(|(_, summary)| std::cmp::Reverse(summary.as_ref().ok().map(|summary| summary.created)));
    runs
}

/// The runs that an engine holds.
pub fn live_runs(data: &Path) -> Vec<RunDir> {
    all(data).filter(RunDir::has_engine).collect()
}

/// The run whose id starts with `prefix`, or else the latest.
pub fn find(data: &Path, prefix: Option<&str>) -> Result<RunDir> {
    let Some(prefix) = prefix else {
        let Some(latest) = all(data).max_by_key(created) else {
            bail!("there are no runs yet; try `sprintdeck demo`, or start one with `sprintdeck run`");
        };
        return Ok(latest);
    };
    match all(data).filter(|run| run.id().starts_with(prefix)).collect::<Vec<_>>().as_slice() {
        [] => bail!("no run has an id that starts with {prefix:?}; `sprintdeck list` shows them"),
        [run] => Ok(run.clone()),
        several => {
            let ids: Vec<_> = several.iter().map(RunDir::id).collect();
            bail!("{prefix:?} could be any of these runs: {}", ids.join(", "))
        }
    }
}

/// A damaged run counts from when it was last written, so that it is reported rather than passed over.
fn created(run: &RunDir) -> Option<Timestamp> {
    journal::created(&run.journal()).or_else(|| stamp(run).ok()?.modified.try_into().ok())
}
