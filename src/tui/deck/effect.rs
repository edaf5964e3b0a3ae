//! What an input leads to, and what every overlay can do.

use color_eyre::eyre::Result;
use futures_util::{FutureExt, future::LocalBoxFuture};
use ratatui::{buffer::Buffer, layout::Rect};

use super::{action::Action, context::ViewContext, viewer::Viewer};
use crate::{
    link,
    run::{Command, GateId, StepId, decide},
    tui::{input::Input, widgets::Editor},
};

/// Background work, and what to say once it is done.
pub type Job = LocalBoxFuture<'static, Result<String>>;

pub enum Effect {
    Nothing,
    Open(Box<dyn Overlay>),
    /// Closes the top overlay and keeps what was typed in it.
    Close,
    /// Closes the top overlay and starts its job. What was typed is kept until the job has succeeded.
    Submit(Job),
    Start(Job),
    /// Closes every overlay, then acts.
    Act(Action),
    ShowStep(StepId),
    Refuse(String),
    Shell(ShellRequest),
}

/// What only the terminal's owner can do.
pub enum ShellRequest {
    Copy(String),
    /// Passes the top overlay's editor to the user's own, in a file with this suffix.
    Edit(&'static str),
    /// Lends the terminal to a shell at this gate.
    GateShell(GateId),
    NextTheme,
    NextLane,
    /// Graphics lie outside the cells, so only a fresh start removes them.
    Wipe,
    Leave,
}

impl Effect {
    pub fn open(overlay: impl Overlay + 'static) -> Self {
        Self::Open(Box::new(overlay))
    }

    pub fn start(job: Result<Job, String>) -> Self {
        job.map_or_else(Self::Refuse, Self::Start)
    }
}

pub trait Overlay {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>);

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect;

    /// The text that scrolling, search and copy apply to.
    fn viewer(&mut self) -> Option<&mut dyn Viewer> {
        None
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        None
    }

    /// If set, it is kept when closed, and comes back in place of a new one that gives the same name.
    fn draft_name(&self) -> Option<&str> {
        None
    }

    /// It sits below the panes, which stay bright and live.
    fn docked_height(&self) -> Option<u16> {
        None
    }
}

/// Sends `command`, unless the state already shows that the engine would decline it.
pub fn order(cx: &ViewContext<'_>, command: Command, said: &str) -> Result<Job, String> {
    decide(cx.state, &command)?;
    let (run, said) = (cx.run.clone(), said.to_owned());
    Ok(async move { link::send(&run, command).await.map(|()| said) }.boxed_local())
}

/// A job that has nothing left to do.
pub fn done(said: String) -> Job {
    std::future::ready(Ok(said)).boxed_local()
}
