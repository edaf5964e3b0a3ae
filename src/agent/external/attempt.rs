//! The life of one process: it is told the message, watched, steered and ended.

use std::{collections::HashSet, fs, pin::pin, time::Duration};

use async_trait::async_trait;
use color_eyre::eyre::{Report, Result};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{Instant, MissedTickBehavior, interval};

use super::{Link, Malformed, calls::Calls};
use crate::{
    agent::{Halt, SessionConfig, Turn, instructions::set_hidden},
    run::{Activity, ContextPolicy, words::span},
    sandbox::Launch,
    settings::{AgentConfig, write_atomically},
    tools::mcp,
};

const TICK: Duration = Duration::from_secs(1);
/// How long an interrupted program has to report what it spent, and a finished one to save its session.
const GRACE: Duration = Duration::from_secs(3);
const SESSION_FILE: &str = "session-id";

/// The protocol of one kind of program.
#[async_trait]
pub trait Dialect: Default + Send + Sync + 'static {
    /// Whether `prepare` can keep the program from reading the instructions in its checkout.
    fn can_ignore_project(&self, _definition: &AgentConfig) -> bool {
        true
    }

    /// Forgets the last process, and says how to start the next.
    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Launch, Halt>;

    /// Begins the exchange that leads to the agent being told `text`.
    fn open(&mut self, link: &Link, text: String, attempt: &mut Attempt) -> Result<()>;

    fn on_message(
        &mut self,
        link: &Link,
        line: &[u8],
        attempt: &mut Attempt,
    ) -> Result<Progress, AttemptError>;

    /// Whether the agent has been told the opening text, and can be steered.
    fn is_working(&self) -> bool;

    fn steer(&mut self, link: &Link, text: String, through: usize, attempt: &mut Attempt);

    /// Passes on a notice of the sandbox, if the program takes messages in mid-turn.
    fn notify(&mut self, link: &Link, text: String);

    fn tick(&mut self, link: &Link, attempt: &mut Attempt);

    fn interrupt(&mut self, link: &Link);

    /// Books whatever the process spent and did not report.
    fn close(&mut self, attempt: &mut Attempt) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Working,
    /// The agent has ended its turn.
    Done,
}

pub enum AttemptError {
    Halt(Halt),
    /// A plan's allowance is used up.
    Limit {
        reason: String,
        until: Option<Timestamp>,
    },
    /// Its API fails in a way that passes.
    Outage(String),
    /// The program died or hung. The phrase follows its name.
    Broken(String),
}

impl AttemptError {
    pub fn must_renew_login() -> Self {
        Self::Broken("must renew its login".to_owned())
    }
}

impl From<Halt> for AttemptError {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Report> for AttemptError {
    fn from(error: Report) -> Self {
        Self::Halt(error.into())
    }
}

pub struct Attempt<'a> {
    pub settings: &'a SessionConfig,
    pub turn: &'a Turn,
    /// The step's whole brief.
    pub task: &'a str,
    pub calls: Calls,
    /// The conversation to take up, as the program names it.
    pub session: Option<String>,
    /// A subscription pays.
    pub notional: bool,
    pub(super) heard: bool,
    /// Where the steering that went out with the opening text ends.
    opening_steering: Option<usize>,
    context_full: bool,
    stopping: Option<AttemptError>,
    /// The kinds of message that were reported as malformed.
    reported: HashSet<String>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(settings: &'a SessionConfig, turn: &'a Turn, task: &'a str) -> Self {
        Self {
            settings,
            turn,
            task,
            calls: Calls::default(),
            session: None,
            notional: false,
            heard: false,
            opening_steering: None,
            context_full: false,
            stopping: None,
            reported: HashSet::new(),
        }
    }

    pub(super) async fn run(&mut self, dialect: &mut impl Dialect, text: &str) -> Result<(), AttemptError> {
        if !self.settings.instructions.fixed || dialect.can_ignore_project(&self.settings.definition) {
            return self.run_process(dialect, text).await;
        }
        set_hidden(&self.turn.sandbox, true).await?;
        let ended = self.run_process(dialect, text).await;
        set_hidden(&self.turn.sandbox, false).await?;
        ended
    }

    async fn run_process(&mut self, dialect: &mut impl Dialect, text: &str) -> Result<(), AttemptError> {
        self.session = self.kept(SESSION_FILE);
        let launch = dialect.prepare(self).await?;
        let mut link = Link::open(&self.turn.sandbox, launch).await?;
        let ended = self.converse(dialect, &mut link, text).await;
        // A program that is still at work would keep spending after its input closes.
        let at_rest = ended.is_ok() && self.stopping.is_none();
        link.close(if at_rest { GRACE } else { Duration::ZERO }).await;
        self.calls.abandon(self.turn);
        dialect.close(self)?;
        self.stopping.take().map_or(ended, Err)
    }

    async fn converse(
        &mut self,
        dialect: &mut impl Dialect,
        link: &mut Link,
        text: &str,
    ) -> Result<(), AttemptError> {
        let (opening, turn) = (self.opening(text), self.turn);
        dialect.open(link, opening, self)?;
        let (mut steered, mut aborted, mut ticks) =
            (self.opening_steering.unwrap_or(0), pin!(turn.aborted()), interval(TICK));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut last_heard, mut interrupted) = (Instant::now(), None::<Instant>);
        loop {
            tokio::select! {
                biased;
                halt = &mut aborted, if self.stopping.is_none() => self.stop(halt),
                (text, through) = turn.steering_after(steered), if self.stopping.is_none() && dialect.is_working() => {
                    steered = through;
                    dialect.steer(link, text, through, self);
                }
                // With no call open, a message could start a turn of its own.
                notices = turn.sandbox.next_notices(), if self.stopping.is_none() && self.calls.any_open() => {
                    notices.iter().for_each(|notice| turn.show(Activity::Notice(notice)));
                    dialect.notify(link, format!("[{}]", notices.join("]\n[")));
                }
                _ = ticks.tick() => {
                    if interrupted.is_some_and(|since| since.elapsed() > GRACE) {
                        return Ok(());
                    }
                    self.stop_if_silent(last_heard.elapsed(), dialect.is_working());
                    dialect.tick(link, self);
                }
                line = link.receive() => {
                    last_heard = Instant::now();
                    if dialect.on_message(link, &line.map_err(AttemptError::Broken)?, self)? == Progress::Done {
                        return Ok(());
                    }
                }
            }
            if self.stopping.is_some() && interrupted.is_none() {
                if !dialect.is_working() {
                    return Ok(());
                }
                dialect.interrupt(link);
                interrupted = Some(Instant::now());
            }
        }
    }

    /// The text, after the brief if the agent would otherwise lack it, and before any steering that waits.
    fn opening(&mut self, text: &str) -> String {
        let brief = (self.session.is_none() && !text.contains(self.task)).then_some(self.task);
        let (steering, through) = self.turn.steering().unzip();
        self.opening_steering = through;
        let parts = [brief, Some(text), steering.as_deref()].into_iter().flatten();
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    fn stop_if_silent(&mut self, silence: Duration, working: bool) {
        let slack = match working {
            false => mcp::START_LIMIT,
            true if self.calls.any_open() => Duration::from_secs(self.settings.limits.command_seconds),
            true => Duration::ZERO,
        };
        if silence > self.settings.definition.silence + slack {
            self.stop(AttemptError::Broken(format!("said nothing for {}", span(silence))));
        }
    }

    /// The role's standing instructions, fitted to a program that expects a person and reads some files by itself.
    pub fn instructions(&self, read_anyway: &[&str]) -> Result<String> {
        let SessionConfig { system, instructions, prompts, .. } = self.settings;
        let fixed = instructions.fixed;
        let files: Vec<_> =
            instructions.files.iter().filter(|found| fixed || !read_anyway.contains(&&*found.file)).collect();
        prompts.render("external/system", json!({"role": system, "fixed": fixed, "instruction_files": files}))
    }

    /// Call it once the agent has the opening text in this session.
    pub fn heard_in(&mut self, session: &str) -> Result<()> {
        if !std::mem::replace(&mut self.heard, true) {
            self.keep(SESSION_FILE, session)?;
            self.turn.heard()?;
            self.opening_steering.map(|through| self.turn.steering_delivered(through)).transpose()?;
        }
        Ok(())
    }

    /// The next attempt begins a new session, with the whole brief.
    pub fn session_lost(&mut self, reason: &str) -> AttemptError {
        self.turn.show(Activity::Notice(
            "The agent's earlier conversation is lost; it starts again from the brief",
        ));
        self.keep(SESSION_FILE, "")
            .map_or_else(AttemptError::from, |()| AttemptError::Broken(format!("could not resume: {reason}")))
    }

    /// Says that a message was skipped. Once for each kind, since a stream can have thousands.
    pub fn report(&mut self, malformed: &Malformed) {
        if self.reported.insert(malformed.kind.clone()) {
            let problem = malformed.describe(&self.settings.definition.name);
            self.turn
                .show(Activity::Notice(&format!("The transcript or the cost may be incomplete: {problem}")));
        }
    }

    /// Pauses the run, for a message that cannot be skipped.
    pub fn reject(&self, malformed: Malformed) -> AttemptError {
        malformed.into_error(&self.settings.definition.name).into()
    }

    /// Stores a note with the conversation, for later attempts and engines. An empty one counts as none.
    pub fn keep(&self, name: &str, text: &str) -> Result<()> {
        write_atomically(&self.settings.session.join(name), text)
    }

    pub fn kept(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.settings.session.join(name)).ok().filter(|text| !text.is_empty())
    }

    pub fn gauge(&mut self, tokens: u64, window: u64) {
        let resets = self.settings.role_config.context == ContextPolicy::Reset;
        // The program's own compaction must not come first.
        let most = if resets { window / 4 * 3 } else { window };
        let limit = self.settings.role_config.context_tokens.map_or(most, |chosen| chosen.min(most));
        self.turn.context(tokens, limit);
        self.context_full = resets && tokens >= limit && !self.turn.is_handing_over();
    }

    /// Call it where the agent can stop without losing anything. If it should, it is made to.
    pub fn checkpoint(&mut self) {
        if let Err(halt) = self.objection() {
            self.stop(halt);
        }
    }

    fn objection(&mut self) -> Result<(), Halt> {
        self.turn.checkpoint()?;
        self.turn.meter.within_budget(self.notional)?;
        self.calls.circling.take().map_or(Ok(()), Err)?;
        // Every attempt gets something done, however small the limit is.
        if self.context_full && self.calls.finished_any() { Err(Halt::ContextFull) } else { Ok(()) }
    }

    /// Has the agent interrupted. The first reason given is the attempt's outcome.
    pub fn stop(&mut self, reason: impl Into<AttemptError>) {
        self.stopping.get_or_insert(reason.into());
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }
}
