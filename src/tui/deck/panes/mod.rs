//! The five panes: which has the focus, where each lies, and drawing them.

mod agent;
pub mod contract;
mod cost;
pub mod decision;
mod negotiation;
pub mod scores;
mod spec;

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Position, Rect},
    text::{Line, Span},
};

pub use self::agent::AgentPane;
use self::decision::DecisionPane;
use super::{
    context::ViewContext,
    page::Page,
    viewer::{Pager, Viewer},
};
use crate::{
    run::{GateId, Role, StepKind},
    tui::widgets::{frame, frame_keys, safe},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Spec,
    Contract,
    Agent,
    Scores,
    Cost,
}

impl Pane {
    pub const ALL: [Self; 5] = [Self::Spec, Self::Contract, Self::Agent, Self::Scores, Self::Cost];

    /// The pane that holds what the operator most likely wants to see now.
    pub fn of_interest(cx: &ViewContext<'_>) -> Self {
        match cx.state.head().map(|step| step.kind()) {
            _ if cx.facts.decision.is_some() => Self::Agent,
            Some(StepKind::Propose | StepKind::Review) => Self::Contract,
            _ if cx.state.has_ended() && cx.facts.verdict().is_some() => Self::Scores,
            _ => Self::Agent,
        }
    }

    pub fn after(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps) % Self::ALL.len()]
    }
}

pub struct Panes {
    pub focus: Pane,
    pub zoomed: bool,
    pub agent: AgentPane,
    pub decision: DecisionPane,
    /// The wide pane holds the decision, as it does at any gate but the one where the transcript was asked for.
    pub is_deciding: bool,
    pub transcript_at: Option<GateId>,
    /// By `Pane`; the agent's stays empty.
    pagers: [Pager; 5],
    /// By `Pane`; empty while it is hidden.
    places: [Rect; 5],
}

impl Panes {
    pub fn new(focus: Pane, agent: AgentPane) -> Self {
        Self {
            focus,
            zoomed: false,
            agent,
            decision: DecisionPane::default(),
            is_deciding: false,
            transcript_at: None,
            pagers: Default::default(),
            places: Default::default(),
        }
    }

    pub fn fit_together(screen: Rect) -> bool {
        screen.width >= 110 && screen.height >= 28
    }

    pub fn place(&self, pane: Pane) -> Rect {
        self.places[pane as usize]
    }

    /// The part of a pane that holds text.
    pub fn room(&self, pane: Pane) -> Rect {
        self.place(pane).inner(Margin::new(2, 1))
    }

    pub fn at(&self, position: Position) -> Option<Pane> {
        Pane::ALL.into_iter().find(|pane| self.place(*pane).contains(position))
    }

    pub fn viewer(&mut self, pane: Pane) -> &mut dyn Viewer {
        match pane {
            Pane::Agent if self.is_deciding => &mut self.decision,
            Pane::Agent => &mut self.agent.view,
            _ => &mut self.pagers[pane as usize],
        }
    }

    pub fn show_transcript(&mut self, shown: bool, cx: &ViewContext<'_>) {
        self.transcript_at = shown.then_some(cx.gate);
        self.is_deciding = !shown && cx.facts.decision.is_some();
    }

    fn role(&self, cx: &ViewContext<'_>) -> Role {
        let at_gate =
            cx.facts.view.gate.filter(|_| self.is_deciding).and_then(|gate| cx.state.step(gate.step));
        at_gate.map_or_else(|| self.agent.role(cx), |step| step.role())
    }

    pub fn name(&self, pane: Pane, cx: &ViewContext<'_>) -> &'static str {
        match (pane, self.role(cx)) {
            (Pane::Spec, _) => "Spec",
            (Pane::Contract, _) => "Contract",
            (Pane::Agent, Role::Planner) => "Planner",
            (Pane::Agent, Role::Generator) => "Generator",
            (Pane::Agent, Role::Evaluator) => "Evaluator",
            (Pane::Scores, _) => "Scores",
            (Pane::Cost, _) => "Cost",
        }
    }

    pub fn arrange(&mut self, body: Rect, together: bool, cx: &ViewContext<'_>) {
        use Constraint::{Fill, Length};
        self.show_transcript(self.transcript_at == Some(cx.gate), cx);
        if self.zoomed || !together {
            self.places = Pane::ALL.map(|pane| if pane == self.focus { body } else { Rect::ZERO });
            return;
        }
        let side =
            |percent: u32, least: u16| Length(((u32::from(body.width) * percent / 100) as u16).max(least));
        let [left, agent, right] = Layout::horizontal([side(26, 32), Fill(1), side(28, 38)]).areas(body);
        let lower = if cx.state.sprint().is_none() { Length(6) } else { Fill(6) };
        let [spec, contract] = Layout::vertical([Fill(5), lower]).areas(left);
        let [scores, cost] =
            Layout::vertical([Fill(1), Length((body.height / 4).clamp(10, 14))]).areas(right);
        self.places = [spec, contract, agent, scores, cost];
    }

    /// Draws the pane if it is in view.
    pub fn draw(&mut self, pane: Pane, buf: &mut Buffer, cx: &ViewContext<'_>) {
        let (place, room, theme) = (self.place(pane), self.room(pane), cx.theme);
        if place.is_empty() {
            return;
        }
        let alone = Pane::ALL.iter().filter(|pane| !self.place(**pane).is_empty()).count() == 1;
        let (focused, name) = (self.focus == pane, self.name(pane, cx));
        let title = |note: &str, style| {
            let number = Span::styled(
                format!("{} ", pane as usize + 1),
                if focused { theme.key } else { theme.faint },
            );
            let mut title = Line::from(vec![number, Span::styled(name, style)]);
            if !note.is_empty() {
                title.extend([Span::styled(" · ", theme.faint), safe(note, theme.muted)]);
            }
            title
        };
        let write: fn(&mut Page<'_>, &ViewContext<'_>) = match pane {
            Pane::Spec => spec::write,
            Pane::Contract => contract::write,
            Pane::Scores => scores::write,
            Pane::Cost => cost::write,
            Pane::Agent => {
                let style = theme.role(self.role(cx)).bold();
                if let Some(decision) = cx.facts.decision.as_ref().filter(|_| self.is_deciding) {
                    frame(buf, place, title(&decision.title, style), focused, theme);
                    frame_keys(
                        buf,
                        place,
                        &[("↑↓", "choose"), ("enter", "open"), ("x", "transcript")],
                        theme,
                    );
                    return self.decision.draw(buf, room, decision, cx);
                }
                frame(buf, place, title(&self.agent.note(cx), style), focused, theme);
                return self.agent.draw(buf, room, cx);
            }
        };
        // The cost moves with the clock and with every reply, so its few rows are never kept.
        let revision = if pane == Pane::Cost { cx.now.as_microsecond() as u64 } else { cx.facts.revision };
        let pager = &mut self.pagers[pane as usize];
        pager.refresh((revision, focused.into()), room, || {
            let made = |roomy| {
                let mut page = Page::new(theme, room.width, roomy);
                page.terse = !roomy && !focused && pane != Pane::Cost;
                write(&mut page, cx);
                page
            };
            // Trying what plainly cannot fit would lay out a long bill or spec twice.
            let may_fit = match pane {
                Pane::Cost => cx.state.steps.len() < room.height.into(),
                Pane::Spec => cx.state.planned().is_none_or(|it| it.spec.len() < 4 * room.area() as usize),
                _ => true,
            };
            (alone || may_fit)
                .then(|| made(true))
                .filter(|page| alone || page.lines.len() <= room.height.into())
                .unwrap_or_else(|| made(false))
        });
        frame(buf, place, title(&pager.note, theme.strong), focused, theme);
        pager.draw(buf, room, theme);
    }
}
