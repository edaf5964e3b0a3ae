//! What each lane does next, as a pure function of the state.

use jiff::Timestamp;

use super::{
    Event, Job, Lane, LaneId, LaneStatus, Next, Pause, PauseCause, Purpose, Role, State, StepKind, Task,
    flow::Flow, job::started,
};

/// Each audit runs an app, and often a browser.
const AUDITS_AT_ONCE: usize = 3;

/// Every lane that may act, and what it is to do.
pub fn next(state: &State, now: Timestamp) -> Vec<(LaneId, Next)> {
    let lanes = state
        .request_lanes()
        .chain(state.side_lanes())
        .chain(state.pending_audits().take(AUDITS_AT_ONCE))
        .chain(state.pending_extras().filter(|lane| lane.question().is_some()));
    let lanes =
        lanes.filter(|lane| state.is_lane_active(lane)).map(|lane| (lane.id, next_in(state, lane, now)));
    let new = LaneId::next_in(&state.lanes);
    lanes.chain(start_sprint(state, new).map(|next| (new, next))).collect()
}

pub(super) fn next_in(state: &State, lane: &Lane, now: Timestamp) -> Next {
    match (state.head_of(lane), &lane.purpose) {
        _ if lane.status != LaneStatus::Busy => start_sprint(state, lane.id).unwrap_or_else(|| {
            state
                .ending_of_sprints()
                .map_or(Next::Wait(None), |ending| Next::Record(state.end_request(ending)))
        }),
        (Some(head), _) if head.is_open() && head.attempts > 1 => state.next_for_attempts(head),
        (Some(head), _) if head.is_open() => Next::Run(Job::Work(head.id)),
        (_, Purpose::Side(side)) => state.next_at_side(lane, *side),
        (head, Purpose::Main(request) | Purpose::Sprints(request)) => {
            Flow { state, lane, request: *request }.next(head, now)
        }
        (None, Purpose::Audit(_) | Purpose::Question(_)) => {
            let kind = if lane.audit().is_some() { StepKind::Grade } else { StepKind::Answer };
            Next::Record(vec![started(state, lane.id, Vec::new(), Task { kind, sprint: None, round: 0 })])
        }
        (Some(_), Purpose::Audit(_) | Purpose::Question(_)) => {
            Next::Record(vec![Event::LaneClosed { lane: lane.id, dropped: None }])
        }
    }
}

/// The events for a lane whose job cannot continue. Nobody waits at an audit, so those are given up, all at once
/// since they share an evaluator.
pub fn halt(state: &State, lane: LaneId, pause: Pause) -> Vec<Event> {
    let Some(lane) = state.lane(lane).filter(|lane| !state.is_over(lane)) else { return Vec::new() };
    if let Some(event) = state.fall_back(lane, &pause) {
        return vec![event];
    }
    let is_stuck = matches!(pause.cause, PauseCause::NoProgress | PauseCause::Handoff);
    let building = state.head_of(lane).filter(|head| head.is_open() && head.role() == Role::Generator);
    match &lane.purpose {
        Purpose::Audit(_) => close(state.pending_audits(), &pause.message()),
        Purpose::Question(_) => close([lane], &pause.message()),
        Purpose::Side(side) if pause.cause.concerns_one_sprint() && state.can_drop(lane, *side) => {
            vec![Event::LaneClosed { lane: lane.id, dropped: Some(pause.detail) }]
        }
        Purpose::Main(_) | Purpose::Sprints(_) | Purpose::Side(_) => {
            let stuck = building.filter(|_| is_stuck);
            let escalation =
                stuck.and_then(|head| state.escalation(head, head.task.sprint.as_ref()?, &pause.detail));
            vec![escalation.unwrap_or(Event::Paused { lane: lane.owner, pause })]
        }
    }
}

pub fn drop_extras(state: &State, reason: &str) -> Vec<Event> {
    close(state.pending_extras(), reason)
}

fn close<'a>(lanes: impl IntoIterator<Item = &'a Lane>, reason: &str) -> Vec<Event> {
    lanes
        .into_iter()
        .map(|lane| Event::LaneClosed { lane: lane.id, dropped: Some(reason.to_owned()) })
        .collect()
}

/// Begins the next sprint, if one may start and `lane` is the one to take it.
fn start_sprint(state: &State, lane: LaneId) -> Option<Next> {
    let (_, sprint, base) = state.sprint_to_start().filter(|(taker, ..)| *taker == lane)?;
    let kind = if state.setup.switches.contract { StepKind::Propose } else { StepKind::Build };
    let task = Task { kind, sprint: Some(sprint.id.clone()), round: 1 };
    let purpose = Purpose::Sprints(state.request().id);
    let opened = state.lane(lane).is_none().then_some(Event::LaneOpened { lane, purpose });
    Some(Next::Record(opened.into_iter().chain([started(state, lane, vec![base.id], task)]).collect()))
}
