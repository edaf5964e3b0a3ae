//! Notices a loop that spends without getting anywhere.

use super::{Lane, Pause, PauseCause, SprintId, State, Step, Verdict, words::clip};

/// A score that moves by less than this has stayed where it was.
const NOTICEABLE: f64 = 0.5;

/// Why another build of `sprint` should wait for the operator.
pub fn stall(state: &State, lane: &Lane, sprint: &SprintId) -> Option<Pause> {
    let head = state.head_of(lane)?;
    let sign = if changed_nothing_twice(state, lane, head) {
        "Two reworks in a row changed no file."
    } else if scores_are_flat(state, lane, sprint) {
        "The scores have not moved for three rounds."
    } else {
        return None;
    };
    let hint = "Steer the generator, change the criteria or rewind, then resume.";
    Some(Pause::new(PauseCause::NoProgress, format!("{sign}\nhint: {hint}")))
}

/// Such a check would let every build through or none, so the operator is told before anything is spent.
pub fn unrunnable_check(lane: &Lane, baseline: &Step) -> Option<Pause> {
    let checked =
        baseline.checked().filter(|checked| checked.unrunnable && baseline.id > lane.excused_through)?;
    let message = format!(
        "The check cannot be run in a fresh checkout: {}.\n\
         hint: Start again with a command that installs what it needs, or resume to have the generator make this one pass.",
        clip(checked.log.trim().lines().next_back().unwrap_or_default(), 200)
    );
    Some(Pause::new(PauseCause::Check, message))
}

fn changed_nothing_twice(state: &State, lane: &Lane, head: &Step) -> bool {
    let checklist = state.setup.switches.has_checklist();
    let recent = state.lineage(head).take_while(|step| step.id > lane.excused_through);
    let builds = recent.take_while(|step| checklist || step.shares_sprint_with(head));
    let builds = builds.filter_map(|step| Some((step.task.round, step.built()?)));
    let idle = builds.take(2).filter(|(round, built)| !built.changed && (*round > 1 || checklist)).count();
    idle == 2 && !state.verdict(head).is_some_and(|verdict| verdict.passed)
}

/// A design run is exempt: its scores are known to rise unevenly, and it is meant to use every round.
fn scores_are_flat(state: &State, lane: &Lane, sprint: &SprintId) -> bool {
    let rounds = state.rounds(sprint);
    let [.., first, second, third] = rounds.as_slice() else { return false };
    let no_better = |later: &Verdict| {
        let mut marks = first.scores.iter().zip(&later.scores).filter_map(|(a, b)| a.score().zip(b.score()));
        later.failed_items() >= first.failed_items()
            && marks.all(|(a, b)| (a.get() - b.get()).abs() < NOTICEABLE)
    };
    !state.setup.switches.all_rounds
        && first.step > lane.excused_through
        && no_better(second)
        && no_better(third)
}
