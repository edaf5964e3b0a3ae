//! What happened while nobody was watching.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    run::{
        State, Usd,
        words::{between, count, span},
    },
    store::RunDir,
};

const FILE: &str = "seen.json";

/// How things stood when a screen last left the run.
#[derive(Serialize, Deserialize)]
struct Seen {
    at: Timestamp,
    usd: Usd,
    sprints_done: u32,
}

pub fn remember(run: &RunDir, state: &State) {
    let seen =
        Seen { at: Timestamp::now(), usd: state.cost.usd, sprints_done: state.done_sprints().len() as u32 };
    // Without it the next visit only looks further back.
    let _ = serde_json::to_vec(&seen).map(|json| std::fs::write(run.path().join(FILE), json));
}

/// One sentence; `None` if no step has finished since.
pub fn since_you_left(run: &RunDir, state: &State, unit: &str) -> Option<String> {
    let stored =
        std::fs::read(run.path().join(FILE)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let opening = if stored.is_some() { "Since you left" } else { "Since the start" };
    let seen = stored.unwrap_or(Seen { at: state.created, usd: Usd::ZERO, sprints_done: 0 });
    let steps: Vec<_> =
        state.steps.iter().filter(|step| step.finished.is_some_and(|at| at > seen.at)).collect();
    steps.first()?;
    let graded = steps.iter().filter(|step| step.grading().is_some()).count();
    let failed = steps.iter().filter(|step| step.grading().is_some() && state.is_failure(step)).count();
    let done = (state.done_sprints().len() as u32).saturating_sub(seen.sprints_done) as usize;
    let parts = [
        Some(count(steps.len(), "handoff")),
        (graded > 0).then(|| format!("{} ({failed} failed)", count(graded, "grading"))),
        (done > 0).then(|| format!("{} done", count(done, unit))),
        state.cost.known().map(|usd| format!("{} spent", usd - seen.usd)),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    Some(format!("{opening} {} ago: {}.", span(between(seen.at, Timestamp::now())), parts.join(", ")))
}
