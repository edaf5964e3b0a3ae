//! What the stall rules and the project's check promise, checked as each step starts.

use crate::run::*;

pub const SITUATIONS: &[&str] = &["a pause for a return to failed files", "an accepted failure let through"];

/// Returns the situation that `event` shows, if it is one of the above.
pub fn check(state: &State, event: &Event) -> Option<&'static str> {
    match event {
        Event::StepStarted { lane, .. } if state.lane(*lane).is_some_and(|lane| lane.side().is_some()) => {
            None
        }
        Event::StepStarted { parents, task, .. } => {
            let parent = state.step(*parents.first()?)?;
            if task.kind == StepKind::Grade {
                check_no_third_grading(state, parent);
            }
            check_failures_are_accepted(state, parent, task)
        }
        Event::Paused { pause, .. } if pause.detail.contains("went back to the files") => Some(SITUATIONS[0]),
        _ => None,
    }
}

/// Files that failed twice in a row are not graded again unless the operator has had a say.
fn check_no_third_grading(state: &State, parent: &Step) {
    let tree = |step| state.lineage(step).find_map(Step::built).map(|built| built.tree.clone());
    let untouched = state.lineage(parent).take_while(|step| {
        step.id > state.lanes[parent.lane.index()].excused_through
            && step.criteria == state.criteria_version()
            && step.shares_sprint_with(parent)
            && step.terms() == parent.terms()
            && !state.has_merged_work(step)
            && !step.is_by_hand()
            && !step.was_repeated()
            && tree(step) == tree(parent)
    });
    // A grading counts only if its build does too.
    let untouched: Vec<_> = untouched.collect();
    let first_build = untouched.iter().rposition(|step| step.built().is_some()).unwrap_or(0);
    let failed =
        untouched[..first_build].iter().filter(|step| step.grading().is_some() && state.is_failure(step));
    assert!(failed.count() < 2, "the files of step {} are graded a third time", parent.id);
}

/// Work leaves a failing check only for a rework, or with the operator's consent.
fn check_failures_are_accepted(state: &State, parent: &Step, task: &Task) -> Option<&'static str> {
    let checked = parent.checked().filter(|checked| !checked.passed)?;
    let accepted = |name| state.setup.accepted_failures.names.contains(name);
    let is_accepted = !checked.unrunnable && checked.failures.iter().all(accepted);
    if parent.is_baseline() {
        assert!(
            is_accepted || state.lanes[parent.lane.index()].excused_through >= parent.id,
            "a failing check did not pause"
        );
        return None;
    }
    let is_rework = task.kind == StepKind::Build && task.sprint == parent.task.sprint;
    assert!(is_accepted || is_rework, "step {} was let through with a failure", parent.id);
    (!is_rework).then_some(SITUATIONS[1])
}
