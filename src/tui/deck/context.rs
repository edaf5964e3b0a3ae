//! Everything that a pane or an overlay may look at.

use jiff::Timestamp;
use ratatui::style::Style;

use crate::{
    run::{Cost, Gate, LedgerEntry, Live, Phase, Planning, State, Step, StepKind, Summary, Usd, Verdict},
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
    pub gate: u32,
    /// Background work rings this to have the screen drawn again.
    pub wake: &'a Waker,
}

/// What takes a walk over the whole run to work out. Spending alone does not renew it.
pub struct Facts {
    /// Goes up with each renewal, so that text laid out from the state knows when it is old.
    pub revision: u64,
    pub summary: Summary,
    /// The verdicts that led here, oldest first.
    pub verdicts: Vec<Verdict>,
    pub findings: Vec<LedgerEntry>,
    /// The open gate, unless its policy is about to pass it without asking.
    pub gate: Option<Gate>,
}

impl Facts {
    pub fn of(state: &State, revision: u64) -> Self {
        let mut graded: Vec<_> = state.active_path().filter(|step| step.grading().is_some()).collect();
        let latest = graded.pop();
        let counted = graded.into_iter().filter(|step| !step.was_repeated()).chain(latest);
        let asks = |gate: &Gate| state.pause.is_some() || state.gate_deadline() != Some(gate.opened);
        Self {
            revision,
            summary: state.summary(),
            verdicts: counted.filter_map(|step| state.verdict(step)).collect(),
            findings: state.findings(),
            gate: state.gate.filter(asks),
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdicts.last()
    }
}

impl ViewContext<'_> {
    pub fn gate_verdict(&self) -> Option<&Verdict> {
        self.facts.verdict().filter(|verdict| self.facts.gate.is_some_and(|gate| gate.step == verdict.step))
    }

    /// The step that an agent is working on.
    pub fn working(&self) -> Option<&Step> {
        self.state.head().filter(|step| step.is_open() && self.phase == Phase::Running)
    }

    pub fn is_negotiating(&self) -> bool {
        self.state.head().is_some_and(|step| match step.kind() {
            StepKind::Propose | StepKind::Review => {
                step.answer.is_none()
                    && (self.state.is_failure(step) || self.state.gate_after(step).is_none())
            }
            _ => false,
        })
    }

    pub fn has_checklist(&self) -> bool {
        self.state.setup.switches.planner == Planning::Checklist
    }

    /// The bill with the reply that is still arriving.
    pub fn cost(&self) -> Cost {
        self.cost_of(|_| true)
    }

    /// The same for the steps that `wanted` picks.
    pub fn cost_of(&self, wanted: impl Fn(&Step) -> bool) -> Cost {
        let cost = self.state.cost_of(&wanted);
        let streams = self.state.steps.last().is_some_and(wanted);
        Cost { usd: cost.usd + if streams { self.live.streaming } else { Usd::ZERO }, ..cost }
    }

    /// What the run is divided into.
    pub fn unit(&self) -> &'static str {
        self.state.setup.switches.unit()
    }

    /// The phase as a sign and a word.
    pub fn badge(&self) -> (String, Style) {
        let theme = self.theme;
        let (sign, word, style) = match self.phase {
            Phase::Running if self.live.wait.is_some() => ('◌', "on hold", theme.warn),
            Phase::Running => {
                ('●', self.working().map_or("running", |step| doing(step.kind())), theme.accent)
            }
            Phase::Waiting => ('◆', "needs you", theme.warn),
            Phase::Paused => ('◆', "paused", theme.warn),
            Phase::Interrupted => ('◆', "interrupted", theme.fail),
            Phase::Passed | Phase::Finished => ('✓', self.phase.name(), theme.pass),
            Phase::Failed => ('✗', "failed", theme.fail),
            Phase::Stopped => ('■', "stopped", theme.muted),
        };
        (format!("{sign} {word}"), style)
    }
}

fn doing(kind: StepKind) -> &'static str {
    match kind {
        StepKind::Plan => "planning",
        StepKind::Propose | StepKind::Review => "negotiating",
        StepKind::Build => "building",
        StepKind::Check => "checking",
        StepKind::Grade | StepKind::Audit => "grading",
    }
}
