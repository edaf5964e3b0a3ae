//! What the user asked for, and what came of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{LaneId, RequestId, SprintId, StepId};

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub id: RequestId,
    pub prompt: String,
    pub started: Timestamp,
    /// The step whose result it continues from, unless it is the first.
    pub after: Option<StepId>,
    /// It only takes in the user's branch.
    pub syncs: bool,
    /// Those that the operator set aside.
    pub skipped: Vec<SprintId>,
    /// Of its lanes, the one that most needs the operator.
    pub lane: LaneId,
    /// Where sprints are merged: the last step that was, or else the approved plan.
    pub main_line: Option<StepId>,
    /// The grading whose commit the operator chose to deliver.
    pub picked: Option<StepId>,
    /// Until it has one of its own, that of the request before.
    pub delivery: Option<Delivery>,
    /// The step that the delivery is from.
    pub delivered: Option<StepId>,
    pub ending: Option<Ending>,
    /// When it last ended.
    pub ended: Timestamp,
}

impl Request {
    pub fn outcome(&self) -> Option<Outcome> {
        self.ending.as_ref().map(|ending| ending.outcome)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub commit: String,
    /// The run's own commit with the same files, where that is another.
    #[serde(default)]
    pub made_from: Option<String>,
    pub branch: String,
    /// The project's folder holds the files, not only the branch.
    pub checked_out: bool,
    /// Why it went elsewhere than usual.
    pub note: Option<String>,
}

impl Delivery {
    pub fn run_commit(&self) -> &String {
        self.made_from.as_ref().unwrap_or(&self.commit)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Outcome {
    Passed,
    Failed,
    /// Nothing graded it.
    Finished,
    Stopped,
}

impl Outcome {
    /// All that was asked for was built.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Passed | Self::Finished)
    }
}
