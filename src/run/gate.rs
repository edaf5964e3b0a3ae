//! The points where the operator decides.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FindingId, GateId, GateKind, ItemId, LaneId, Score, StepId, Terms};

/// One stop after a step, with all that the operator did there. A rewind opens a new gate that starts
/// from a copy of the edits and rulings, so the steps that followed the old one keep what they were told.
#[derive(Clone, Debug, PartialEq)]
pub struct Gate {
    /// Every answer names this, so a late or second answer cannot close the next gate.
    pub id: GateId,
    pub lane: LaneId,
    pub kind: GateKind,
    pub step: StepId,
    pub opened: Timestamp,
    /// It opened on a failure. It then waits even if a new threshold turns that into a pass.
    /// Not worked out for a gate that was answered in the record that opened it.
    pub failure: bool,
    /// The step's, with the operator's edits.
    pub terms: Terms,
    pub edited: bool,
    /// The version of the criteria whose weights and thresholds decide the verdict.
    pub judged_under: u32,
    pub rulings: Vec<Ruling>,
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Accept what is shown. A failed verdict then goes to the generator.
    Approve,
    /// Repeat the step with this note.
    Reprompt(String),
    Regrade,
}

/// One override: what the operator changed in a verdict, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub changes: Vec<Change>,
    pub reason: String,
    /// It says nothing about how to grade, so the evaluator does not learn from it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_lesson: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub enum Change {
    Score {
        criterion: String,
        score: Score,
    },
    Item {
        id: ItemId,
        passed: bool,
    },
    /// `dismissed: false` opens a dismissed or fixed finding again.
    Finding {
        id: FindingId,
        dismissed: bool,
    },
    Verdict {
        passed: bool,
    },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = |passed: &bool| if *passed { "passes" } else { "fails" };
        match self {
            Self::Score { criterion, score } => write!(f, "{criterion} scores {score}"),
            Self::Item { id, passed } => write!(f, "item {id} {}", outcome(passed)),
            Self::Finding { id, dismissed: true } => write!(f, "finding {id} is dismissed"),
            Self::Finding { id, dismissed: false } => write!(f, "finding {id} stands"),
            Self::Verdict { passed } => write!(f, "the round {}", outcome(passed)),
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes: Vec<_> = self.changes.iter().map(Change::to_string).collect();
        write!(f, "{}: {}", changes.join(", "), self.reason)
    }
}
