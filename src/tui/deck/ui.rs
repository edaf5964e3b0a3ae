//! What the run screen remembers between frames, and where each input goes.

use std::time::Duration;

use color_eyre::eyre::Result;
use ratatui::{buffer::Buffer, layout::Rect};
use tokio::time::Instant;

use super::{
    action::Action,
    availability, bar,
    context::ViewContext,
    effect::{Effect, ShellRequest},
    overlays::{Diff, Picture, Reader},
    panes::{AgentPane, Pane, Panes, decision},
    perform::perform,
    selection::Selection,
    stack::Stack,
    viewer::Viewer,
};
use crate::{
    run::{
        About, Row,
        words::{count, error_text},
    },
    tui::{
        input::{Input, Key},
        text::Query,
        widgets::Editor,
    },
};

/// How long a gate ignores keys that were meant for whatever came before it.
const GUARD: Duration = Duration::from_millis(400);
/// A key that is held down comes again within this, and keeps the guard up.
const KEY_REPEAT: Duration = Duration::from_millis(80);
const FLASH: Duration = Duration::from_secs(4);
/// How long the focus stays where the operator put it, whatever the run does.
const ATTENTION: Duration = Duration::from_secs(15);

pub struct Ui {
    pub panes: Panes,
    pub stack: Stack,
    pub tabs: Vec<(Pane, Rect)>,
    pub search: Option<Search>,
    pub selection: Option<Selection>,
    pub flash: Option<Flash>,
    /// "Since you left", until the first key.
    pub welcome: Option<String>,
    /// When the open gate starts to take keys.
    pub armed_at: Instant,
    interest: Pane,
    attended_until: Instant,
}

pub struct Search {
    pub editor: Editor,
    pub typing: bool,
}

/// A short answer in the footer.
pub struct Flash {
    pub text: String,
    pub failed: bool,
    pub until: Instant,
}

impl Ui {
    pub fn new(cx: &ViewContext<'_>, welcome: Option<String>) -> Self {
        let (interest, now) = (Pane::of_interest(cx), Instant::now());
        Self {
            panes: Panes::new(interest, AgentPane::new(cx.wake.clone())),
            stack: Stack::default(),
            tabs: Vec::new(),
            search: None,
            selection: None,
            flash: None,
            welcome,
            armed_at: now,
            interest,
            attended_until: now,
        }
    }

    pub fn guard_gate(&mut self) {
        self.armed_at = Instant::now() + GUARD;
        // Good news about the last gate would read as news about this one.
        self.flash.take_if(|flash| !flash.failed);
    }

    /// Moves the focus to where the run has moved, unless the operator is reading something.
    pub fn follow_run(&mut self, cx: &ViewContext<'_>) {
        let interest = Pane::of_interest(cx);
        let reading = self.panes.zoomed || self.search.is_some() || Instant::now() < self.attended_until;
        if std::mem::replace(&mut self.interest, interest) != interest && !reading {
            self.panes.focus = interest;
        }
    }

    pub fn say(&mut self, result: Result<String>) {
        let (failed, text) = (result.is_err(), result.unwrap_or_else(|error| error_text(&error)));
        let until = Instant::now() + if failed { 3 * FLASH } else { FLASH };
        self.flash = (!text.is_empty()).then_some(Flash { text, failed, until });
    }

    /// The text that scrolling, search and copy apply to now.
    pub fn viewer(&mut self) -> Option<&mut dyn Viewer> {
        match self.stack.top() {
            Some(overlay) => overlay.viewer(),
            None => Some(self.panes.viewer(self.panes.focus)),
        }
    }

    pub fn input(&mut self, input: &Input, shown: &Buffer, cx: &ViewContext<'_>) -> Option<ShellRequest> {
        if matches!(input, Input::Key(_)) {
            (self.flash, self.welcome, self.selection) = (None, None, None);
        }
        let effect = self.route(input, shown, cx);
        self.apply(effect, cx)
    }

    fn route(&mut self, input: &Input, shown: &Buffer, cx: &ViewContext<'_>) -> Effect {
        if self.type_search(input) {
            return Effect::Nothing;
        }
        let action = if let Input::Key(key) = input { Action::bound_to(*key) } else { None };
        if self.stack.layers.is_empty() {
            return self.on_panes(input, action, shown, cx);
        }
        if let Some(viewer) = self.viewer() {
            match (input.motion(), action) {
                (Some(motion), _) => viewer.scroll(motion),
                (
                    _,
                    Some(
                        action @ (Action::Search | Action::NextMatch | Action::PreviousMatch | Action::Copy),
                    ),
                ) => {
                    return self.navigate(action, cx);
                }
                _ => {}
            }
        }
        let top = self.stack.layers.last_mut();
        top.map_or(Effect::Nothing, |top| top.overlay.input(input, &ViewContext { gate: top.gate, ..*cx }))
    }

    /// Says whether the search took the input.
    fn type_search(&mut self, input: &Input) -> bool {
        let Some(search) = &mut self.search else { return false };
        match input {
            _ if input.backs_out() => self.end_search(),
            Input::Key(Key::ENTER) if search.typing => search.typing = false,
            Input::Key(_) | Input::Paste(_) if search.typing => {
                search.editor.input(input);
                let query = Query::new(&search.editor.text());
                self.viewer().into_iter().for_each(|viewer| viewer.search(query.clone()));
            }
            _ => return false,
        }
        true
    }

    fn end_search(&mut self) {
        if let (Some(_), Some(viewer)) = (self.search.take(), self.viewer()) {
            viewer.search(None);
        }
    }

    pub(super) fn focus(&mut self, pane: Pane) {
        if pane != self.panes.focus {
            self.end_search();
        }
        (self.panes.focus, self.attended_until) = (pane, Instant::now() + ATTENTION);
    }

    fn on_panes(
        &mut self,
        input: &Input,
        action: Option<Action>,
        shown: &Buffer,
        cx: &ViewContext<'_>,
    ) -> Effect {
        let numbered = input.char().and_then(|c| Pane::ALL.get((c.to_digit(10)? as usize).checked_sub(1)?));
        match (input, input.motion(), numbered, action) {
            (Input::Wheel(at, _), Some(motion), ..) => {
                self.panes.viewer(self.panes.at(*at).unwrap_or(self.panes.focus)).scroll(motion);
            }
            (_, Some(motion), ..) => {
                self.focus(self.panes.focus);
                self.panes.viewer(self.panes.focus).scroll(motion);
            }
            (_, _, Some(pane), _) => self.focus(*pane),
            (.., Some(action)) => return self.act(action, cx),
            (Input::Key(Key::ESC), ..) => self.panes.zoomed = false,
            (Input::Click(at), ..) => self.press(*at),
            (Input::Drag(at), ..) => self.selection.iter_mut().for_each(|selection| selection.reach(*at)),
            (Input::Release, ..) => return self.release(shown, cx),
            _ => {}
        }
        Effect::Nothing
    }

    pub(super) fn copy(&mut self, text: String) -> Effect {
        self.say(Ok(format!("Copied {}.", count(text.lines().count(), "line"))));
        Effect::Shell(ShellRequest::Copy(text))
    }

    fn act(&mut self, action: Action, cx: &ViewContext<'_>) -> Effect {
        if action.answers_gate() {
            if Instant::now() < self.armed_at {
                self.armed_at = self.armed_at.max(Instant::now() + KEY_REPEAT);
                return Effect::Nothing;
            }
            // Whoever answers a gate is done reading, and wants to see what follows.
            self.attended_until = Instant::now();
            if matches!(action, Action::Approve | Action::Regrade) && cx.facts.view.gate.is_some() {
                self.guard_gate();
            }
        }
        match availability::check(action, cx) {
            Err(why) => Effect::Refuse(why),
            Ok(()) => perform(action, self.panes.decision.chosen(cx), cx)
                .unwrap_or_else(|| self.navigate(action, cx)),
        }
    }

    fn navigate(&mut self, action: Action, cx: &ViewContext<'_>) -> Effect {
        use Action::*;
        if matches!(action, PreviousStep | NextStep | PreviousFold | NextFold) {
            self.focus(Pane::Agent);
            self.panes.show_transcript(true, cx);
        }
        match (action, self.viewer()) {
            (NextMatch | PreviousMatch, Some(viewer)) => viewer.next_match(action == NextMatch),
            (Copy, Some(viewer)) => {
                let text = viewer.copy_text();
                return self.copy(text);
            }
            (Search, _) => {
                self.end_search();
                self.search = Some(self::Search { editor: Editor::line(""), typing: true });
            }
            (NextPane, _) => self.focus(self.panes.focus.after(1)),
            (PreviousPane, _) => self.focus(self.panes.focus.after(Pane::ALL.len() - 1)),
            (Transcript, _) => {
                self.end_search();
                self.panes.show_transcript(self.panes.is_deciding, cx);
                self.focus(Pane::Agent);
            }
            (Zoom, _) => self.panes.zoomed = !self.panes.zoomed,
            (PreviousStep | NextStep, _) => self.panes.agent.turn(action == NextStep, cx),
            (PreviousFold | NextFold, _) => {
                self.panes.agent.view.select(if action == NextFold { 1 } else { -1 })
            }
            (ToggleFold, _) => match self.panes.focus {
                Pane::Agent if self.panes.is_deciding => {
                    return self.panes.decision.chosen(cx).map_or(Effect::Nothing, |row| open_row(row, cx));
                }
                Pane::Agent => return picture(self.panes.agent.view.toggle(), cx),
                _ => return self.navigate(Zoom, cx),
            },
            (Situation, _) => {
                return Effect::open(Reader::new("Run status", |page, cx| {
                    bar::write_in_full(page, &bar::messages(cx));
                }));
            }
            _ => {}
        }
        Effect::Nothing
    }

    fn apply(&mut self, effect: Effect, cx: &ViewContext<'_>) -> Option<ShellRequest> {
        if matches!(effect, Effect::Open(_) | Effect::Close | Effect::ShowStep(_)) {
            self.end_search();
        }
        match effect {
            Effect::Nothing => {}
            Effect::Open(overlay) => self.stack.open(overlay, cx.gate),
            Effect::Close => self.stack.close(),
            Effect::Submit(job) => self.stack.submit(job),
            Effect::Start(job) => self.stack.start(job),
            Effect::Act(action) => {
                self.stack.close_all();
                let effect = self.act(action, cx);
                return self.apply(effect, cx);
            }
            Effect::ShowStep(step) => {
                self.stack.close_all();
                self.focus(Pane::Agent);
                self.panes.show_transcript(true, cx);
                self.panes.agent.view.show_step(step);
            }
            Effect::Refuse(why) => self.say(Err(color_eyre::eyre::eyre!(why))),
            Effect::Shell(request) => {
                if matches!(request, ShellRequest::Wipe) {
                    self.stack.close();
                }
                return Some(request);
            }
        }
        None
    }
}

/// A file opens in the diff, and anything else with its proof.
fn open_row(row: &Row, cx: &ViewContext<'_>) -> Effect {
    if let (Some(About::File(path)), Some(build)) = (&row.about, cx.state.latest_build()) {
        return Diff::of_round(build, cx).map_or(Effect::Nothing, |diff| Effect::open(diff.at_file(path)));
    }
    let (title, row) = (format!("{} {}", row.kind, row.id), row.clone());
    Effect::open(Reader::new(title.trim(), move |page, cx| decision::write_in_full(page, &row, cx)))
}

pub(super) fn picture(name: Option<String>, cx: &ViewContext<'_>) -> Effect {
    name.map_or(Effect::Nothing, |name| Effect::open(Picture::new(Some(&name), cx)))
}
