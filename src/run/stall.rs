//! Notices a loop that spends without getting anywhere.

use std::collections::HashSet;

use super::{Lane, Pause, PauseCause, SprintId, State, Step, Verdict};

/// A score that moves by less than this has stayed where it was.
const NOTICEABLE: f64 = 0.5;
/// When this many features in a row pass nothing, the cause is likely one that they share.
const FAILED_FEATURES: usize = 3;

/// Why another build of `sprint` should wait for the operator.
pub fn stall(state: &State, lane: &Lane, sprint: &SprintId) -> Option<Pause> {
    let head = state.head_of(lane)?;
    let last_build = state.lineage(head).find(|step| step.built().is_some());
    let failed_build =
        last_build.filter(|build| build.task.sprint.as_ref() == Some(sprint) && !has_passed(state, build));
    if let Some(round) = failed_build.and_then(|build| failed_with_same_files(state, lane, build)) {
        Some(pause(&format!("The last build has the same files as round {round}, and both failed.")))
    } else if features_pass_nothing(state, lane, head, sprint) {
        Some(pause(&format!("{FAILED_FEATURES} features in a row were tried, and none passes.")))
    } else {
        scores_are_flat(state, lane, sprint).then(|| pause("The scores have not moved for three rounds."))
    }
}

/// Why `build` should wait before it is checked and graded: it undid a rework. One that changed no file
/// goes ahead once, since its handoff may be the answer, and `stall` stops it if it fails again.
pub fn undone_rework(state: &State, lane: &Lane, build: &Step) -> Option<Pause> {
    let round = failed_with_same_files(state, lane, build).filter(|round| round + 1 < build.task.round)?;
    Some(pause(&format!("The build went back to the files of round {round}, which already failed.")))
}

fn pause(sign: &str) -> Pause {
    let hint = "Steer the generator, change the criteria or rewind, then resume.";
    Pause::new(PauseCause::NoProgress, format!("{sign}\nhint: {hint}"))
}

/// The latest earlier round that failed with the files of `build`, under the same terms and criteria.
fn failed_with_same_files(state: &State, lane: &Lane, build: &Step) -> Option<u32> {
    let tree = build.built()?.tree.as_ref().filter(|_| build.id > lane.excused_through)?;
    let comparable = state.lineage(build).take_while(|step| {
        step.shares_sprint_with(build) && step.criteria == build.criteria && step.terms() == build.terms()
    });
    let mut earlier = comparable.filter(|step| step.task.round < build.task.round && !step.was_repeated());
    let same = earlier.find(|step| step.built().is_some_and(|built| built.tree.as_ref() == Some(tree)))?;
    (!has_passed(state, same)).then_some(same.task.round)
}

/// Only a design run builds again after a pass, and it is free to go back to that round.
pub(super) fn has_passed(state: &State, build: &Step) -> bool {
    let rounds = build.task.sprint.iter().flat_map(|sprint| state.rounds(sprint));
    rounds.filter(|verdict| verdict.round == build.task.round).any(|verdict| verdict.passed)
}

/// Asked only between features, so each of them has had all its tries.
fn features_pass_nothing(state: &State, lane: &Lane, head: &Step, next: &SprintId) -> bool {
    let ticks = |step: &Step| step.built().is_some_and(|built| built.flips.iter().any(|(_, passes)| *passes));
    let recent = state.lineage(head).take_while(|step| step.id > lane.excused_through && !ticks(step));
    let tried: HashSet<_> = recent.filter_map(|step| step.built().and(step.task.sprint.as_ref())).collect();
    let given_up = tried.iter().filter(|feature| **feature != next && !state.is_ticked_off(feature));
    given_up.count() >= FAILED_FEATURES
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
        && ![first, second, third].iter().any(|verdict| verdict.passed)
        && first.step > lane.excused_through
        && no_better(second)
        && no_better(third)
}
