//! One line of work, with its own head, gate and pause.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{
    Criteria, GateId, Item, LaneId, Planned, RequestId, Role, RoleConfig, StepId, words::split_hint,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Lane {
    pub id: LaneId,
    pub purpose: Purpose,
    /// The lane whose pause and ending hold for it: itself, or the one that it does side work for.
    pub owner: LaneId,
    pub status: LaneStatus,
    /// The steps that led to where it stands, oldest first. Those that a rewind left behind are not on it.
    pub path: Vec<StepId>,
    /// The gate after its head, once that has opened. It may have been answered.
    pub gate: Option<GateId>,
    pub pause: Option<Pause>,
    /// Nothing more will be done in it.
    pub closed: bool,
    /// Why it was closed before its work was done.
    pub dropped: Option<String>,
    pub rewinds: u32,
    /// The operator has seen what was wrong up to this step, and chose to continue.
    pub excused_through: StepId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaneStatus {
    Busy,
    /// Its sprint is merged, and it can take another.
    Free,
    /// Its sprint is out of rounds, as this says.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Plans, builds and delivers a request.
    Main(RequestId),
    /// Builds and delivers further sprints of a request, beside its main lane.
    Sprints(RequestId),
    Side(Side),
    Audit(Arc<Audit>),
    Question(Arc<Question>),
}

/// What the operator asks about a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub about: StepId,
    pub role: Role,
    pub text: String,
}

/// Work for another lane, which waits for it. It has no gates, and ends when that lane moves on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    /// The head of that lane.
    pub of: StepId,
    pub work: SideWork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SideWork {
    /// One way to do a build, counted from 1.
    Attempt(u32),
    /// Which of these steps has the better commit. If nobody can say, the first has.
    Comparison([StepId; 2]),
}

/// An extra grading for `calibrate` or `compare --grade`, with everything that it is given. It decides nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub commit: String,
    pub prompt: String,
    pub planned: Option<Planned>,
    pub items: Vec<Item>,
    pub criteria: Criteria,
    pub evaluator: RoleConfig,
    /// The grading that is repeated, when calibrating.
    pub case: Option<StepId>,
    /// It is part of the exam for evaluators, so it leaves checks as a run's own grading does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exam: bool,
}

impl Lane {
    pub fn new(id: LaneId, purpose: Purpose) -> Self {
        Self {
            id,
            purpose,
            owner: id,
            status: LaneStatus::Busy,
            path: Vec::new(),
            gate: None,
            pause: None,
            closed: false,
            dropped: None,
            rewinds: 0,
            excused_through: StepId::default(),
        }
    }

    pub fn head(&self) -> Option<StepId> {
        self.path.last().copied()
    }

    /// The request that it works on.
    pub fn request(&self) -> Option<RequestId> {
        match self.purpose {
            Purpose::Main(request) | Purpose::Sprints(request) => Some(request),
            Purpose::Side(_) | Purpose::Audit(_) | Purpose::Question(_) => None,
        }
    }

    pub fn audit(&self) -> Option<&Arc<Audit>> {
        match &self.purpose {
            Purpose::Main(_) | Purpose::Sprints(_) | Purpose::Side(_) | Purpose::Question(_) => None,
            Purpose::Audit(audit) => Some(audit),
        }
    }

    pub fn question(&self) -> Option<&Arc<Question>> {
        if let Purpose::Question(question) = &self.purpose { Some(question) } else { None }
    }

    /// An audit or a question: it decides nothing, and works whether or not the build does.
    pub fn is_extra(&self) -> bool {
        matches!(self.purpose, Purpose::Audit(_) | Purpose::Question(_))
    }

    pub fn side(&self) -> Option<Side> {
        if let Purpose::Side(side) = self.purpose { Some(side) } else { None }
    }

    pub fn failure(&self) -> Option<&str> {
        if let LaneStatus::Failed(detail) = &self.status { Some(detail) } else { None }
    }

    pub fn is_paused_for(&self, cause: PauseCause) -> bool {
        self.pause.as_ref().is_some_and(|pause| pause.cause == cause)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub cause: PauseCause,
    /// What happened, in whole sentences.
    pub detail: String,
    /// What to do about it.
    #[serde(default)]
    pub hint: Option<String>,
}

impl Pause {
    /// `message` may end in a `hint:` line.
    pub fn new(cause: PauseCause, message: impl AsRef<str>) -> Self {
        let (detail, hint) = split_hint(message.as_ref());
        Self { cause, detail: detail.to_owned(), hint: hint.map(str::to_owned) }
    }

    /// The detail, and any `hint:` line.
    pub fn message(&self) -> String {
        self.hint.iter().fold(self.detail.clone(), |detail, hint| format!("{detail}\nhint: {hint}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PauseCause {
    Operator,
    /// The engine died or was told to quit.
    Interrupted,
    Budget,
    /// A step exceeded the limit that stands in for the budget.
    #[serde(rename = "time limit")]
    #[strum(serialize = "time limit")]
    TimeLimit,
    /// A bad key, a billing error or the provider's own spend cap.
    Account,
    Outage,
    /// The model declined, or the API rejected the request.
    Refusal,
    #[serde(rename = "no progress")]
    #[strum(serialize = "no progress")]
    NoProgress,
    Handoff,
    /// The contract is disputed and the gate's policy asks nobody.
    Dispute,
    /// The project's check fails before the run.
    Check,
    /// Only a gate was left, and the run was told not to wait at one.
    Gate,
    /// Files were changed by hand where no build would take them from.
    #[serde(rename = "hand edit")]
    #[strum(serialize = "hand edit")]
    HandEdit,
    /// Something on this machine failed: the disk, git, a program.
    Fault,
}

impl PauseCause {
    /// Other sprints may still start. Any other cause would stop them too.
    pub fn concerns_one_sprint(self) -> bool {
        matches!(
            self,
            Self::TimeLimit
                | Self::Refusal
                | Self::NoProgress
                | Self::Handoff
                | Self::Dispute
                | Self::HandEdit
        )
    }
}
