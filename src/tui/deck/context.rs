//! Everything that a pane or an overlay may look at.

use jiff::Timestamp;
use ratatui::style::Style;

use crate::{
    run::{Cost, Decision, GateId, LedgerEntry, Live, Phase, State, Step, StepKind, Usd, Verdict, View},
    settings::{Paths, Theme},
    store::RunDir,
    tui::text::Waker,
};

#[derive(Clone, Copy)]
pub struct ViewContext<'a> {
    pub run: &'a RunDir,
    pub state: &'a State,
    pub live: &'a Live,
    pub phase: Phase,
    pub facts: &'a Facts,
    pub theme: &'a Theme,
    pub paths: &'a Paths,
    pub now: Timestamp,
    /// The gate that an answer names: for an overlay, the one that it was opened at. No gate is 0.
    pub gate: GateId,
    /// Background work calls this to have the screen drawn again.
    pub wake: &'a Waker,
}

/// What takes a walk over the whole run to work out. Spending alone does not renew it.
pub struct Facts {
    /// Goes up with each renewal, so that text laid out from the state knows when it is old.
    pub revision: u64,
    pub view: View,
    /// Oldest first, and ending with the one that stands.
    pub verdicts: Vec<Verdict>,
    pub findings: Vec<LedgerEntry>,
    /// That of the open gate.
    pub decision: Option<Decision>,
}

impl Facts {
    pub fn of(state: &State, engine_alive: bool, revision: u64) -> Self {
        let view = state.view(engine_alive);
        Self {
            revision,
            decision: view.gate.and_then(|gate| state.decision(state.step(gate.step)?)),
            view,
            verdicts: state.verdict_history(),
            findings: state.findings(),
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdicts.last()
    }
}

impl ViewContext<'_> {
    pub fn gate_verdict(&self) -> Option<&Verdict> {
        self.facts
            .verdict()
            .filter(|verdict| self.facts.view.gate.is_some_and(|gate| gate.step == verdict.step))
    }

    /// The step that an agent is working on.
    pub fn working(&self) -> Option<&Step> {
        self.state.head().filter(|step| self.is_at_work_on(step))
    }

    /// One lane may work while another waits at a gate.
    pub fn is_at_work_on(&self, step: &Step) -> bool {
        let is_paused = self.state.lane(step.lane).is_some_and(|lane| self.state.pause_of(lane).is_some());
        step.is_open() && !is_paused && matches!(self.phase, Phase::Running | Phase::Waiting)
    }

    pub fn is_negotiating(&self) -> bool {
        self.state.is_negotiating(self.state.front_lane())
    }

    pub fn has_checklist(&self) -> bool {
        self.state.setup.switches.has_checklist()
    }

    /// The bill with the reply that is still arriving.
    pub fn cost(&self) -> Cost {
        self.cost_of(|_| true)
    }

    /// The same for the steps that `wanted` picks.
    pub fn cost_of(&self, wanted: impl Fn(&Step) -> bool) -> Cost {
        let cost = self.state.cost_of(&wanted);
        let streaming =
            self.live.streaming.iter().filter(|(step, _)| self.state.step(**step).is_some_and(&wanted));
        Cost { usd: cost.usd + streaming.map(|(_, usd)| *usd).sum::<Usd>(), ..cost }
    }

    /// What the run is divided into.
    pub fn unit(&self) -> &'static str {
        self.state.setup.switches.unit()
    }

    /// The phase as a sign and a word.
    pub fn badge(&self) -> (String, Style) {
        let theme = self.theme;
        let (sign, word, style) = match self.phase {
            Phase::Running if self.live.wait().is_some() => ('◌', "on hold", theme.warn),
            Phase::Running => {
                ('●', self.working().map_or("running", |step| doing(step.kind())), theme.accent)
            }
            Phase::Waiting => ('◆', "needs you", theme.warn),
            Phase::Paused => ('◆', "paused", theme.warn),
            Phase::Interrupted => ('◆', "interrupted", theme.fail),
            Phase::Passed | Phase::Finished => ('✓', self.phase.into_str(), theme.pass),
            Phase::Failed => ('✗', "failed", theme.fail),
            Phase::Stopped => ('■', "stopped", theme.muted),
        };
        match self.facts.view.gates.len() {
            gates @ 2.. if self.phase == Phase::Waiting => (format!("{sign} {gates} gates need you"), style),
            _ => (format!("{sign} {word}"), style),
        }
    }
}

fn doing(kind: StepKind) -> &'static str {
    match kind {
        StepKind::Sync | StepKind::Plan => "planning",
        StepKind::Answer => "answering",
        StepKind::Propose | StepKind::Review => "negotiating",
        StepKind::Build => "building",
        StepKind::Merge => "merging",
        StepKind::Check | StepKind::Replay => "checking",
        StepKind::Grade => "grading",
        StepKind::Compare => "comparing",
    }
}
