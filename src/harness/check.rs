//! Runs the project's own check, and gathers what its rules need to know.

use std::time::{Instant, SystemTime};

use color_eyre::eyre::{Result, WrapErr};

use super::{Harness, check_changes, script::Script, test_output};
use crate::{
    agent::{Halt, Turn},
    checks::OpenSandbox,
    run::{Activity, CheckExit, Checked, Output, State, Step, ToolResult, words::span},
    sandbox::Sandbox,
    workspace::{Checkout, Workspace},
};

const SEARCHED_BYTES: u64 = 32 << 20;
const KEPT_BYTES: u64 = 8000;
/// Lists the files that could be test reports: those that are not as the commit has them.
const LIST_REPORTS: &str =
    "git -c core.quotePath=false ls-files --others --modified --exclude=node_modules -- '*.xml' '*.tap'";

impl Harness {
    pub(super) async fn check(&self, step: &Step, workspace: &Workspace) -> Result<Output, Halt> {
        let sandboxes = self.app_sandboxes(step);
        let sandbox = sandboxes.open(workspace.policy(Checkout::Evaluator)).await?;
        let turn = Turn::open(self.recorder.clone(), step, sandbox.clone())?;
        let checked = turn.while_flushing(self.run_check(step, &turn)).await;
        sandbox.close().await;
        let mut checked = checked?;
        sandboxes.require_paid()?;
        checked.notes.splice(..0, self.changes_to_check(step).await?);
        Ok(Output::Check(checked.into()))
    }

    async fn changes_to_check(&self, step: &Step) -> Result<Vec<String>> {
        let read = |state: &State| {
            let (last, _) = state.unblamed_checks(step).next()?;
            Some((last.commit.clone(), state.setup.check.clone()?, state.setup.project.subfolder.clone()))
        };
        let Some((before, command, folder)) = self.recorder.read(read) else { return Ok(Vec::new()) };
        check_changes::between(self.recorder.run().path(), &folder, &command, [&before, &step.commit]).await
    }

    async fn run_check(&self, step: &Step, turn: &Turn) -> Result<Checked, Halt> {
        let command = self.recorder.read(|state| state.setup.check.clone().unwrap_or_default());
        if let Some(log) = self.run_setup(turn).await? {
            let (exit, results) = (CheckExit::Unrunnable, Default::default());
            return Ok(self
                .recorder
                .read(|state| state.check_history(step).judge(exit, &results, log, !step.is_baseline())));
        }
        let (began, limit) = (Instant::now(), self.command_limit());
        turn.show(Activity::ToolStarted { id: "check", name: "check", subject: &command });
        let since = file_time(&turn.sandbox)?;
        let mut script = Script::start(&turn.sandbox, &command, "check.log").await?;
        let status = script.wait(limit, turn).await?;
        let exit = match &status {
            Ok(status) if status.success() => CheckExit::Passed,
            Ok(status) if matches!(status.code(), Some(126 | 127)) => CheckExit::Unrunnable,
            Ok(_) => CheckExit::Failed,
            Err(_) => CheckExit::TimedOut,
        };
        let overrun = status
            .map_or_else(|_| format!("\nThe check did not end within {}", span(limit)), |_| String::new());
        let (output, log) = (script.tail(SEARCHED_BYTES)? + &overrun, script.tail(KEPT_BYTES)? + &overrun);
        turn.show(Activity::ToolFinished {
            id: "check",
            ok: exit == CheckExit::Passed,
            took: began.elapsed(),
            result: ToolResult::Output(&output),
        });
        // Names are compared with those in the journal, which has no secrets.
        let (output, reports) = (turn.redact(&output).into_owned(), reports(turn, since).await?);
        let results = tokio::task::spawn_blocking(move || test_output::read(&output, &reports));
        let results = results.await.wrap_err("cannot read the check's output")?;
        Ok(self
            .recorder
            .read(|state| state.check_history(step).judge(exit, &results, log, !step.is_baseline())))
    }
}

/// The time that a file written now gets, which is a little behind the clock.
fn file_time(sandbox: &Sandbox) -> Result<SystemTime> {
    Ok(tempfile::tempfile_in(sandbox.temp_dir())?.metadata()?.modified()?)
}

/// The XML and TAP files that were written in the checkout from `since` on.
async fn reports(turn: &Turn, since: SystemTime) -> Result<Vec<String>> {
    let mut listing = Script::start(&turn.sandbox, LIST_REPORTS, "reports.log").await?;
    listing.child.wait().await;
    let mut reports = Vec::new();
    for path in listing.tail(SEARCHED_BYTES)?.lines() {
        let written = turn.sandbox.open_file(path).await.and_then(|file| file.metadata()?.modified());
        if written.is_ok_and(|written| written >= since)
            && let Ok(bytes) = turn.sandbox.read(path, SEARCHED_BYTES).await
        {
            reports.push(turn.redact(&String::from_utf8_lossy(&bytes)).into_owned());
        }
    }
    Ok(reports)
}
