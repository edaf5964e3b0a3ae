//! What the operator can ask of a run, from any client.

use serde::{Deserialize, Serialize};

use super::{
    Addressee, Answer, Audit, Budget, Contract, Delivery, GateId, GatePolicies, HandEdit, Host, LessonId,
    Planned, Project, Role, RoleConfig, Ruling, SprintId, StepId,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    Answer {
        gate: GateId,
        answer: Answer,
    },
    /// Changes the verdict and closes its gate.
    Override {
        gate: GateId,
        ruling: Ruling,
    },
    /// The gate stays open after an edit.
    EditPlan {
        gate: GateId,
        planned: Planned,
    },
    EditContract {
        gate: GateId,
        contract: Contract,
    },
    /// Reaches its addressee with that agent's next request; `interrupt` cuts short what it is doing.
    Steer {
        to: Addressee,
        text: String,
        interrupt: bool,
    },
    /// Takes hold before the next request, so no reply is paid for and thrown away.
    Pause,
    /// Continues after a pause, a stop or a failure from running out of rounds.
    Resume,
    /// Lets these failures of the check before the run stand; with no names, all of them.
    AcceptFailures {
        names: Vec<String>,
    },
    Stop,
    SetLimits {
        budget: Option<Budget>,
        rounds: Option<u32>,
        /// Resume as well, if this raises the limit that stopped the run.
        resume: bool,
    },
    SetGates {
        gates: GatePolicies,
    },
    MoveProject {
        project: Project,
    },
    DeleteLesson {
        id: LessonId,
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
    /// Starts the app as this step left it or, with none, ends it.
    Preview {
        step: Option<StepId>,
    },
    /// A further request, which waits if the run is still at work.
    Continue {
        prompt: String,
    },
    CancelQueued,
    /// Merges the user's branch into the result, and proves that again.
    Sync,
    /// A client has put the last delivery into the project again.
    Redelivered {
        delivery: Delivery,
    },
    /// While a shell is open at a gate, or has left changes, nothing else can close that gate.
    Shell {
        gate: GateId,
        open: bool,
    },
    /// Closes the gate, and makes what the operator changed there the next build.
    HandEdit {
        gate: GateId,
        edit: HandEdit,
    },
    Cast {
        role: Role,
        agent: RoleConfig,
    },
    Skip {
        sprint: SprintId,
    },
    /// Lets the sandbox through to these, for the rest of the run.
    Allow {
        hosts: Vec<Host>,
    },
    Ask {
        about: StepId,
        text: String,
    },
}

/// A command or its input was understood and declined. Nothing has changed.
#[derive(Debug)]
pub struct Refusal(pub String);

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}
