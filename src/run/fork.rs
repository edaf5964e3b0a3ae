//! The history that a fork starts with.

use super::{Event, Record, Setup, State, StepId, drop_extras};

/// The records of a run that has the steps of `source` up to `at`, and stands at that step's gate.
/// `None` if `source` begins no run.
pub fn forked_history(
    source: impl IntoIterator<Item = Record>,
    setup: &Setup,
    at: StepId,
) -> Option<Vec<Record>> {
    let (mut history, mut own_lane, mut has_finished) = (Vec::new(), None, false);
    for Record { mut events, .. } in source {
        // Other lanes may start steps before `at` has finished.
        let moves_on = |event: &Event| match event {
            Event::StepStarted { lane, .. } | Event::LaneFreed { lane } => own_lane == Some(*lane),
            Event::Requested { .. } | Event::Skipped { .. } => has_finished,
            _ => false,
        };
        if events.iter().any(moves_on) {
            break;
        }
        own_lane = own_lane.or(events.iter().find_map(|event| match event {
            Event::StepStarted { step, lane, .. } => (*step == at).then_some(*lane),
            _ => None,
        }));
        has_finished |=
            events.iter().any(|event| matches!(event, Event::StepFinished { step, .. } if *step == at));
        events.retain(is_inherited);
        if let Some(Event::Created { setup: own, .. }) = events.first_mut() {
            **own = setup.clone();
        }
        history.extend((!events.is_empty()).then(|| Record { at: Default::default(), events }));
    }
    let mut state = State::begin(history.first()?)?;
    history[1..].iter().for_each(|record| state.apply(record));
    let mut events = drop_extras(&state, "It belongs to the run that this one was forked from.");
    events.push(Event::Rewound { lane: own_lane?, to: at });
    history.push(Record { at: Default::default(), events });
    Some(history)
}

/// The work and the rulings on it carry over; the money, the settings and the source's outcome do not.
fn is_inherited(event: &Event) -> bool {
    match event {
        Event::Created { .. }
        | Event::Prepared { .. }
        | Event::PaceEstimated { .. }
        | Event::Escalated { .. }
        | Event::Requested { .. }
        | Event::Skipped { .. }
        | Event::LaneOpened { .. }
        | Event::MainLineMoved { .. }
        | Event::LaneFreed { .. }
        | Event::LaneClosed { .. }
        | Event::Rewound { .. }
        | Event::StepStarted { .. }
        | Event::ScreenshotKept { .. }
        | Event::StepFinished { .. }
        | Event::GateOpened { .. }
        | Event::GateClosed { .. }
        | Event::Overridden { .. }
        | Event::PlanEdited { .. }
        | Event::ContractEdited { .. }
        | Event::CriteriaChanged { .. }
        | Event::LessonDeleted { .. } => true,
        Event::EngineStarted
        | Event::Picked { .. }
        | Event::Queued { .. }
        | Event::ShellSet { .. }
        | Event::CastSet { .. }
        | Event::FellBack { .. }
        | Event::Delivered { .. }
        | Event::SprintFailed { .. }
        | Event::Ended { .. }
        | Event::Paused { .. }
        | Event::Resumed { .. }
        | Event::CueHeard { .. }
        | Event::HandoffRejected { .. }
        | Event::ContextFilled { .. }
        | Event::ContextCut { .. }
        | Event::BrowserUsed { .. }
        | Event::Held(_)
        | Event::Spent { .. }
        | Event::CriteriaFault { .. }
        | Event::HostRefused { .. }
        | Event::HostsAllowed { .. }
        | Event::Steered { .. }
        | Event::SteeringDelivered { .. }
        | Event::BudgetSet { .. }
        | Event::FailuresAccepted { .. }
        | Event::MaxRoundsSet { .. }
        | Event::GatesSet { .. }
        | Event::ProjectMoved { .. } => false,
    }
}
