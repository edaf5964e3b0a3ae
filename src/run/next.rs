//! What each lane does next, as a pure function of the state.

use jiff::Timestamp;

use super::{
    Event, Job, Lane, LaneId, LaneStatus, Next, Pause, Purpose, State, StepKind, Task, flow::Flow,
    job::started,
};

/// Each audit runs an app, and often a browser.
const AUDITS_AT_ONCE: usize = 3;

/// Every lane that may act, and what it is to do.
pub fn next(state: &State, now: Timestamp) -> Vec<(LaneId, Next)> {
    let lanes = state.request_lanes().chain(state.pending_audits().take(AUDITS_AT_ONCE));
    let lanes =
        lanes.filter(|lane| state.is_lane_active(lane)).map(|lane| (lane.id, next_in(state, lane, now)));
    let new = LaneId::next_in(&state.lanes);
    lanes.chain(start_sprint(state, new).map(|next| (new, next))).collect()
}

pub(super) fn next_in(state: &State, lane: &Lane, now: Timestamp) -> Next {
    match (state.head_of(lane), &lane.purpose) {
        _ if lane.status != LaneStatus::Busy => start_sprint(state, lane.id).unwrap_or_else(|| {
            let ended = |ending| Next::Record(vec![Event::Ended { request: state.request().id, ending }]);
            state.ending_of_sprints().map_or(Next::Wait(None), ended)
        }),
        (Some(head), _) if head.is_open() => Next::Run(Job::Work(head.id)),
        (head, Purpose::Main(request) | Purpose::Sprints(request)) => {
            Flow { state, lane, request: *request }.next(head, now)
        }
        (None, Purpose::Audit(_)) => Next::Record(vec![started(
            state,
            lane.id,
            Vec::new(),
            Task { kind: StepKind::Grade, sprint: None, round: 0 },
        )]),
        (Some(_), Purpose::Audit(_)) => {
            Next::Record(vec![Event::LaneClosed { lane: lane.id, dropped: None }])
        }
    }
}

/// The events for a lane whose job cannot continue without a person. Nobody waits at an audit, so those
/// are given up, all at once since they share an evaluator.
pub fn halt(state: &State, lane: LaneId, pause: Pause) -> Vec<Event> {
    match state.lane(lane).filter(|lane| !state.is_over(lane)).map(|lane| &lane.purpose) {
        Some(Purpose::Main(_) | Purpose::Sprints(_)) => vec![Event::Paused { lane, pause }],
        Some(Purpose::Audit(_)) => drop_audits(state, &pause.message()),
        None => Vec::new(),
    }
}

pub fn drop_audits(state: &State, reason: &str) -> Vec<Event> {
    let close = |lane: &Lane| Event::LaneClosed { lane: lane.id, dropped: Some(reason.to_owned()) };
    state.pending_audits().map(close).collect()
}

/// Begins the next sprint from the main line, if one may start and `lane` is the one to take it.
fn start_sprint(state: &State, lane: LaneId) -> Option<Next> {
    let (_, sprint) = state.sprint_to_start().filter(|(taker, _)| *taker == lane)?;
    let kind = if state.setup.switches.contract { StepKind::Propose } else { StepKind::Build };
    let task = Task { kind, sprint: Some(sprint.id.clone()), round: 1 };
    let purpose = Purpose::Sprints(state.request().id);
    let opened = state.lane(lane).is_none().then_some(Event::LaneOpened { lane, purpose });
    let parents = Vec::from_iter(state.request().main_line);
    Some(Next::Record(opened.into_iter().chain([started(state, lane, parents, task)]).collect()))
}
