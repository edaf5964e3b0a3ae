//! What comes next, as a pure function of the state. The switches are all that tell the modes apart.

use std::collections::HashMap;

use jiff::Timestamp;

use super::progress::{stall, unrunnable_check};
use crate::run::{
    Answer, Ending, Evaluation, Event, GatePolicy, Outcome, Pause, PauseCause, Planning, State, Step, StepId,
    StepKind, Task, Verdict,
    words::{count, short},
};

#[derive(Debug)]
pub enum Next {
    /// For the state to change, or until this time.
    Wait(Option<Timestamp>),
    Record(Vec<Event>),
    Prepare,
    Work(StepId),
    Deliver(String),
}

pub fn next(state: &State, now: Timestamp) -> Next {
    if !state.is_active() {
        return Next::Wait(None);
    }
    if state.first_commit.is_none() {
        return Next::Prepare;
    }
    let Some(head) = state.head() else {
        let has_baseline = state.setup.check.is_some() && state.setup.project.base.is_some();
        return if has_baseline { start(state, StepKind::Check, 0, 0) } else { begin(state) };
    };
    if head.is_open() {
        return Next::Work(head.id);
    }
    if let Some(gate) = state.gate {
        return match state.gate_deadline() {
            Some(deadline) if deadline <= now => Next::Record(vec![unattended(state, gate.id, head)]),
            deadline => Next::Wait(deadline),
        };
    }
    match (state.gate_after(head), &head.answer) {
        (Some(kind), None) => {
            let gate = state.gates_opened + 1;
            // One record, so that nobody is called to a gate that does not wait.
            let answered = state.asks_nobody(kind, head).then(|| unattended(state, gate, head));
            Next::Record(
                [Event::GateOpened { gate, kind, step: head.id }].into_iter().chain(answered).collect(),
            )
        }
        _ => after(state, head),
    }
}

/// What a gate does when its policy answers for the operator.
fn unattended(state: &State, gate: u32, step: &Step) -> Event {
    match step.review() {
        Some(review) if !review.agree && state.setup.gates.contract == GatePolicy::Never => {
            let objections: Vec<_> =
                review.objections.iter().map(|objection| objection.text.as_str()).collect();
            let detail = format!(
                "The contract is not agreed after {}. Still open: {} \
                 Approve, edit or re-prompt it, or resume to let them talk on.",
                count(step.task.round as usize, "draft"),
                objections.join(" / "),
            );
            Event::Paused(Pause::new(PauseCause::Dispute, detail))
        }
        _ => {
            // Nobody has seen what a stale verdict would be under the criteria now in force.
            let stale = state.verdict(step).is_some_and(|verdict| verdict.stale);
            Event::GateClosed {
                gate,
                answer: if stale { Answer::Regrade } else { Answer::Approve },
                by_policy: true,
            }
        }
    }
}

fn after(state: &State, step: &Step) -> Next {
    let Task { kind, sprint, round } = step.task;
    let approved = step.answer == Some(Answer::Approve);
    match kind {
        StepKind::Plan if approved => advance(state),
        StepKind::Plan => start(state, kind, 0, round + 1),
        StepKind::Propose if step.answer.is_none() => start(state, StepKind::Review, sprint, round),
        StepKind::Propose | StepKind::Review if approved => build(state, sprint),
        StepKind::Propose | StepKind::Review => start(state, StepKind::Propose, sprint, round + 1),
        StepKind::Build | StepKind::Grade if !approved => start(state, kind, sprint, round),
        StepKind::Build if state.setup.check.is_some() => start(state, StepKind::Check, sprint, round),
        StepKind::Check if sprint == 0 => unrunnable_check(state, step).map_or_else(|| begin(state), pause),
        StepKind::Check if step.checked().is_some_and(|checked| checked.blamed) => {
            rework(state, step, "The project's check fails.")
        }
        StepKind::Build | StepKind::Check => after_build(state, step),
        StepKind::Grade | StepKind::Audit => match state.verdict(step) {
            Some(verdict) => after_verdict(state, step, &verdict),
            None => Next::Wait(None),
        },
    }
}

fn begin(state: &State) -> Next {
    if state.setup.switches.planner == Planning::Off {
        advance(state)
    } else {
        start(state, StepKind::Plan, 0, 1)
    }
}

fn after_build(state: &State, step: &Step) -> Next {
    let switches = &state.setup.switches;
    let unfinished = switches.planner == Planning::Checklist
        && step.features(switches).iter().any(|feature| !state.passing.contains(&feature.id));
    match switches.evaluator {
        Evaluation::AtEnd if next_sprint(state).is_some() => advance(state),
        Evaluation::Off | Evaluation::PerSprint if unfinished => advance(state),
        Evaluation::Off => deliver(state, &step.commit).unwrap_or_else(|| advance(state)),
        Evaluation::AtEnd | Evaluation::PerSprint => {
            start(state, StepKind::Grade, step.task.sprint, step.task.round)
        }
    }
}

fn after_verdict(state: &State, step: &Step, verdict: &Verdict) -> Next {
    if keeps_best(state) || !verdict.passed {
        return rework(state, step, &verdict.headline());
    }
    deliver(state, &step.commit).unwrap_or_else(|| advance(state))
}

/// Whether the rounds go on after a pass, and the best of them is the result.
fn keeps_best(state: &State) -> bool {
    state.setup.switches.all_rounds && next_sprint(state).is_none()
}

fn rework(state: &State, step: &Step, shortfall: &str) -> Next {
    let Task { sprint, round, .. } = step.task;
    if round < state.setup.limits.max_rounds {
        return build(state, sprint);
    }
    match state.chosen_round(sprint).filter(|_| keeps_best(state)) {
        Some(best) => deliver(state, &best.commit).unwrap_or_else(|| {
            let why = if state.picked.is_some() { "the operator's pick" } else { "the best" };
            let detail = format!(
                "Round {} of {round} is {why}, at {:.1}: {}",
                best.round,
                best.weighted,
                best.headline()
            );
            end(if best.passed { Outcome::Passed } else { Outcome::Failed }, detail)
        }),
        None => end(
            Outcome::Failed,
            format!("Sprint {sprint} did not pass in {}. {shortfall}", count(round as usize, "round")),
        ),
    }
}

/// Begins the next sprint, or ends the run.
fn advance(state: &State) -> Next {
    let switches = &state.setup.switches;
    let (sprints, commit) = (state.sprint_count() as usize, short(state.commit().unwrap_or_default()));
    match next_sprint(state) {
        Some(sprint) if switches.contract => start(state, StepKind::Propose, sprint, 1),
        Some(sprint) => build(state, sprint),
        None if switches.planner == Planning::Checklist && state.passing.len() < sprints => {
            let failing = sprints - state.passing.len();
            end(Outcome::Failed, format!("No tries are left for {failing} of {}.", count(sprints, "feature")))
        }
        None if switches.evaluator == Evaluation::Off => {
            end(Outcome::Finished, format!("Finished at {commit}, not graded."))
        }
        None if sprints > 1 && switches.evaluator == Evaluation::PerSprint => {
            end(Outcome::Passed, format!("Every sprint passed, ending at {commit}."))
        }
        None => end(Outcome::Passed, format!("The build passed at {commit}.")),
    }
}

/// With a checklist, the first failing feature that has tries left.
fn next_sprint(state: &State) -> Option<u32> {
    match state.planned().filter(|_| state.setup.switches.planner == Planning::Checklist) {
        Some(planned) => {
            let used = rounds_used(state);
            let has_tries =
                |number: &u32| used.get(number).is_none_or(|used| *used < state.setup.limits.max_rounds);
            let failing =
                (1..).zip(&planned.plan.features).filter(|(_, feature)| !state.passing.contains(&feature.id));
            failing.map(|(number, _)| number).find(has_tries)
        }
        None => Some(state.sprint() + 1).filter(|sprint| *sprint <= state.sprint_count()),
    }
}

fn rounds_used(state: &State) -> HashMap<u32, u32> {
    state
        .active_path()
        .filter(|step| step.kind() == StepKind::Build)
        .map(|step| (step.task.sprint, step.task.round))
        .collect()
}

fn build(state: &State, sprint: u32) -> Next {
    match stall(state, sprint) {
        Some(stalled) => pause(stalled),
        None => {
            start(state, StepKind::Build, sprint, rounds_used(state).get(&sprint).map_or(1, |used| used + 1))
        }
    }
}

fn start(state: &State, kind: StepKind, sprint: u32, round: u32) -> Next {
    Next::Record(vec![Event::StepStarted {
        step: state.steps.len() as StepId + 1,
        task: Task { kind, sprint, round },
    }])
}

fn deliver(state: &State, commit: &str) -> Option<Next> {
    state
        .delivery
        .as_ref()
        .is_none_or(|delivery| delivery.commit != commit)
        .then(|| Next::Deliver(commit.to_owned()))
}

fn pause(pause: Pause) -> Next {
    Next::Record(vec![Event::Paused(pause)])
}

fn end(outcome: Outcome, detail: String) -> Next {
    Next::Record(vec![Event::Ended(Ending { outcome, detail })])
}
