//! Runs the project's set-up command for a generator or the project's check. Where an app is started, `bin/app` does.

use std::time::Instant;

use super::{Harness, script::Script};
use crate::{
    agent::{Halt, Turn},
    run::{Activity, PauseCause, Step, ToolResult, words::span},
    sandbox::Sandbox,
    workspace::{Checkout, SETUP_SCRIPT, Workspace},
};

const KEPT_BYTES: u64 = 4000;

impl Harness {
    /// Gives the end of its output if it fails.
    pub(super) async fn run_setup(&self, turn: &Turn) -> Result<Option<String>, Halt> {
        let Some(command) = self.recorder.read(|state| state.setup.inputs.setup_command.clone()) else {
            return Ok(None);
        };
        let (began, limit) = (Instant::now(), self.command_limit());
        turn.show(Activity::ToolStarted { id: "setup", name: "setup", subject: &command });
        let mut script = Script::start(&turn.sandbox, &format!("bash {SETUP_SCRIPT}"), "setup.log").await?;
        let status = script.wait(limit, turn).await?;
        let (ok, output) = (status.as_ref().is_ok_and(|status| status.success()), script.tail(KEPT_BYTES)?);
        turn.show(Activity::ToolFinished {
            id: "setup",
            ok,
            took: began.elapsed(),
            result: ToolResult::Output(&output),
        });
        let ending = status
            .map_or(format!("did not end within {}", span(limit)), |status| format!("ended with {status}"));
        Ok((!ok).then(|| format!("The set-up command `{command}` {ending}:\n{}", output.trim())))
    }

    /// A failure on the user's own commit is theirs to see before anything is spent. On any other, the checks report it.
    pub(super) async fn set_up_generator(&self, step: &Step, workspace: &Workspace) -> Result<(), Halt> {
        let sandbox = Sandbox::open(workspace.policy(Checkout::Generator)).await?;
        let turn = Turn::open(self.recorder.clone(), step, sandbox.clone())?;
        let failure = turn.while_flushing(self.run_setup(&turn)).await;
        sandbox.close().await;
        let is_users = self.recorder.read(|state| {
            state.setup.project.base.is_some() && state.first_commit.as_ref() == Some(&step.commit)
        });
        if let Some(failure) = failure?.filter(|_| is_users) {
            let hint = "hint: Fix the cause and resume, or start again with another --setup.";
            return Err(Halt::pause(PauseCause::Fault, format!("{failure}\n{hint}")));
        }
        Ok(workspace.finish_setup(&step.commit).await?)
    }
}
