//! Runs the app at a gate so that the operator can try it.

use color_eyre::eyre::Result;

use super::Harness;
use crate::{
    checks::{
        Settings,
        app::{self, App},
    },
    run::{GateId, PauseCause, Preview, State, words::error_line},
    sandbox::Sandbox,
    workspace::Checkout,
};

fn open_gate(state: &State) -> Option<GateId> {
    state.oldest_gate().map(|gate| gate.id)
}

impl Harness {
    /// A preview ends by itself when its gate closes.
    pub fn preview(&self, on: bool) {
        let gate = self.recorder.read(open_gate).filter(|_| on);
        self.previewed_gate.send_if_modified(|wanted| std::mem::replace(wanted, gate) != gate);
        if gate.is_some() {
            self.recorder.announce(|live| live.preview = live.preview.take().or(Some(Preview::Starting)));
        }
    }

    pub(super) async fn serve_previews(&self) -> Result<()> {
        let mut wanted = self.previewed_gate.subscribe();
        loop {
            let gate =
                *wanted.wait_for(|gate| gate.is_some() && *gate == self.recorder.read(open_gate)).await?;
            let show = async {
                let started = self.start_preview().await;
                let preview = match &started {
                    Ok((preview, _running)) => preview.clone(),
                    Err(error) => Preview::Failed { log: error_line(error) },
                };
                self.recorder.announce(|live| live.preview = Some(preview));
                std::future::pending::<()>().await;
            };
            let is_over = |state: &State| {
                (open_gate(state) != gate || state.front_lane().is_paused_for(PauseCause::Interrupted))
                    .then_some(())
            };
            let until_unwanted = async {
                tokio::select! {
                    () = show => {}
                    _ = wanted.changed() => {}
                    () = self.recorder.until(is_over) => {}
                }
            };
            self.while_busy(until_unwanted).await;
            self.previewed_gate.send_if_modified(|wanted| wanted.take_if(|id| Some(*id) == gate).is_some());
            self.recorder.announce(|live| live.preview = None);
        }
    }

    /// The app runs until the second part is dropped.
    async fn start_preview(&self) -> Result<(Preview, Sandbox)> {
        let (commit, browser) = self
            .recorder
            .read(|state| (state.commit().unwrap_or_default().to_owned(), state.criteria().browser));
        let workspace = self.workspace();
        workspace.checkout(Checkout::Preview, &commit).await?;
        let sandbox = Sandbox::open(workspace.policy(Checkout::Preview)).await?;
        let app = app::start(&sandbox, Settings::new(browser, self.command_limit()), |_| {}).await?;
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
