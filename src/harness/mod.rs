//! Carries out what `run::next` says, in every mode: the scheduler, and the jobs that it starts.

mod answer;
mod app_model;
mod brief;
mod check;
mod check_changes;
mod checklist;
mod checkout_ahead;
mod collect;
mod dialogue;
mod evidence;
mod exchange;
mod grading;
mod history;
mod idle_agents;
mod instructions;
mod known;
mod merge;
mod network;
mod pace;
mod payers;
mod preview;
mod replay;
mod scheduler;
mod script;
mod setup;
mod skills;
mod sync;
mod test_output;
mod topics;
mod work;
mod workplace;

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use color_eyre::eyre::{Result, WrapErr};
use tokio::sync::{OnceCell, watch};

pub use self::replay::Suite;
use self::{checkout_ahead::CheckoutsAhead, idle_agents::IdleAgents, payers::Payers, preview::Previews};
use crate::{
    agent::Halt,
    run::{Activity, Event, RequestId, Setup, Step},
    sandbox::Policy,
    settings::{Config, Paths, Prompts},
    store::{Recorder, RunDir, transcript::TranscriptWriter},
    tools::mcp,
    workspace::Workspace,
};

/// How long a leaving engine waits for the app's last calls to be booked.
const APP_CALLS_END: Duration = Duration::from_secs(5);

/// What every sandbox of a run starts from.
pub fn base_policy(paths: &Paths, run: &RunDir, setup: &Setup, config: &Config) -> Policy {
    let mut policy = Policy::new(run.path(), run.path().join("cache")).configured(config, setup.sandbox);
    policy.protected =
        [paths.config.clone(), paths.data.clone()].into_iter().chain(setup.config_file.clone()).collect();
    policy.network.iter().for_each(|network| network.allow(&setup.allowed_hosts));
    policy
}

pub fn workspace(run: &RunDir, setup: &Setup, mut policy: Policy) -> Workspace {
    policy.protected.extend([setup.project.root.clone(), setup.criteria_file.clone()]);
    Workspace::new(run.path(), setup.project.clone(), run.id(), policy).with_inputs(setup.inputs.clone())
}

/// For work that a client does itself, under the rules that an engine would apply.
pub fn client_workspace(paths: &Paths, run: &RunDir, setup: &Setup, config: &Config) -> Workspace {
    workspace(run, setup, base_policy(paths, run, setup, config))
}

pub struct Harness {
    recorder: Recorder,
    config: Arc<Config>,
    prompts: Arc<Prompts>,
    /// What every step's sandbox starts from.
    policy: Policy,
    idle: IdleAgents,
    pub payers: Payers,
    /// How many jobs and previews are under way.
    busy: watch::Sender<u32>,
    previews: Previews,
    ahead: CheckoutsAhead,
    /// Has a receiver for each sandbox whose app may still have a call to book.
    app_apis: watch::Sender<()>,
    users_skills: Vec<PathBuf>,
    /// What is installed, as the first sandbox found it.
    toolchains: OnceCell<Vec<String>>,
}

impl Harness {
    pub fn new(
        recorder: Recorder,
        config: Arc<Config>,
        prompts: Arc<Prompts>,
        mut policy: Policy,
        paths: &Paths,
    ) -> Self {
        let users_skills = skills::users_skills(&paths.config);
        policy.readable.extend(users_skills.clone());
        let (idle, busy, previews, ahead, app_apis, toolchains) = Default::default();
        Self {
            recorder,
            payers: Payers::new(config.clone()),
            config,
            prompts,
            policy,
            idle,
            busy,
            previews,
            ahead,
            app_apis,
            users_skills,
            toolchains,
        }
    }

    /// Runs until the journal cannot be written. It is safe to drop whenever `busy` reads 0.
    pub async fn run(&self) -> Result<()> {
        tokio::try_join!(
            self.record_refusals(),
            self.schedule(),
            self.serve_previews(),
            self.check_out_ahead()
        )
        .map(drop)
    }

    pub fn busy(&self) -> watch::Receiver<u32> {
        self.busy.subscribe()
    }

    /// Ends the last background requests, so that they are booked before the engine leaves.
    pub async fn finish(&self) {
        self.idle.dismiss_all().await;
        // After a crash a sandbox may still be open. The next engine books its holds.
        let _ = tokio::time::timeout(APP_CALLS_END, self.app_apis.closed()).await;
    }

    async fn while_busy<T>(&self, work: impl Future<Output = T>) -> T {
        self.busy.send_modify(|busy| *busy += 1);
        let done = work.await;
        self.busy.send_modify(|busy| *busy -= 1);
        done
    }

    /// Made for each use, since the project can move.
    fn workspace(&self) -> Workspace {
        self.recorder.read(|state| workspace(self.recorder.run(), &state.setup, self.policy.clone()))
    }

    async fn prepare(&self) -> Result<(), Halt> {
        let (browser, sandboxed) =
            self.recorder.read(|state| (state.criteria().browser, state.setup.sandbox));
        if browser {
            mcp::check_browser(&self.config, sandboxed).await?;
        }

        let workspace = self.workspace();
        let (commit, pace) = tokio::try_join!(workspace.prepare(), self.expected_pace())?;
        let pace = pace.map(|pace| Event::PaceEstimated { pace });
        Ok(self.recorder.record([Event::Prepared { commit }].into_iter().chain(pace))?)
    }

    async fn deliver(&self, request: RequestId, commit: &str) -> Result<(), Halt> {
        let milestones = self.recorder.read(|state| state.milestones(commit));
        let delivery =
            self.workspace().deliver(commit, &milestones, self.last_delivered().as_deref()).await?;
        Ok(self.recorder.record([Event::Delivered { request, delivery }])?)
    }

    /// For a step with no agent. The journal has its result, so a line that cannot be shown is no reason to stop.
    fn open_transcript(&self, step: &Step) -> Result<impl FnMut(&[Activity])> {
        let (run, secrets) = (self.recorder.run(), self.recorder.secrets().clone());
        let opened = fs::create_dir_all(run.transcripts())
            .and_then(|()| TranscriptWriter::open(&run.transcript(step.id), secrets));
        let mut transcript = opened.wrap_err("cannot write the transcript")?;
        Ok(move |activities: &[Activity]| {
            let written = activities.iter().try_for_each(|activity| transcript.write(*activity));
            written.and_then(|()| transcript.flush()).ok();
            self.recorder.announce(|live| live.activity += 1);
        })
    }

    fn last_delivered(&self) -> Option<String> {
        self.recorder.read(|state| Some(state.request().delivery.as_ref()?.commit.clone()))
    }

    fn command_limit(&self) -> Duration {
        Duration::from_secs(self.recorder.read(|state| state.setup.limits.command_seconds))
    }
}
