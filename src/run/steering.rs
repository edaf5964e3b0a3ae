//! What the operator says to an agent in mid-run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LaneId, Role, SteeringId, Step, StepId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Steering {
    pub id: SteeringId,
    pub at: Timestamp,
    pub to: Addressee,
    pub text: String,
    pub interrupt: bool,
    /// The step whose agent received it, or each attempt of a build that did.
    pub heard_in: Vec<StepId>,
}

impl Steering {
    /// `None` while it is queued.
    pub fn delivered_in(&self) -> Option<StepId> {
        self.heard_in.last().copied()
    }
}

/// Who a message is for. It stays queued until that agent works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Addressee {
    pub lane: LaneId,
    pub role: Role,
    /// Either side of the negotiation may take it, and the other then reads it in its brief.
    pub both_sides: bool,
}

impl Addressee {
    pub fn is_at_work_in(&self, step: &Step) -> bool {
        let is_meant = step.role() == self.role || (self.both_sides && step.is_negotiation());
        step.owner == self.lane && step.kind().has_agent() && !step.is_blind() && is_meant
    }
}

impl std::fmt::Display for Addressee {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.both_sides {
            f.write_str("both sides of the negotiation")
        } else {
            write!(f, "the {}", self.role)
        }
    }
}
