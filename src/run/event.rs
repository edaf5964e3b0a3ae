//! Everything that can happen in a run. The journal stores these.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Addressee, Answer, Budget, ContextPolicy, Contract, Criteria, Delivery, Ending, GateId, GateKind,
    GatePolicies, Hold, Host, LaneId, LessonId, Output, Pace, Pause, Planned, Project, Purpose, RequestId,
    Role, RoleConfig, Ruling, Setup, Spend, SprintId, SteeringId, StepId, Task,
};

/// Events that happened together: all are stored, or none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    pub events: Vec<Event>,
}

/// Each names the request, lane, step or gate that it acts on. None means "the current one".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Created {
        setup: Box<Setup>,
        criteria: Criteria,
    },
    EngineStarted,
    /// The private clone exists, at this commit.
    Prepared {
        commit: String,
    },

    /// What a sprint is expected to take, until this run has finished one.
    PaceEstimated {
        pace: Pace,
    },
    /// Opens the request's main lane too, and takes in the queued prompts.
    Requested {
        request: RequestId,
        lane: LaneId,
        prompt: String,
        /// The step whose result it continues from.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<StepId>,
        #[serde(default)]
        syncs: bool,
    },
    /// The prompts that wait for the request under way to end.
    Queued {
        prompts: Vec<String>,
    },
    Skipped {
        request: RequestId,
        sprint: SprintId,
    },
    Picked {
        request: RequestId,
        step: StepId,
    },
    /// The work of `step` is proven, and has all of the main line in it.
    MainLineMoved {
        request: RequestId,
        step: StepId,
    },
    Delivered {
        request: RequestId,
        delivery: Delivery,
    },
    Ended {
        request: RequestId,
        ending: Ending,
    },

    LaneOpened {
        lane: LaneId,
        purpose: Purpose,
    },
    LaneFreed {
        lane: LaneId,
    },
    SprintFailed {
        lane: LaneId,
        detail: String,
    },
    LaneClosed {
        lane: LaneId,
        /// Why, if its work was not done.
        dropped: Option<String>,
    },
    Paused {
        lane: LaneId,
        pause: Pause,
    },
    /// Also takes back the ending of the lane's request.
    Resumed {
        lane: LaneId,
    },
    Rewound {
        lane: LaneId,
        to: StepId,
    },

    StepStarted {
        step: StepId,
        lane: LaneId,
        /// The steps whose work it continues. It starts from the commit and terms of the first; a merge's second is
        /// the end of the main line.
        parents: Vec<StepId>,
        task: Task,
        /// Steps that give the same name here are done in one conversation.
        conversation: String,
    },
    /// From `step` on, the stronger model builds `sprint`. If that step is open, it takes it over.
    Escalated {
        step: StepId,
        sprint: SprintId,
        reason: String,
    },
    /// The step's agent met a refusal or an outage, and its fallback takes the step over.
    FellBack {
        step: StepId,
        agent: RoleConfig,
        reason: String,
    },
    /// The agent has stored the step's current cue, so a resume need not repeat it.
    CueHeard {
        step: StepId,
    },
    HandoffRejected {
        step: StepId,
        error: String,
    },
    /// The context reached its limit, and the agent is asked for `handoff.md`.
    ContextFilled {
        step: StepId,
    },
    ContextCut {
        step: StepId,
        policy: ContextPolicy,
        tokens: u64,
        notes: Option<String>,
    },
    BrowserUsed {
        step: StepId,
    },
    ScreenshotKept {
        step: StepId,
        name: String,
    },
    StepFinished {
        step: StepId,
        commit: String,
        output: Output,
    },

    Held(Hold),
    /// A request that cost nothing releases its hold with no spend.
    Spent {
        step: StepId,
        hold: Option<u64>,
        spend: Option<Spend>,
    },

    GateOpened {
        gate: GateId,
        kind: GateKind,
        step: StepId,
    },
    GateClosed {
        gate: GateId,
        answer: Answer,
        by_policy: bool,
    },
    Overridden {
        gate: GateId,
        ruling: Ruling,
    },
    PlanEdited {
        gate: GateId,
        planned: Arc<Planned>,
    },
    ContractEdited {
        gate: GateId,
        contract: Arc<Contract>,
    },

    ShellSet {
        step: StepId,
        open: bool,
    },
    CastSet {
        role: Role,
        agent: RoleConfig,
    },
    CriteriaChanged {
        criteria: Criteria,
    },
    /// The criteria file cannot be read; `None` once it can again.
    CriteriaFault {
        error: Option<String>,
    },
    HostRefused {
        host: Host,
    },
    HostsAllowed {
        hosts: Vec<Host>,
    },
    LessonDeleted {
        id: LessonId,
    },

    Steered {
        to: Addressee,
        text: String,
        interrupt: bool,
    },
    SteeringDelivered {
        step: StepId,
        messages: Vec<SteeringId>,
    },
    BudgetSet {
        budget: Budget,
    },
    /// These failures of the check before the run may stand.
    FailuresAccepted {
        names: Vec<String>,
    },
    MaxRoundsSet {
        rounds: u32,
    },
    GatesSet {
        gates: GatePolicies,
    },
    ProjectMoved {
        project: Project,
    },
}

impl Event {
    /// The first record of a run.
    pub fn creation(setup: Setup, criteria: Criteria, prompt: String) -> Vec<Self> {
        vec![
            Self::Created { setup: Box::new(setup), criteria },
            Self::Requested { request: RequestId(1), lane: LaneId(1), prompt, after: None, syncs: false },
        ]
    }
}
