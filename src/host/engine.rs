//! One engine, from taking over a run to leaving it.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use color_eyre::eyre::{Result, eyre};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use super::{commands::Commands, notify::Notifier};
use crate::{
    harness::{Harness, base_policy},
    link::Server,
    run::{
        Command, Pause, PauseCause, State, halt, leaving_at_gates, quitting, recovery, text::Secrets,
        words::span,
    },
    sandbox,
    settings::{self, Config, Paths, Prompts},
    store::{self, EngineLock, JournalReader, Recorder, RunDir},
};

/// How long an engine that was started for a command waits for it.
const STANDBY: Duration = Duration::from_secs(5);
const SYNC_DELAY: Duration = Duration::from_millis(50);

/// What keeps an engine's process alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EngineMode {
    /// It stays through a pause that a command can end.
    Detached,
    /// Someone waits for its exit code, so it stays only through the operator's own pause.
    Headless,
    /// The same, and it pauses the run rather than wait at a gate.
    HeadlessUntilGate,
    /// It came to take a command and leaves again, unless that resumes the run.
    Standby,
}

impl EngineMode {
    /// Any other pause is fixed in the environment or the config, which only a new engine reads.
    pub fn stays_for(self, state: &State) -> bool {
        use PauseCause::{Budget, Dispute, HandEdit, Handoff, NoProgress, Operator, TimeLimit};
        let through = |cause| match self {
            Self::Detached => {
                matches!(cause, Operator | Budget | TimeLimit | NoProgress | Handoff | Dispute | HandEdit)
            }
            Self::Headless | Self::HeadlessUntilGate => cause == Operator,
            Self::Standby => false,
        };
        state.is_active() || (!state.has_ended() && state.pause().is_some_and(|pause| through(pause.cause)))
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
    pub async fn start(paths: &Paths, run: RunDir, lock: EngineLock, hold: bool) -> Result<Self> {
        let mut state = JournalReader::open(&run.journal())?.begin()?;
        let config = Arc::new(Config::of_run(paths, &state.setup)?);
        let mut notifier = Notifier::new(config.notify.clone(), &run, Self::secrets(&config, Some(&run)));
        let started = (|| {
            let prompts = Arc::new(Prompts::load(paths)?);
            let recorder = Recorder::open(run.clone(), lock, Self::secrets(&config, Some(&run)))?;
            recorder.record(recorder.read(|state| recovery(state, hold)))?;
            Ok((prompts, Server::bind(&run, recorder.live())?, recorder))
        })();
        let (prompts, server, recorder) = match started {
            Ok(started) => started,
            // Whoever sends a command gets its result directly.
            Err(error) if hold => return Err(error),
            Err(error) => {
                state = store::load(&run).unwrap_or(state);
                notifier.report_failure(&state, &error);
                notifier.finish().await;
                return Err(error);
            }
        };
        let setup = recorder.read(|state| state.setup.clone());
        tokio::task::spawn_blocking(sandbox::end_leftovers).await?;
        let mut policy = base_policy(paths, &run, &setup, &config);
        policy.protected.push(server.folder().to_owned());
        let harness = Arc::new(Harness::new(recorder.clone(), config, prompts, policy, paths));
        if !hold && setup.forked_from.is_none() {
            harness.payers.assume_unchanged(&setup);
        }
        tracing::info!(run = run.id(), hold, "engine started");
        Ok(Self { server, recorder, harness, notifier })
    }

    /// The values in our environment, and in the run's copied files, that nothing stored may hold.
    pub fn secrets(config: &Config, run: Option<&RunDir>) -> Secrets {
        let agents = config.agent_names().into_iter().filter_map(|name| config.agent(name).ok());
        let names = agents.flat_map(|agent| agent.key_env.into_iter().chain(agent.pass_env));
        let mut values = sandbox::secrets(&names.chain(config.pass_env.clone()).collect::<Vec<_>>());
        values.extend(run.into_iter().flat_map(|run| crate::workspace::InputFiles::of(run.path()).secrets()));
        Secrets::new(values)
    }

    pub fn state(&self) -> watch::Receiver<State> {
        self.recorder.state()
    }

    fn commands(&self) -> Commands {
        Commands { recorder: self.recorder.clone(), harness: self.harness.clone() }
    }

    /// Carries out a command as if a client had sent it.
    pub async fn handle_command(&self, command: &Command) -> Result<()> {
        self.commands().handle(command).await
    }

    /// Returns when there is nothing left to do or wait for.
    pub async fn serve(mut self, mode: EngineMode) -> Result<()> {
        let served = AssertUnwindSafe(self.run_loop(mode)).catch_unwind().await;
        let served = served
            .unwrap_or_else(|_| Err(eyre!("the engine crashed\nhint: This is a bug; please report it.")));
        let Self { server, recorder, harness, mut notifier } = self;
        drop(server);
        harness.finish().await;
        let served = served.and(recorder.sync().await);
        if let Err(error) = &served {
            recorder.read(|state| notifier.report_failure(state, error));
        }
        let run = recorder.run().clone();
        drop((harness, recorder));
        store::cache_final_view(&run);
        notifier.finish().await;
        served
    }

    /// Serves a run that only tries an agent. It notifies nobody, and pauses rather than retry or pass `limit`.
    pub async fn serve_trial(mut self, limit: Duration) -> Result<()> {
        self.notifier.silence();
        let (recorder, mut live) = (self.recorder.clone(), self.recorder.live());
        let watch = async {
            let waits = tokio::time::timeout(limit, live.wait_for(|live| live.wait().is_some())).await;
            let reason = waits.ok().and_then(|live| Some(live.ok()?.wait()?.reason.clone()));
            let detail = reason.map_or_else(
                || format!("It did not finish within {}.", span(limit)),
                |reason| format!("It would have to try again: {reason}."),
            );
            let pause = Pause::new(PauseCause::Interrupted, detail);
            recorder.record(recorder.read(|state| halt(state, state.request().lane, pause)))?;
            std::future::pending().await
        };
        tokio::select! {
            served = self.serve(EngineMode::Headless) => served,
            failed = watch => failed,
        }
    }

    async fn run_loop(&mut self, mut mode: EngineMode) -> Result<()> {
        let mut criteria_saves =
            settings::watch(&self.recorder.read(|state| state.setup.criteria_file.clone()))?;
        // An answer on its way to a run at rest was given to the verdict as it is stored.
        if self.recorder.read(State::is_active) {
            self.commands().reload_criteria()?;
        }
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        // A closed terminal changes nothing, and a file past its size limit is an error like any other.
        let _ignored = (signal(SignalKind::hangup())?, signal(SignalKind::from_raw(libc::SIGXFSZ))?);

        let harness = self.harness.clone();
        let (mut work, mut busy) = (std::pin::pin!(harness.run()), harness.busy());
        let mut syncing = std::pin::pin!(keep_synced(self.recorder.clone()));
        let mut standby = std::pin::pin!(tokio::time::sleep(STANDBY));
        let mut answering = FuturesUnordered::new();
        let mut awaits_command = mode == EngineMode::Standby;
        loop {
            if mode == EngineMode::HeadlessUntilGate {
                // The gate is announced first, as it would be to an engine that stayed.
                self.recorder.read(|state| self.notifier.observe(state));
                self.recorder.record(self.recorder.read(leaving_at_gates))?;
            }
            let (records, active, stays) = self.recorder.read(|state| {
                self.notifier.observe(state);
                (
                    state.records,
                    state.is_active(),
                    mode.stays_for(state)
                        || state.pending_extras().next().is_some()
                        || self.harness.is_previewing(),
                )
            });
            if active && mode == EngineMode::Standby {
                mode = EngineMode::Detached;
            }
            if !(stays || awaits_command || self.server.has_commanders() || *busy.borrow_and_update() > 0) {
                return Ok(());
            }
            tokio::select! {
                failed = &mut work => return failed,
                failed = &mut syncing => return failed,
                request = self.server.next() => {
                    if let Some(request) = request {
                        awaits_command = false;
                        answering.push(self.commands().answer(request));
                    }
                }
                Some(()) = answering.next() => {}
                () = criteria_saves.changed() => self.commands().reload_criteria()?,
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
        self.harness.preview(None);
        self.recorder.record(self.recorder.read(quitting))
    }
}

/// Puts on the disk, soon, the records that no request or job has had to wait for.
async fn keep_synced(recorder: Recorder) -> Result<()> {
    loop {
        let records = recorder.read(|state| state.records);
        recorder.sync().await?;
        recorder.until(|state| (state.records != records).then_some(())).await;
        // Long enough that the hold of a next request shares this sync.
        tokio::time::sleep(SYNC_DELAY).await;
    }
}
