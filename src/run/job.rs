//! What a lane can be told to do, and the event that starts a step.

use jiff::Timestamp;

use super::{Event, LaneId, RequestId, Role, State, Step, StepId, StepKind, Task};

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// For the state to change, or until this time.
    Wait(Option<Timestamp>),
    /// The ids in these hold only until another event is recorded, so ask again after that.
    Record(Vec<Event>),
    Run(Job),
}

/// Work that takes time. A lane has one at most, which ends by recording what it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Job {
    Prepare,
    Work(StepId),
    Deliver { request: RequestId, commit: String },
}

pub(super) fn started(state: &State, lane: LaneId, parents: Vec<StepId>, task: Task) -> Event {
    let step = StepId::next_in(&state.steps);
    let continued = parents.first().and_then(|parent| conversation(state, lane, state.step(*parent)?, &task));
    let conversation = continued.unwrap_or_else(|| format!("{}-{step}", task.kind));
    Event::StepStarted { step, lane, parents, task, conversation }
}

/// A lane's generator keeps one conversation, as do a plan's drafts and a sprint's reviews. Every grading is fresh,
/// and so is a step whose agent has changed.
fn conversation(state: &State, lane: LaneId, parent: &Step, task: &Task) -> Option<String> {
    let continues = |earlier: &&Step| match task.kind {
        StepKind::Plan | StepKind::Review => {
            earlier.kind() == task.kind && earlier.task.sprint == task.sprint && state.is_current(earlier)
        }
        StepKind::Propose | StepKind::Build => {
            earlier.lane == lane && earlier.role() == Role::Generator && state.generator_keeps_context()
        }
        StepKind::Merge
        | StepKind::Check
        | StepKind::Replay
        | StepKind::Grade
        | StepKind::Compare
        | StepKind::Sync
        | StepKind::Answer => false,
    };
    let last = state.lineage(parent).find(continues)?;
    last.agent.works_like(state.agent_for(lane, Some(parent), task)).then(|| last.conversation.clone())
}

impl State {
    pub fn generator_keeps_context(&self) -> bool {
        !self.setup.switches.has_checklist()
    }
}
