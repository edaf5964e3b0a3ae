//! The run screen. It sleeps until something happens, then redraws only what changed.

mod absence;
mod action;
mod availability;
mod bar;
mod context;
mod effect;
mod header;
mod mouse;
mod overlays;
mod page;
mod panes;
mod perform;
mod selection;
mod stack;
mod ui;
mod view;
mod viewer;
mod watched;

use std::{sync::Arc, time::Duration};

use color_eyre::eyre::Result;
use futures_util::{FutureExt, future::OptionFuture};
use jiff::Timestamp;
use ratatui::layout::Rect;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use self::{
    effect::ShellRequest,
    panes::Pane,
    ui::Ui,
    watched::{Redraw, Watched},
};
use super::{input::Input, shell::Shell};
use crate::{
    control::GateShell,
    run::{GateId, Phase, text::one_line},
    settings::{Config, Paths},
    store::RunDir,
};

/// A stream is given this many times what its last frame took before it gets another, within these bounds.
/// The first words after a pause are then drawn at once, and a flood cannot saturate the processor or delay a key.
const REST: (u32, Duration, Duration) = (20, Duration::from_millis(14), Duration::from_millis(40));

/// Shows `run` until the operator leaves. Returns true if a signal asked the whole program to end.
pub async fn watch(shell: &mut Shell, paths: &Paths, config: &Config, run: RunDir) -> Result<bool> {
    let woken = Arc::new(Notify::new());
    let waker = Arc::clone(&woken);
    let watched = Watched::open(run, paths, Arc::new(move || waker.notify_one()))?;
    let cx = watched.context(&shell.theme);
    let ui = Ui::new(&cx, absence::since_you_left(cx.run, cx.state, cx.unit()));
    let announced = (cx.phase, cx.gate);
    let mut deck = Deck { shell, watched, ui, woken, bell: config.notify.bell, announced, tabs: Rect::ZERO };
    let signalled = deck.run().await;
    absence::remember(&deck.watched.follower.run, &deck.watched.follower.state);
    // An answer given just before leaving must still arrive.
    while let Some(result) = deck.ui.stack.finished().await {
        result?;
    }
    signalled
}

struct Deck<'a> {
    shell: &'a mut Shell,
    watched: Watched,
    ui: Ui,
    woken: Arc<Notify>,
    bell: bool,
    /// The phase and gate that the operator has been told of.
    announced: (Phase, GateId),
    tabs: Rect,
}

impl Deck<'_> {
    async fn run(&mut self) -> Result<bool> {
        let (mut redraw, mut rested_at, mut tick) = (Redraw::All, None, None);
        loop {
            let began = Instant::now();
            redraw = redraw.max(self.watched.settle());
            self.present(redraw)?;
            match redraw {
                Redraw::All => tick = self.next_tick(),
                Redraw::Clean => {}
                _ => rested_at = Some(began + (began.elapsed() * REST.0).clamp(REST.1, REST.2)),
            }
            let change = async {
                if let Some(at) = rested_at.filter(|at| *at > Instant::now()) {
                    sleep_until(at).await;
                }
                self.watched.changed().await
            };
            redraw = Redraw::All;
            tokio::select! {
                biased;
                input = self.shell.next() => if let Some(signalled) = self.take_typed(input?).await? {
                    return Ok(signalled);
                },
                Some(result) = self.ui.stack.finished() => {
                    self.watched.catch_up()?;
                    self.ui.say(result);
                }
                () = self.woken.notified() => {}
                Some(()) = OptionFuture::from(tick.map(sleep_until)) => {}
                changed = change => redraw = changed.map(|()| Redraw::Clean)?,
            }
        }
    }

    /// Takes `first` and whatever else has been typed, so that a burst of keys costs one frame.
    /// Returns, if it is time to leave, whether a signal said so.
    async fn take_typed(&mut self, first: Input) -> Result<Option<bool>> {
        let mut next = Some(first);
        while let Some(input) = next {
            match input {
                Input::Quit => return Ok(Some(true)),
                Input::Redraw => self.watched.forget_layout(),
                _ => {}
            }
            let cx = self.watched.context(&self.shell.theme);
            match self.ui.input(&input, self.shell.terminal.shown(), &cx) {
                Some(ShellRequest::Leave) => return Ok(Some(false)),
                Some(ShellRequest::Copy(text)) => self.shell.terminal.copy(&text)?,
                Some(ShellRequest::Edit(suffix)) => self.edit_outside(suffix).await,
                Some(ShellRequest::GateShell(gate)) => {
                    let said = self.gate_shell(gate).await;
                    self.watched.catch_up()?;
                    self.watched.settle();
                    self.ui.say(said);
                }
                Some(ShellRequest::Wipe) => self.shell.terminal.start_afresh()?,
                Some(ShellRequest::NextLane) => self.watched.focus_next_lane(),
                Some(ShellRequest::NextTheme) => {
                    let said = format!(
                        "To keep this theme, put theme = {:?} in the config.",
                        self.shell.next_theme()
                    );
                    self.ui.say(Ok(said));
                    self.watched.forget_layout();
                }
                None => {}
            }
            next = self.shell.next().now_or_never().transpose()?;
        }
        Ok(None)
    }

    async fn gate_shell(&mut self, gate: GateId) -> Result<String> {
        let cx = self.watched.context(&self.shell.theme);
        let shell = GateShell::open(cx.paths, cx.run, cx.state, gate).await?;
        match self.shell.lend_terminal(shell.command(&[]), &shell.greeting()).await {
            Ok(exit) if exit.code().is_some() => shell.hand_in().await,
            Ok(_) => shell.keep().await,
            Err(error) => shell.keep().await.and(Err(error.wrap_err("cannot start your shell"))),
        }
    }

    async fn edit_outside(&mut self, suffix: &str) {
        let Some(editor) = self.ui.stack.top().and_then(|overlay| overlay.editor()) else { return };
        let edited = self.shell.edit(&editor.text(), suffix).await.map(|text| editor.set_text(&text));
        self.ui.say(edited.map(|()| String::new()));
    }

    fn present(&mut self, redraw: Redraw) -> Result<()> {
        match redraw {
            Redraw::Clean => {}
            Redraw::All => self.present_all()?,
            _ if self.ui.is_covered() || self.ui.selection.is_some() => {}
            _ => self.present_stream(redraw == Redraw::TranscriptAndCost)?,
        }
        self.shell.terminal.flush()
    }

    fn present_all(&mut self) -> Result<()> {
        let (Shell { terminal, theme, theme_fault, .. }, ui) = (&mut *self.shell, &mut self.ui);
        let cx = self.watched.context(theme);
        let (phase, gate) = std::mem::replace(&mut self.announced, (cx.phase, cx.gate));
        let new_gate = cx.facts.view.gate.is_some() && cx.gate != gate;
        if new_gate {
            ui.guard_gate();
        }
        if self.bell && (new_gate || (phase != cx.phase && cx.phase != Phase::Running)) {
            terminal.ring();
        }
        terminal.set_title(format!("{} · {} · sprintdeck", cx.badge().0, one_line(&cx.facts.view.title)))?;
        ui.flash.take_if(|flash| flash.until <= Instant::now());
        ui.follow_run(&cx);

        let screen = terminal.shown().area;
        let frame = ui.arrange(screen, theme_fault.as_deref(), &cx);
        self.tabs = frame.tabs;
        ui.panes.agent.update(ui.panes.room(Pane::Agent), &cx);
        terminal.paint(screen, theme.base, |buf| ui.draw(buf, &frame, &cx))
    }

    fn present_stream(&mut self, cost_moved: bool) -> Result<()> {
        let (Shell { terminal, theme, .. }, panes) = (&mut *self.shell, &mut self.ui.panes);
        let cx = self.watched.context(theme);
        let room = panes.room(Pane::Agent);
        if !panes.is_deciding && panes.agent.update(room, &cx) {
            panes.agent.paint_changes(terminal, room, theme)?;
        }
        if cost_moved {
            terminal.paint(panes.place(Pane::Cost), theme.base, |buf| panes.draw(Pane::Cost, buf, &cx))?;
            terminal.paint(self.tabs, theme.base, |buf| drop(header::tabs(buf, self.tabs, panes, &cx)))?;
        }
        Ok(())
    }

    /// When the screen next changes by time alone; never, once the run has ended.
    fn next_tick(&self) -> Option<Instant> {
        let (follower, now) = (&self.watched.follower, Instant::now());
        let elapsed = follower.state.elapsed(Timestamp::now());
        let counts_down = follower.live.wait().is_some()
            || self.watched.facts.view.gate.is_some_and(|gate| gate.deadline.is_some());
        let unit = if counts_down || elapsed.as_secs() < 3600 { 1000 } else { 60_000 };
        let clock = now + Duration::from_millis(unit - elapsed.as_millis() as u64 % unit);
        let due = [
            follower.state.request().ending.is_none().then_some(clock),
            self.ui.flash.as_ref().map(|flash| flash.until),
            Some(self.ui.armed_at).filter(|at| *at > now),
        ];
        due.into_iter().flatten().min()
    }
}
