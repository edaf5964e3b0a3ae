//! One engine, from taking over a run to leaving it.

use std::{sync::Arc, time::Duration};

use color_eyre::eyre::Result;
use tokio::signal::unix::{SignalKind, signal};

use super::notify::Notifier;
use crate::{
    harness::Harness,
    link::{Refusal, Server},
    run::{Command, Event, Pause, PauseCause, State, decide, text::Secrets},
    sandbox::{self, Policy},
    settings::{self, Config, Paths, Prompts, criteria},
    store::{self, EngineLock, JournalReader, Recorder, RunDir},
};

/// How long an engine that was started for a command waits for it.
const STANDBY: Duration = Duration::from_secs(5);

/// What keeps an engine's process alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineMode {
    /// It stays through a pause that a command can end.
    Detached,
    /// Someone waits for its exit code, so it stays only through the operator's own pause.
    Headless,
    /// It came to take a command and leaves again, unless that sets the run going.
    Standby,
}

impl EngineMode {
    /// Any other pause is mended in the environment or the config, which only a new engine reads.
    pub fn stays_for(self, state: &State) -> bool {
        use PauseCause::{Budget, Dispute, Handoff, NoProgress, Operator, TimeLimit};
        let through = |cause| match self {
            Self::Detached => matches!(cause, Operator | Budget | TimeLimit | NoProgress | Handoff | Dispute),
            Self::Headless => cause == Operator,
            Self::Standby => false,
        };
        state.ending.is_none() && state.pause.as_ref().is_none_or(|pause| through(pause.cause))
    }
}

pub struct Engine {
    // First, so that clients lose the socket before they can see the lock free.
    server: Server,
    recorder: Recorder,
    harness: Arc<Harness>,
    notifier: Notifier,
}

impl Engine {
    /// Takes over a run and settles what its last engine left open. With `hold`, a run that was cut off stays
    /// still until it is told to resume.
    pub fn start(paths: &Paths, run: RunDir, lock: EngineLock, hold: bool) -> Result<Self> {
        let setup = JournalReader::open(&run.journal())?.begin()?.setup;
        let config = Arc::new(Config::load(paths, setup.config_file.as_deref())?);
        let prompts = Arc::new(Prompts::load(paths)?);
        let recorder = Recorder::open(run.clone(), lock, Self::secrets(&config))?;
        recorder.record(recorder.read(|state| recovery(state, hold)))?;

        let server = Server::bind(&run, recorder.live())?;
        let mut policy = Policy::new(run.path(), run.path().join("cache"));
        policy.protected = [paths.config.clone(), paths.data.clone(), server.folder().to_owned()].into();
        policy.protected.extend(setup.config_file);
        (policy.pass_env, policy.enforce) = (config.pass_env.clone(), setup.sandbox);
        let notifier = Notifier::new(config.notify.clone(), &run);
        let harness = Arc::new(Harness::new(recorder.clone(), config, prompts, policy));
        Ok(Self { server, recorder, harness, notifier })
    }

    /// The values in our environment that nothing stored may hold.
    pub fn secrets(config: &Config) -> Secrets {
        let agents = config.agent_names().into_iter().filter_map(|name| config.agent(name).ok());
        let names = agents.flat_map(|agent| agent.key_env.into_iter().chain(agent.pass_env));
        Secrets::new(sandbox::secrets(&names.chain(config.pass_env.clone()).collect::<Vec<_>>()))
    }

    /// Carries out a command as if a client had sent it.
    pub fn handle_command(&self, command: &Command) -> Result<()> {
        let events = self.recorder.read(|state| decide(state, command)).map_err(Refusal)?;
        match command {
            Command::ReloadCriteria | Command::Resume | Command::Rewind { .. } => self.reload_criteria()?,
            Command::Preview { on } => self.harness.preview(*on),
            _ => {}
        }
        self.recorder.record(events)
    }

    /// Returns when there is nothing left to do or wait for.
    pub async fn serve(mut self, mode: EngineMode) -> Result<()> {
        let served = self.run_loop(mode).await;
        let Self { server, recorder, harness, notifier } = self;
        drop(server);
        harness.finish().await;
        let run = recorder.run().clone();
        drop((harness, recorder));
        // Fills the cache that `list` reads.
        store::summary(&run).ok();
        notifier.finish().await;
        served
    }

    async fn run_loop(&mut self, mut mode: EngineMode) -> Result<()> {
        let mut criteria_saves =
            settings::watch(&self.recorder.read(|state| state.setup.criteria_file.clone()))?;
        // An answer on its way to a run at rest was given to the verdict as it is stored.
        if self.recorder.read(State::is_active) {
            self.reload_criteria()?;
        }
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        // A closed terminal changes nothing, and a file past its size limit is an error like any other.
        let _ignored = (signal(SignalKind::hangup())?, signal(SignalKind::from_raw(libc::SIGXFSZ))?);

        let harness = self.harness.clone();
        let (mut work, mut busy) = (std::pin::pin!(harness.run()), harness.busy());
        let mut standby = std::pin::pin!(tokio::time::sleep(STANDBY));
        let mut awaits_command = mode == EngineMode::Standby;
        loop {
            let (records, active, stays) = self.recorder.read(|state| {
                self.notifier.observe(state);
                (state.records, state.is_active(), mode.stays_for(state) || state.pending_audit().is_some())
            });
            if active && mode == EngineMode::Standby {
                mode = EngineMode::Detached;
            }
            if !(stays || awaits_command || self.server.has_commanders() || *busy.borrow_and_update() > 0) {
                return Ok(());
            }
            tokio::select! {
                failed = &mut work => return failed,
                request = self.server.next() => {
                    if let Some(request) = request {
                        awaits_command = false;
                        request.reply.send(self.handle_command(&request.command).map_err(|error| format!("{error:#}"))).ok();
                    }
                }
                () = criteria_saves.changed() => self.reload_criteria()?,
                _ = interrupt.recv() => self.quit()?,
                _ = terminate.recv() => self.quit()?,
                () = &mut standby, if awaits_command => awaits_command = false,
                _ = busy.changed() => {}
                () = self.recorder.until(|state| (state.records != records).then_some(())) => {}
            }
        }
    }

    /// Cuts short what is under way, and books it, instead of dying in the middle of it.
    fn quit(&self) -> Result<()> {
        self.harness.preview(false);
        let events = self
            .recorder
            .read(|state| interruption(state, "Its engine was told to quit.", state.ending.is_none()));
        self.recorder.record(events)
    }

    /// A broken save leaves the last good version in force.
    fn reload_criteria(&self) -> Result<()> {
        let event = self.recorder.read(|state| match criteria::load(&state.setup.criteria_file) {
            Ok(criteria) if criteria != *state.criteria() => Some(Event::CriteriaChanged { criteria }),
            loaded => {
                let error = loaded.err().map(|error| format!("{error:#}"));
                (error != state.criteria_fault).then_some(Event::CriteriaFault { error })
            }
        });
        self.recorder.record(event)
    }
}

/// A request that the last engine never settled may have been billed in full, so it is booked in full.
fn recovery(state: &State, hold: bool) -> Vec<Event> {
    let cut_off = state.holds.iter().map(|held| Event::Spent {
        step: held.step,
        hold: Some(held.id),
        spend: Some(held.worst.clone()),
    });
    let interrupted = interruption(state, "Its engine ended.", hold && state.is_active());
    [Event::EngineStarted].into_iter().chain(cut_off).chain(interrupted).collect()
}

fn interruption(state: &State, detail: &str, pause: bool) -> Vec<Event> {
    let dropped = state.pending_audit().map(|_| Event::AuditsDropped { reason: detail.to_owned() });
    let paused = pause
        .then(|| Event::Paused(Pause::new(PauseCause::Interrupted, format!("{detail} Resume to go on."))));
    dropped.into_iter().chain(paused).collect()
}
