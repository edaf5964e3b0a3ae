//! Notices a loop that spends without getting anywhere.

use crate::run::{Pause, PauseCause, Planning, State, Step, Verdict, words::clip};

/// A score that moves by less than this has stayed where it was.
const NOTICEABLE: f64 = 0.5;

/// Why another build of `sprint` should wait for the operator.
pub fn stall(state: &State, sprint: u32) -> Option<Pause> {
    let sign = if changed_nothing_twice(state) {
        "Two reworks in a row changed no file."
    } else if scores_are_flat(state, sprint) {
        "The scores have not moved for three rounds."
    } else {
        return None;
    };
    Some(Pause::new(
        PauseCause::NoProgress,
        format!("{sign} Steer the generator, change the criteria or rewind, then resume."),
    ))
}

/// Such a check would let every build through or none, so the operator hears of it before anything is spent.
pub fn unrunnable_check(state: &State, baseline: &Step) -> Option<Pause> {
    let checked =
        baseline.checked().filter(|checked| checked.unrunnable && baseline.id > state.excused_through)?;
    let detail = format!(
        "The check cannot be run in a fresh checkout: {}. Start again with a command that installs what it needs, \
         or resume to have the generator make this one pass.",
        clip(checked.log.trim().lines().next_back().unwrap_or_default(), 200)
    );
    Some(Pause::new(PauseCause::Check, detail))
}

fn changed_nothing_twice(state: &State) -> bool {
    let checklist = state.setup.switches.planner == Planning::Checklist;
    let recent = state.active_path().rev().take_while(|step| step.id > state.excused_through);
    let builds = recent.take_while(|step| checklist || step.task.sprint == state.sprint());
    let builds = builds.filter_map(|step| Some((step.task.round, step.built()?)));
    let idle = builds.take(2).filter(|(round, built)| !built.changed && (*round > 1 || checklist)).count();
    let last_passed =
        || state.head().and_then(|step| state.verdict(step)).is_some_and(|verdict| verdict.passed);
    idle == 2 && !last_passed()
}

/// A design run is exempt: its scores are known to rise unevenly, and it is meant to use every round.
fn scores_are_flat(state: &State, sprint: u32) -> bool {
    let rounds = state.rounds(sprint);
    let [.., first, second, third] = rounds.as_slice() else { return false };
    let no_better = |later: &Verdict| {
        let mut marks = first.scores.iter().zip(&later.scores).filter_map(|(a, b)| a.score().zip(b.score()));
        later.failed_items() >= first.failed_items()
            && marks.all(|(a, b)| (a.get() - b.get()).abs() < NOTICEABLE)
    };
    !state.setup.switches.all_rounds
        && first.step > state.excused_through
        && no_better(second)
        && no_better(third)
}
