//! The middle pane: the transcript of whichever role is working.

use color_eyre::eyre::Result;
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
    widgets::Widget,
};

use crate::{
    run::{Phase, Role, State, Step},
    settings::Theme,
    tui::{
        deck::{context::ViewContext, page::Page},
        input::Motion,
        terminal::Terminal,
        text::{StepSection, TranscriptView, Waker},
        widgets::{put, put_all, scrollbar},
    },
};

pub struct AgentPane {
    pub view: TranscriptView,
    /// The revision and phase that the view's list of steps was made for.
    listed: Option<(u64, Phase)>,
    /// The view's rows as they are on the screen.
    drawn: Vec<Line<'static>>,
}

/// Every step, ending with the sprint of the front lane, since the end is what the pane follows.
fn listed_steps(state: &State) -> Vec<&Step> {
    let mut steps: Vec<_> = state.steps.iter().filter(|step| step.attempts < 2).collect();
    if let Some(head) = state.head().filter(|_| state.has_several_lanes()) {
        let is_shown = |step: &Step| step.owner == head.lane && step.shares_sprint_with(head);
        steps.sort_by_key(|step| step.is_extra() || is_shown(step));
    }
    steps
}

impl AgentPane {
    pub fn new(wake: Waker) -> Self {
        Self { view: TranscriptView::new(wake), listed: None, drawn: Vec::new() }
    }

    /// Reads what is new on disk, and says whether the pane looks different for it.
    pub fn update(&mut self, room: Rect, cx: &ViewContext<'_>) -> bool {
        let current = Some((cx.facts.revision, cx.phase));
        if std::mem::replace(&mut self.listed, current) != current {
            let section = |step: &Step| StepSection {
                id: step.id,
                title: step.label(),
                path: cx.run.transcript(step.id),
                open: cx.is_at_work_on(step) || (step.is_open() && step.is_extra()),
            };
            self.view.set_steps(listed_steps(cx.state).into_iter().map(section).collect());
        }
        !room.is_empty() && self.view.update(room.as_size(), cx.theme)
    }

    fn step<'a>(&self, cx: &ViewContext<'a>) -> Option<&'a Step> {
        let in_view = self.view.step().filter(|_| !self.view.is_following());
        in_view.and_then(|id| cx.state.step(id)).or_else(|| listed_steps(cx.state).pop())
    }

    pub fn role(&self, cx: &ViewContext<'_>) -> Role {
        self.step(cx).map_or(Role::Generator, |step| step.role())
    }

    pub fn note(&self, cx: &ViewContext<'_>) -> String {
        self.step(cx).map(|step| step.label()).unwrap_or_default()
    }

    /// Shows the step before or after the one in view; past the last, it follows again.
    pub fn turn(&mut self, forward: bool, cx: &ViewContext<'_>) {
        let (steps, shown) = (listed_steps(cx.state), self.step(cx).map(|step| step.id));
        let place = steps.iter().position(|step| Some(step.id) == shown).unwrap_or_default();
        match steps.get(if forward { place + 1 } else { place.saturating_sub(1) }) {
            Some(step) => self.view.show_step(step.id),
            None => self.view.scroll(Motion::Bottom),
        }
    }

    /// Paints from the first row that differs from the last frame: for most of a stream, only the last one.
    pub fn paint_changes(&mut self, terminal: &mut Terminal, room: Rect, theme: &Theme) -> Result<()> {
        let lines = self.view.lines();
        let same = self.drawn.iter().zip(lines).take_while(|(drawn, line)| drawn == line).count();
        let rest = Rect { y: room.y + same as u16, height: room.height.saturating_sub(same as u16), ..room };
        terminal.paint(rest, theme.base, |buf| put_all(buf, rest, &lines[same..]))?;
        self.drawn.truncate(same);
        self.drawn.extend_from_slice(&lines[same..]);
        Ok(())
    }

    pub fn draw(&mut self, buf: &mut Buffer, room: Rect, cx: &ViewContext<'_>) {
        let theme = cx.theme;
        if self.view.is_empty() {
            let mut page = Page::new(theme, room.width, true);
            cx.state.preamble().iter().for_each(|line| page.say(line, theme.muted));
            page.promise("What each agent says and does appears here as it works.");
            return put_all(buf, room, &page.lines);
        }
        self.view.render(room, buf);
        self.drawn = self.view.lines().to_vec();
        if !self.view.is_following() {
            let (part, whole) = self.view.position();
            scrollbar(buf, room, part, whole + usize::from(room.height), theme);
        }
        let state: Line = match self.view.is_following() {
            true if cx.working().is_none() => return,
            true => Span::styled(" following ↓ ", theme.faint).into(),
            false => vec![Span::styled(" end", theme.key), Span::styled(" follow ↓ ", theme.muted)].into(),
        };
        let width = state.width() as u16;
        if room.width > width {
            put(buf, Rect::new(room.right() - width, room.bottom(), width, 1), &state);
        }
    }
}
