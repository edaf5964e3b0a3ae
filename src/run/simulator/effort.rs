//! What attempts, comparisons and escalation promise.

use crate::run::*;

pub const SITUATIONS: &[&str] = &[
    "an attempt chosen by comparison",
    "an attempt weeded out",
    "an attempt given up",
    "rounds compared",
    "a build by the stronger model",
];

/// Returns the situation that `event` shows, if it is one of the above.
pub fn check(state: &State, event: &Event) -> Option<&'static str> {
    let place = match event {
        Event::StepFinished { step, commit, output: Output::Build(built) } if !built.by_hand => {
            let step = &state.steps[step.index()];
            match built.attempt {
                Some(chosen) => check_choice(state, step, &state.steps[chosen.index()], commit),
                None => check_agent(state, step),
            }
        }
        Event::StepFinished { step, output: Output::Choice(_), .. } => {
            let [a, b] = state.compared_in(&state.steps[step.index()]).unwrap();
            assert_ne!(a.commit, b.commit, "a commit was compared with itself");
            a.grading().map(|_| 3)
        }
        Event::LaneClosed { lane, dropped: Some(_) } => state.lane(*lane)?.side().map(|_| 2),
        _ => None,
    };
    place.map(|place| SITUATIONS[place])
}

/// The build takes an attempt's own commit: never one that lost a comparison, or failed a check that another passed.
fn check_choice(state: &State, build: &Step, chosen: &Step, commit: &str) -> Option<usize> {
    assert_eq!((chosen.side.map(|side| side.of), &*chosen.commit), (Some(build.id), commit));
    let beside: Vec<_> =
        state.steps.iter().filter(|step| step.side.is_some_and(|side| side.of == build.id)).collect();
    assert!(beside.iter().all(|step| !step.is_open()), "a build was chosen before its rivals had ended");
    let fails = |attempt: &Step| {
        beside.iter().filter(|step| step.lane == attempt.lane).any(|step| {
            step.checked().is_some_and(|it| it.blamed)
                || step.replayed().is_some_and(|it| !it.sent_back.is_empty())
        })
    };
    let mut builds = beside.iter().filter(|step| step.built().is_some());
    assert!(!fails(chosen) || builds.clone().all(|other| fails(other)), "a failing attempt beat a sound one");
    let mut choices =
        beside.iter().filter_map(|step| Some((state.compared_in(step)?, step.choice()?.winner)));
    let has_lost = |(pair, winner): ([&Step; 2], StepId)| {
        winner != chosen.id && pair.iter().any(|it| it.id == chosen.id)
    };
    assert!(!choices.clone().any(has_lost), "an attempt that lost was chosen");
    choices.next().map(|_| 0).or(builds.any(|other| fails(other)).then_some(1))
}

/// The stronger model builds only a sprint that was handed to it.
fn check_agent(state: &State, build: &Step) -> Option<usize> {
    assert!(build.attempts == 1, "an agent did a build that has attempts");
    let was_handed =
        state.lineage(build).any(|step| step.escalated.is_some() && step.escalated == build.task.sprint);
    let is_stronger = build.agent.agent == "stronger";
    assert!(was_handed || !is_stronger, "step {} went to the stronger model unasked", build.id);
    is_stronger.then_some(4)
}
