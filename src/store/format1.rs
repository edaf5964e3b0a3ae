//! Converts the records of format 1, whose events acted on "the current step" of a run's only line of work.

use std::sync::Arc;

use color_eyre::eyre::{OptionExt, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::run::{
    Assessment, Audit, Contract, Criteria, Delivery, Ending, Event, FindingId, LaneId, Output, Pause,
    Planned, Purpose, Record, RequestId, Role, Ruling, Setup, SprintId, State, StepId, StepKind, Task,
    drop_extras,
};

const REQUEST: RequestId = RequestId(1);
const MAIN: LaneId = LaneId(1);

/// The events whose form has changed. The others are read as they are.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldEvent {
    Created { setup: Box<OldSetup>, criteria: Criteria },
    StepStarted { step: StepId, task: OldTask },
    StepFinished { step: StepId, commit: String, output: Output },
    Overridden { ruling: Ruling },
    PlanEdited { planned: Arc<Planned> },
    ContractEdited { contract: Arc<Contract> },
    Steered { text: String, interrupt: bool },
    SteeringDelivered { step: StepId, through: usize },
    Rewound { to: StepId },
    Picked { step: StepId },
    AuditsRequested { audits: Vec<Arc<Audit>> },
    AuditsDropped { reason: String },
    Delivered(Delivery),
    Paused(Pause),
    Resumed,
    Ended(Ending),
}

const UNCHANGED: &[&str] = &[
    "engine_started",
    "prepared",
    "cue_heard",
    "handoff_rejected",
    "context_filled",
    "context_cut",
    "browser_used",
    "screenshot_kept",
    "held",
    "spent",
    "gate_opened",
    "gate_closed",
    "criteria_changed",
    "criteria_fault",
    "lesson_deleted",
    "budget_set",
    "max_rounds_set",
    "gates_set",
    "project_moved",
];

#[derive(Deserialize)]
struct OldSetup {
    prompt: String,
    #[serde(flatten)]
    setup: Setup,
}

#[derive(Deserialize)]
struct OldTask {
    kind: OldKind,
    /// A place in the plan, from 1.
    sprint: usize,
    round: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum OldKind {
    Audit,
    #[serde(untagged)]
    Other(StepKind),
}

/// Folds what it has converted, since that is how "current" was known.
#[derive(Debug, Default)]
pub struct Converter {
    state: Option<State>,
}

impl Converter {
    /// One record for one, so that record numbers and the ids of holds stay as they were.
    pub fn convert(&mut self, at: Timestamp, old: Vec<Value>) -> Result<Record> {
        let mut events = Vec::new();
        for event in old {
            let name = event.as_str().or_else(|| Some(event.as_object()?.keys().next()?.as_str()));
            let converted = match name.is_some_and(|name| UNCHANGED.contains(&name)) {
                true => vec![Event::deserialize(event)?],
                false => self.convert_event(OldEvent::deserialize(event)?)?,
            };
            let record = Record { at, events: converted };
            match &mut self.state {
                Some(state) => state.apply(&record),
                None => self.state = State::begin(&record),
            }
            events.extend(record.events);
        }
        Ok(Record { at, events })
    }

    fn convert_event(&self, event: OldEvent) -> Result<Vec<Event>> {
        let state = || self.state.as_ref().ok_or_eyre("it does not begin a run");
        let open_gate =
            || state()?.gate_of(MAIN).map(|gate| gate.id).ok_or_eyre("it acts on a gate, and none is open");
        Ok(vec![match event {
            OldEvent::Created { setup, criteria } => {
                return Ok(Event::creation(setup.setup, criteria, setup.prompt));
            }
            OldEvent::StepStarted { step, task } => step_started(state()?, step, &task)?,
            OldEvent::StepFinished { step, commit, mut output } => {
                match &mut output {
                    Output::Plan(planned) => number_sprints(planned),
                    Output::Grading(grading) => {
                        count_silence_as_fixed(state()?, &mut Arc::make_mut(grading).assessment)
                    }
                    _ => {}
                }
                let audit = state()?.step(step).filter(|step| step.audit.is_some());
                let closed = audit.map(|step| Event::LaneClosed { lane: step.lane, dropped: None });
                return Ok([Event::StepFinished { step, commit, output }]
                    .into_iter()
                    .chain(closed)
                    .collect());
            }
            OldEvent::Overridden { ruling } => Event::Overridden { gate: open_gate()?, ruling },
            OldEvent::PlanEdited { mut planned } => {
                number_sprints(&mut planned);
                Event::PlanEdited { gate: open_gate()?, planned }
            }
            OldEvent::ContractEdited { contract } => Event::ContractEdited { gate: open_gate()?, contract },
            OldEvent::Steered { text, interrupt } => {
                Event::Steered { to: state()?.usual_addressee(state()?.front_lane()), text, interrupt }
            }
            OldEvent::SteeringDelivered { step, through } => {
                let queued =
                    state()?.steering.iter().take(through).filter(|said| said.delivered_in().is_none());
                Event::SteeringDelivered { step, messages: queued.map(|said| said.id).collect() }
            }
            OldEvent::Rewound { to } => Event::Rewound { lane: MAIN, to },
            OldEvent::Picked { step } => Event::Picked { request: REQUEST, step },
            OldEvent::AuditsRequested { audits } => {
                let lanes = (LaneId::next_in(&state()?.lanes).0..).map(LaneId);
                let open = |(lane, audit)| Event::LaneOpened { lane, purpose: Purpose::Audit(audit) };
                return Ok(lanes.zip(audits).map(open).collect());
            }
            OldEvent::AuditsDropped { reason } => return Ok(drop_extras(state()?, &reason)),
            OldEvent::Delivered(delivery) => Event::Delivered { request: REQUEST, delivery },
            OldEvent::Paused(pause) => Event::Paused { lane: MAIN, pause },
            OldEvent::Resumed => Event::Resumed { lane: MAIN },
            OldEvent::Ended(ending) => Event::Ended { request: REQUEST, ending },
        }])
    }
}

/// A sprint was its place in the plan, so ids by place keep every stored verdict as it was.
fn number_sprints(planned: &mut Arc<Planned>) {
    for (number, sprint) in (1..).zip(&mut Arc::make_mut(planned).plan.sprints) {
        sprint.id = SprintId::numbered(number);
    }
}

/// A finding within the contract was fixed as soon as a grading left it out.
fn count_silence_as_fixed(state: &State, assessment: &mut Assessment) {
    // A regrade drops the grading before it from the ledger, and with it what that one had fixed.
    let within_contract = state.findings().into_iter().filter(|entry| !entry.finding.beyond_contract);
    let is_left_out =
        |id: &FindingId| assessment.findings.iter().all(|finding| finding.id.as_ref() != Some(id));
    let fixed: Vec<_> = within_contract.map(|entry| entry.id).filter(is_left_out).collect();
    assessment.fixed.extend(fixed);
}

/// Conversations keep the names of their folders.
fn step_started(state: &State, step: StepId, old: &OldTask) -> Result<Event> {
    let (lane, kind, conversation) = match old.kind {
        OldKind::Audit => {
            let waiting = state.pending_audits().find(|lane| lane.head().is_none());
            (
                waiting.ok_or_eyre("it starts an audit that nobody asked for")?,
                StepKind::Grade,
                format!("audit{step}"),
            )
        }
        OldKind::Other(kind) => {
            let conversation = match kind {
                StepKind::Plan => "planner".to_owned(),
                StepKind::Review => format!("review{}", old.sprint),
                _ if kind.role() == Role::Generator && state.generator_keeps_context() => {
                    "generator".to_owned()
                }
                _ => format!("{kind}{step}"),
            };
            (state.front_lane(), kind, conversation)
        }
    };
    let sprint = old.sprint.checked_sub(1).and_then(|place| state.terms().sprints.get(place));
    let task = Task { kind, sprint: sprint.map(|sprint| sprint.id.clone()), round: old.round };
    let parents = lane.head().into_iter().collect();
    Ok(Event::StepStarted { step, lane: lane.id, parents, task, conversation })
}
