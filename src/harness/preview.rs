//! Runs the app as a handoff left it, so that the operator can try it.

use std::{sync::Mutex, time::Duration};

use color_eyre::eyre::{Result, bail};
use tokio::sync::watch;

use super::Harness;
use crate::{
    checks::{
        OpenSandbox, Settings,
        app::{self, App},
    },
    run::{
        GateId, PauseCause, Preview, Refusal, State, StepId,
        words::{error_line, some_of},
    },
    sandbox::{Bridge, Sandbox},
    workspace::{ChangedFile, Checkout},
};

/// An app that was started away from any gate would otherwise keep its engine alive for ever.
const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// An app may open more ports after its first, as a back end does that starts slowly.
const NEW_PORTS_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Previews {
    wanted: watch::Sender<Option<StepId>>,
    /// The step in the preview's folder, and the changes there that the app made or the operator has been told of.
    known: Mutex<Option<(StepId, Vec<ChangedFile>)>>,
}

impl Previews {
    fn replace_known(&self, new: Option<(StepId, Vec<ChangedFile>)>) -> Option<(StepId, Vec<ChangedFile>)> {
        std::mem::replace(&mut self.known.lock().unwrap_or_else(std::sync::PoisonError::into_inner), new)
    }
}

fn gate_at(state: &State, step: StepId) -> Option<GateId> {
    state.open_gates().find(|gate| gate.step == step).map(|gate| gate.id)
}

impl Harness {
    /// One that is started at its step's gate ends when that closes.
    pub fn preview(&self, step: Option<StepId>) {
        if self.previews.wanted.send_if_modified(|wanted| std::mem::replace(wanted, step) != step) {
            self.recorder
                .announce(|live| (live.previewed, live.preview) = (step, step.map(|_| Preview::Starting)));
        }
    }

    pub fn is_previewing(&self) -> bool {
        self.previews.wanted.borrow().is_some()
    }

    /// Refuses, once for each edit, to leave behind what the operator changed in the folder of the app that they tried.
    pub async fn check_no_hand_edits(&self, gate: GateId) -> Result<()> {
        let at = self.recorder.read(|state| Some(state.step(state.gate(gate)?.step)?.clone()));
        let known = self.previews.replace_known(None);
        let Some(((step, known), at)) = known.clone().zip(at).filter(|((step, _), at)| *step == at.id) else {
            self.previews.replace_known(known);
            return Ok(());
        };
        let workspace = self.workspace();
        let changed = workspace.changed_tracked_files(Checkout::Preview, &at.commit).await?;
        let edited: Vec<_> =
            changed.iter().filter(|file| !known.contains(file)).map(|file| file.path.clone()).collect();
        self.previews.replace_known(Some((step, changed)));
        if !edited.is_empty() {
            let commit = workspace.commit_files(Checkout::Preview, &at.commit, "Edit by hand").await?;
            bail!(Refusal(format!(
                "files were changed in the folder of the app that you tried, and no build has those changes: {}\n\
                 hint: Answer again to continue without them, or have them graded with: sprintdeck shell -- git cherry-pick -n {commit}",
                some_of(edited)
            )));
        }
        Ok(())
    }

    pub(super) async fn serve_previews(&self) -> Result<()> {
        let mut wanted = self.previews.wanted.subscribe();
        loop {
            let Some(step) = *wanted.wait_for(Option::is_some).await? else { continue };
            let show = async {
                let bridge = Bridge::from_this_machine();
                let started = self.start_preview(step, &bridge).await;
                let preview = match &started {
                    Ok((preview, _running)) => preview.clone(),
                    Err(error) => Preview::Failed { log: error_line(error) },
                };
                self.recorder.announce(|live| live.preview = Some(preview));
                while let Ok((_, sandbox)) = &started {
                    tokio::time::sleep(NEW_PORTS_INTERVAL).await;
                    let _ = sandbox.expose(&bridge).await;
                }
                std::future::pending::<()>().await;
            };
            let is_cut_off = |state: &State| state.front_lane().is_paused_for(PauseCause::Interrupted);
            let stands = |state: &State| (gate_at(state, step), state.has_ended(), is_cut_off(state));
            let at_start = self.recorder.read(stands);
            let until_unwanted = async {
                tokio::select! {
                    () = show => {}
                    _ = wanted.changed() => return,
                    () = self.recorder.until(|state| (stands(state) != at_start).then_some(())) => {}
                    () = tokio::time::sleep(TIME_LIMIT), if at_start.0.is_none() => {}
                }
                self.preview(None);
            };
            self.while_busy(until_unwanted).await;
        }
    }

    /// The app runs until the second part is dropped.
    async fn start_preview(&self, step: StepId, bridge: &Bridge) -> Result<(Preview, Sandbox)> {
        let (commit, browser) =
            (self.step(step)?.commit, self.recorder.read(|state| state.criteria().browser));
        let workspace = self.workspace();
        self.previews.replace_known(None);
        workspace.checkout(Checkout::Preview, &commit).await?;
        let sandbox = self.preview_sandboxes(step).open(workspace.policy(Checkout::Preview)).await?;
        let app = app::start(&sandbox, Settings::new(browser, self.command_limit()), |_| {}).await?;
        self.previews
            .replace_known(Some((step, workspace.changed_tracked_files(Checkout::Preview, &commit).await?)));
        sandbox.expose(bridge).await?;
        let folder = sandbox.workdir().to_owned();
        let preview = match app {
            App::Listening { url } => Preview::Ready { folder, url: Some(url) },
            App::NoScript | App::Ready => Preview::Ready { folder, url: None },
            App::Failed { why, log } => {
                Preview::Failed { log: self.recorder.secrets().redact(&format!("{why}\n{log}")).into_owned() }
            }
        };
        Ok((preview, sandbox))
    }
}
