//! What the operator changes in a shell at a gate. It becomes a build, and is proven like any other.

use serde::{Deserialize, Serialize};

use super::{
    Answer, BuildReport, Built, Event, FileChange, Gate, GateKind, Output, State, StepId, StepKind, Task,
    job::started, words::some_of,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandEdit {
    pub commit: String,
    pub tree: String,
    pub files: Vec<FileChange>,
}

impl HandEdit {
    pub fn summary(files: &[FileChange]) -> String {
        format!("Edit by hand: {}", some_of(files.iter().map(|file| &file.path)))
    }
}

impl State {
    /// For anything that would leave the changes of a shell behind.
    pub(super) fn check_no_shell(&self) -> Result<(), String> {
        let mut heads = self.request_lanes().filter_map(|lane| self.head_of(lane));
        heads.try_for_each(|head| check_no_shell_at(head.in_shell))
    }

    pub(super) fn set_shell(&self, gate: &Gate, open: bool) -> Result<Event, String> {
        match gate.kind {
            GateKind::Build | GateKind::Verdict => Ok(Event::ShellSet { step: gate.step, open }),
            kind => Err(format!("a shell opens at a build or a verdict, and the run is at its {kind} gate")),
        }
    }

    /// The operator has seen their own build, so its gate does not wait.
    pub(super) fn hand_in(
        &self,
        gate: &Gate,
        HandEdit { commit, tree, files }: HandEdit,
    ) -> Result<Vec<Event>, String> {
        let before = &self.steps[gate.step.index()];
        let (step, own_gate) = (StepId::next_in(&self.steps), self.next_gate_id());
        let approved = |gate| Event::GateClosed { gate, answer: Answer::Approve, by_policy: false };
        let run =
            self.lineage(before).find_map(|step| step.built()).and_then(|built| built.report.run.clone());
        let report = BuildReport {
            summary: HandEdit::summary(&files),
            run,
            approach: None,
            outdated: Vec::new(),
            removed_tests: Vec::new(),
        };
        let (flips, outdated) = Default::default();
        let built = Built {
            report,
            changed: true,
            tree: Some(tree),
            flips,
            outdated,
            attempt: None,
            by_hand: true,
            files,
        };
        let task = Task { kind: StepKind::Build, round: before.task.round + 1, ..before.task.clone() };
        Ok(vec![
            self.set_shell(gate, false)?,
            approved(gate.id),
            started(self, gate.lane, vec![before.id], task),
            Event::StepFinished { step, commit, output: Output::Build(built) },
            Event::GateOpened { gate: own_gate, kind: GateKind::Build, step },
            approved(own_gate),
        ])
    }
}

pub(super) fn check_no_shell_at(in_shell: bool) -> Result<(), String> {
    let why = "a shell is open at the gate, or has left changes there\n\
               hint: Leave it, hand them in with `sprintdeck shell`, or drop them with `sprintdeck shell --discard`.";
    if in_shell { Err(why.to_owned()) } else { Ok(()) }
}
