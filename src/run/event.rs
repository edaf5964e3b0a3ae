//! Everything that can happen in a run. The journal stores these.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Answer, Audit, Budget, ContextPolicy, Contract, Criteria, GateKind, GatePolicies, Hold, Output, Planned,
    Project, Ruling, Setup, Spend, StepId, Task, words::named_enum,
};

/// Events that happened together: all are stored, or none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    pub events: Vec<Event>,
}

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

    StepStarted {
        step: StepId,
        task: Task,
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
        gate: u32,
        kind: GateKind,
        step: StepId,
    },
    GateClosed {
        gate: u32,
        answer: Answer,
        by_policy: bool,
    },
    Overridden {
        step: StepId,
        ruling: Ruling,
    },
    PlanEdited {
        planned: Planned,
    },
    ContractEdited {
        contract: Contract,
    },

    CriteriaChanged {
        criteria: Criteria,
    },
    /// The criteria file cannot be read; `None` once it can again.
    CriteriaFault {
        error: Option<String>,
    },
    LessonDeleted {
        id: u32,
    },

    Steered {
        text: String,
        interrupt: bool,
    },
    /// The first `through` pieces of steering have reached an agent.
    SteeringDelivered {
        step: StepId,
        through: usize,
    },
    BudgetSet {
        budget: Budget,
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
    Rewound {
        to: StepId,
    },
    Picked {
        step: StepId,
    },

    AuditsRequested {
        audits: Vec<Audit>,
    },
    /// The audits still waiting will not be done.
    AuditsDropped {
        reason: String,
    },

    Delivered(Delivery),
    Paused(Pause),
    Resumed,
    Ended(Ending),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub commit: String,
    pub branch: String,
    /// The project's folder holds the files, not only the branch.
    pub checked_out: bool,
    /// Why it went elsewhere than usual.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub cause: PauseCause,
    /// What happened and what to do about it, in whole sentences.
    pub detail: String,
}

impl Pause {
    pub fn new(cause: PauseCause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into() }
    }
}

named_enum! {
    PauseCause {
        Operator = "operator",
        /// The engine died or was told to quit.
        Interrupted = "interrupted",
        Budget = "budget",
        /// A step outlasted the limit that stands in for the budget.
        TimeLimit = "time limit",
        /// A bad key, a billing error or the provider's own spend cap.
        Account = "account",
        Outage = "outage",
        /// The model declined, or the API rejected the request.
        Refusal = "refusal",
        NoProgress = "no progress",
        Handoff = "handoff",
        /// The contract is disputed and the gate's policy asks nobody.
        Dispute = "dispute",
        /// The project's check cannot be run.
        Check = "check",
        /// Something on this machine failed: the disk, git, a program.
        Fault = "fault",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub detail: String,
}

named_enum! {
    Outcome {
        Passed = "passed",
        Failed = "failed",
        /// Nothing graded it.
        Finished = "finished",
        Stopped = "stopped",
    }
}
