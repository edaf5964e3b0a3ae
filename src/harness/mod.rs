//! The one loop behind every mode: from the state, the next thing to do, and the doing of it.

mod app;
mod brief;
mod check;
mod checklist;
mod collect;
mod dialogue;
mod history;
mod idle_agents;
mod next;
mod preview;
mod progress;
mod script;
mod work;

use std::{sync::Arc, time::Duration};

use color_eyre::eyre::Result;
use jiff::Timestamp;
use tokio::sync::watch;

use self::{
    idle_agents::IdleAgents,
    next::{Next, next},
};
use crate::{
    agent::Halt,
    run::{Evaluation, Event, State, StepId, StepKind, Task, words::between},
    sandbox::Policy,
    settings::{Config, Prompts},
    store::Recorder,
    tools::mcp,
    workspace::Workspace,
};

pub struct Harness {
    recorder: Recorder,
    config: Arc<Config>,
    prompts: Arc<Prompts>,
    /// What every step's sandbox starts from.
    policy: Policy,
    idle: IdleAgents,
    /// How many of the loops below are in the middle of something.
    busy: watch::Sender<u32>,
    /// The gate at which the operator is trying the app.
    previewed_gate: watch::Sender<Option<u32>>,
}

impl Harness {
    pub fn new(recorder: Recorder, config: Arc<Config>, prompts: Arc<Prompts>, policy: Policy) -> Self {
        let (idle, busy, previewed_gate) = Default::default();
        Self { recorder, config, prompts, policy, idle, busy, previewed_gate }
    }

    /// Runs until the journal cannot be written. It is safe to drop whenever `busy` reads 0.
    pub async fn run(&self) -> Result<()> {
        tokio::try_join!(self.drive(), self.audit(), self.serve_previews()).map(drop)
    }

    pub fn busy(&self) -> watch::Receiver<u32> {
        self.busy.subscribe()
    }

    /// Ends the last background request, so that it is booked before the engine leaves.
    pub async fn finish(&self) {
        self.idle.recall().await;
    }

    async fn drive(&self) -> Result<()> {
        loop {
            let (next, records) = self.recorder.read(|state| (next(state, Timestamp::now()), state.records));
            let done = match next {
                Next::Wait(deadline) => {
                    self.wait(records, deadline).await;
                    continue;
                }
                Next::Record(events) => {
                    self.recorder.record(events)?;
                    continue;
                }
                Next::Prepare => self.while_busy(self.prepare()).await,
                Next::Work(step) => self.while_busy(self.work(step)).await,
                Next::Deliver(commit) => self.while_busy(self.deliver(&commit)).await,
            };
            if let Err(Halt::Pause(pause)) = done
                && self.recorder.read(|state| state.ending.is_none())
            {
                self.recorder.record([Event::Paused(pause)])?;
            }
        }
    }

    /// Audits go on beside the run, whatever it is doing, since they change nothing in it.
    async fn audit(&self) -> Result<()> {
        loop {
            let pending =
                |state: &State| Some((state.pending_audit()?.step, state.steps.len() as StepId + 1));
            let (started, step) = self.recorder.until(pending).await;
            let task = Task { kind: StepKind::Audit, sprint: 0, round: 0 };
            self.recorder.record(started.is_none().then_some(Event::StepStarted { step, task }))?;
            if let Err(Halt::Pause(pause)) = self.while_busy(self.work(started.unwrap_or(step))).await {
                self.recorder.record([Event::AuditsDropped { reason: pause.detail }])?;
            }
        }
    }

    async fn while_busy<T>(&self, work: impl Future<Output = T>) -> T {
        self.busy.send_modify(|busy| *busy += 1);
        let done = work.await;
        self.busy.send_modify(|busy| *busy -= 1);
        done
    }

    async fn wait(&self, records: u64, deadline: Option<Timestamp>) {
        let changed = self.recorder.until(|state| (state.records != records).then_some(()));
        match deadline {
            Some(deadline) => drop(tokio::time::timeout(between(Timestamp::now(), deadline), changed).await),
            None => changed.await,
        }
    }

    /// Made for each use, since the project can move.
    fn workspace(&self) -> Workspace {
        let run = self.recorder.run();
        let (project, criteria) =
            self.recorder.read(|state| (state.setup.project.clone(), state.setup.criteria_file.clone()));
        let mut policy = self.policy.clone();
        policy.protected.extend([project.root.clone(), criteria]);
        Workspace::new(run.path(), project, run.id(), policy)
    }

    async fn prepare(&self) -> Result<(), Halt> {
        let (browser, sandboxed) = self
            .recorder
            .read(|state| (state.criteria().browser && !state.setup.switches.is_bare(), state.setup.sandbox));
        if browser {
            mcp::check_browser(&self.config, sandboxed).await?;
        }
        let graded = self.recorder.read(|state| state.setup.switches.evaluator != Evaluation::Off);
        let commit = self.workspace().prepare(graded).await?;
        Ok(self.recorder.record([Event::Prepared { commit }])?)
    }

    async fn deliver(&self, commit: &str) -> Result<(), Halt> {
        let delivery = self.workspace().deliver(commit, self.last_delivered().as_deref()).await?;
        Ok(self.recorder.record([Event::Delivered(delivery)])?)
    }

    fn last_delivered(&self) -> Option<String> {
        self.recorder.read(|state| Some(state.delivery.as_ref()?.commit.clone()))
    }

    fn command_limit(&self) -> Duration {
        Duration::from_secs(self.recorder.read(|state| state.setup.limits.command_seconds))
    }
}
