//! What the stall rules promise, checked as each step starts.

use crate::run::*;

pub const SITUATIONS: &[&str] = &["a pause for a return to failed files"];

/// Returns the situation that `event` shows, if it is one of the above.
pub fn check(state: &State, event: &Event) -> Option<&'static str> {
    match event {
        Event::StepStarted { parents, task, .. } if task.kind == StepKind::Grade => {
            check_no_third_grading(state, state.step(*parents.first()?)?);
            None
        }
        Event::Paused { pause, .. } if pause.detail.contains("went back to the files") => Some(SITUATIONS[0]),
        _ => None,
    }
}

/// Files that failed twice in a row are not graded again unless the operator has had a say.
fn check_no_third_grading(state: &State, parent: &Step) {
    let tree = |step| state.lineage(step).find_map(Step::built).map(|built| built.tree.clone());
    let untouched = state.lineage(parent).take_while(|step| {
        step.id > state.main_lane().excused_through
            && step.criteria == state.criteria_version()
            && step.shares_sprint_with(parent)
            && step.terms() == parent.terms()
            && !step.was_repeated()
            && tree(step) == tree(parent)
    });
    // A grading counts only if its build does too.
    let untouched: Vec<_> = untouched.collect();
    let first_build = untouched.iter().rposition(|step| step.built().is_some()).unwrap_or(0);
    let failed = untouched[..first_build].iter().filter(|step| state.is_failure(step));
    assert!(failed.count() < 2, "the files of step {} are graded a third time", parent.id);
}
