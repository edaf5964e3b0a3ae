//! What the operator can ask of a run, from any client.

use serde::{Deserialize, Serialize};

use super::{Answer, Audit, Budget, Contract, GatePolicies, Planned, Project, Ruling, StepId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    Answer {
        gate: u32,
        answer: Answer,
    },
    /// Changes the verdict and closes its gate.
    Override {
        gate: u32,
        ruling: Ruling,
    },
    /// The gate stays open after an edit.
    EditPlan {
        gate: u32,
        planned: Planned,
    },
    EditContract {
        gate: u32,
        contract: Contract,
    },
    /// Reaches the working agent with its next request; `interrupt` cuts short what it is doing.
    /// In a negotiation both sides hear it.
    Steer {
        text: String,
        interrupt: bool,
    },
    /// Takes hold before the next request, so no reply is paid for and thrown away.
    Pause,
    /// Goes on after a pause, a stop or a failure for want of rounds.
    Resume,
    Stop,
    SetBudget {
        budget: Budget,
    },
    SetMaxRounds {
        rounds: u32,
    },
    SetGates {
        gates: GatePolicies,
    },
    MoveProject {
        project: Project,
    },
    DeleteLesson {
        id: u32,
    },
    /// Goes back to the gate after this step. Later steps stay on record.
    Rewind {
        to: StepId,
    },
    /// Delivers this grading's commit instead of the best one.
    Pick {
        step: StepId,
    },
    Audit {
        audits: Vec<Audit>,
    },
    /// Reads the criteria file now, without waiting for the watcher.
    ReloadCriteria,
    /// Starts or ends a preview of the app at the open gate.
    Preview {
        on: bool,
    },
}
