//! Opens the sandboxes in which the app can run, with the run's model for it if there is one.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use async_trait::async_trait;
use color_eyre::eyre::Result;
use serde::Serialize;

use super::Harness;
use crate::{
    agent::{AppApi, AppApiKind, Halt, Meter},
    checks::{OpenSandbox, Runner, Settings},
    run::{LaneId, Pause, State, Step, StepId, halt},
    sandbox::{Policy, Sandbox},
    workspace::Workspace,
};

/// The variables of `prompts/parts/app-model.md`.
#[derive(Serialize)]
pub struct AppModelBrief {
    model: Option<String>,
    api: &'static str,
    path: &'static str,
}

pub struct AppSandboxes<'a> {
    harness: &'a Harness,
    /// The app's calls are booked to it.
    step: StepId,
    /// Pauses when the budget cannot pay for a call, or its agents would take that for a fault of the build.
    lane: Option<LaneId>,
    met_budget: Arc<AtomicBool>,
}

impl Harness {
    pub(super) fn app_sandboxes(&self, step: &Step) -> AppSandboxes<'_> {
        AppSandboxes { lane: Some(step.lane), ..self.preview_sandboxes(step.id) }
    }

    /// What the operator does with the app pauses nothing.
    pub(super) fn preview_sandboxes(&self, step: StepId) -> AppSandboxes<'_> {
        AppSandboxes { harness: self, step, lane: None, met_budget: Arc::default() }
    }

    pub(super) fn app_model_brief(&self) -> Result<Option<AppModelBrief>> {
        let Some(chosen) = self.recorder.read(|state| state.setup.app_model.clone()) else { return Ok(None) };
        let kind = AppApiKind::of(&self.config.agent(&chosen.agent)?)?;
        Ok(Some(AppModelBrief { model: chosen.model, api: kind.title(), path: kind.wire().path() }))
    }
}

impl AppSandboxes<'_> {
    pub fn runner<'a>(&'a self, workspace: &'a Workspace, settings: Settings) -> Runner<'a> {
        let mut runner = Runner::new(workspace, &self.harness.config, settings);
        runner.sandboxes = Some(self);
        runner
    }

    /// Checks say nothing of the build if the budget refused or cut short a call, so their step must run again.
    pub fn require_paid(&self) -> Result<(), Halt> {
        if self.met_budget.load(Relaxed) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    fn on_over_budget(&self) -> impl Fn(Pause) -> Result<()> + Send + Sync + use<> {
        let (recorder, lane, met_budget) =
            (self.harness.recorder.clone(), self.lane, self.met_budget.clone());
        move |pause| {
            met_budget.store(true, Relaxed);
            let events = |state: &State| {
                let lane = state.lane(lane?).filter(|lane| state.is_lane_active(lane))?;
                Some(halt(state, lane.id, pause))
            };
            recorder.record(recorder.read(events).unwrap_or_default())
        }
    }
}

#[async_trait]
impl OpenSandbox for AppSandboxes<'_> {
    async fn open(&self, policy: Policy) -> Result<Sandbox> {
        let Harness { recorder, config, payers, app_apis, .. } = self.harness;
        let Some(chosen) = recorder.read(|state| state.setup.app_model.clone()) else {
            return Sandbox::open(policy).await;
        };
        payers.confirm(&chosen).await?;
        let meter = Meter::for_app(recorder.clone(), self.step);
        AppApi::new(&chosen, config, meter, self.on_over_budget(), app_apis.subscribe())?
            .open_sandbox(policy)
            .await
    }
}
