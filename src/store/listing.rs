//! Finds runs, and sums each up without folding a journal that has not changed.

use std::{fs, io::Write, panic::resume_unwind, path::Path, thread, time::SystemTime};

use color_eyre::eyre::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunDir, journal, load};
use crate::run::{Phase, View, words::split_hint};

/// Only ever a copy: a missing or unreadable one is made again.
#[derive(Serialize, Deserialize)]
struct Cached {
    stamp: Stamp,
    view: View,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    program: String,
    length: u64,
    modified: SystemTime,
    engine_alive: bool,
}

fn stamp(run: &RunDir, engine_alive: bool) -> Result<Stamp> {
    let journal = fs::metadata(run.journal())?;
    Ok(Stamp {
        program: env!("CARGO_PKG_VERSION").to_owned(),
        length: journal.len(),
        modified: journal.modified()?,
        engine_alive,
    })
}

pub fn view(run: &RunDir) -> Result<View> {
    let alive = run.has_engine();
    let mut view = cached_view(run, alive)?;
    if view.state == Phase::Interrupted && view.pause.is_none() {
        // Looked at before and after, so that neither an engine's start nor its end reads as a crash.
        if run.has_engine() {
            return cached_view(run, true);
        }
        let why = run.last_error().map(|error| format!(": {}", split_hint(&error).0.trim_end_matches('.')));
        view.situation = format!("Its engine ended{}. {}", why.unwrap_or_default(), view.situation);
    }
    Ok(view)
}

/// Stores the view that a run has once its engine has left, which is the one that `list` will want.
pub fn cache_final_view(run: &RunDir) {
    cached_view(run, false).ok();
}

fn cached_view(run: &RunDir, engine_alive: bool) -> Result<View> {
    let stamp = stamp(run, engine_alive)?;
    let cached =
        fs::read_to_string(run.summary_cache()).ok().and_then(|text| serde_json::from_str(&text).ok());
    if let Some(Cached { view, .. }) = cached.filter(|cached: &Cached| cached.stamp == stamp) {
        return Ok(view);
    }
    let cached = Cached { stamp, view: load(run)?.view(engine_alive) };
    if let Ok(mut file) = tempfile::NamedTempFile::new_in(run.path())
        && file.write_all(&serde_json::to_vec(&cached)?).is_ok()
    {
        file.persist(run.summary_cache()).ok();
    }
    Ok(cached.view)
}

fn all(data: &Path) -> impl Iterator<Item = RunDir> {
    let entries = fs::read_dir(RunDir::all_in(data)).into_iter().flatten().flatten();
    entries.map(|entry| RunDir::at(entry.path())).filter(|run| run.journal().exists())
}

/// Every run, newest first. One that cannot be read comes last, with the reason.
pub fn views(data: &Path) -> Vec<(RunDir, Result<View>)> {
    const LEAST_FOR_A_THREAD: usize = 16;
    let found: Vec<_> = all(data).collect();
    // After an upgrade every journal has to be folded.
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares = found.chunks(found.len().div_ceil(cores).max(LEAST_FOR_A_THREAD));
    let views_of = |share: &[RunDir]| Vec::from_iter(share.iter().map(|run| (run.clone(), view(run))));
    let mut runs = thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(move || views_of(share))).collect();
        let mut runs = views_of(own);
        runs.extend(
            others.into_iter().flat_map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic))),
        );
        runs
    });
    runs.sort_by_key(|(_, view)| std::cmp::Reverse(view.as_ref().ok().map(|view| view.created)));
    runs
}

/// At most `most` of the other runs in its data folder, newest first.
pub fn latest_beside(run: &RunDir, most: usize) -> Vec<RunDir> {
    let mut runs: Vec<_> =
        run.path().ancestors().nth(2).into_iter().flat_map(all).filter(|other| other != run).collect();
    runs.sort_by_cached_key(|run| std::cmp::Reverse(created(run)));
    runs.truncate(most);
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
            bail!("there are no runs yet\nhint: Try `sprintdeck demo`, or start one with `sprintdeck run`.");
        };
        return Ok(latest);
    };
    let mut found: Vec<_> = all(data).filter(|run| run.id().starts_with(prefix)).collect();
    if found.iter().any(|run| run.id() == prefix) {
        found.retain(|run| run.id() == prefix);
    }
    match found.as_slice() {
        [] => bail!("no run has an id that starts with {prefix:?}\nhint: `sprintdeck list` shows them."),
        [run] => Ok(run.clone()),
        several => {
            let ids: Vec<_> = several.iter().map(RunDir::id).collect();
            bail!("{prefix:?} could be any of these runs: {}", ids.join(", "))
        }
    }
}

/// A damaged run counts from when it was last written, so that it is reported rather than passed over.
fn created(run: &RunDir) -> Option<Timestamp> {
    journal::created(&run.journal()).or_else(|| stamp(run, false).ok()?.modified.try_into().ok())
}
