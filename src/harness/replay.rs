//! Runs every saved check on a commit, with no model.

use std::{collections::BTreeSet, time::Duration};

use color_eyre::eyre::Result;

use super::Harness;
use crate::{
    agent::Halt,
    checks::{ReplayOutcome, Runner, Settings, app::App},
    run::{Activity, CheckFile, CheckId, CheckResult, Output, SavedCheck, State, Step, ToolResult},
    workspace::Workspace,
};

/// A run's saved checks, ready to be run.
pub struct Suite {
    pub checks: Vec<SavedCheck>,
    pub files: Vec<CheckFile>,
    pub settings: Settings,
}

impl Suite {
    pub fn of(state: &State, checks: Vec<SavedCheck>) -> Self {
        let files = state.check_files(&checks);
        let settings =
            Settings::new(state.criteria().browser, Duration::from_secs(state.setup.limits.command_seconds));
        Self { checks, files, settings }
    }

    /// The results, and why the app did not start. It may end early only once one of `binding` has failed.
    pub async fn replay(
        &self,
        mut runner: Runner<'_>,
        commit: &str,
        binding: &BTreeSet<CheckId>,
        mut each: impl FnMut(&SavedCheck, &CheckResult),
    ) -> Result<(Vec<CheckResult>, Option<String>)> {
        let paths: BTreeSet<_> = self.checks.iter().map(|check| check.id.clone()).collect();
        if paths.len() > binding.len() {
            runner.most_failures += paths.len() - binding.len();
            runner.time_after_failure = Duration::MAX;
        }
        let report = |result: &CheckResult| {
            self.checks.iter().find(|check| check.id == result.file).inspect(|check| each(check, result));
        };
        let ReplayOutcome { app, results, .. } =
            runner.replay(commit, &self.files, &Vec::from_iter(paths), report).await?;
        Ok((
            results,
            if let App::Failed { why, log } = app { Some(format!("{why}\n{}", log.trim())) } else { None },
        ))
    }
}

impl Harness {
    pub(super) async fn replay(&self, step: &Step, workspace: &Workspace) -> Result<Output, Halt> {
        let (suite, binding) = self
            .recorder
            .read(|state| (Suite::of(state, state.saved_checks_at(step)), state.binding_checks(step)));
        let mut show = self.open_transcript(step)?;
        show(&[Activity::Notice("Running the saved checks on a clean checkout")]);
        let show_result = |check: &SavedCheck, result: &CheckResult| {
            let (id, subject) = (&*check.id, format!("{}  {}", check.id, check.title));
            let (took, output) = (Duration::from_millis(result.millis), ToolResult::Output(&result.output));
            show(&[
                Activity::ToolStarted { id, name: "check", subject: &subject },
                Activity::ToolFinished { id, ok: result.passed, took, result: output },
            ]);
        };
        let is_unwanted = |state: &State| {
            let is_open = state.step(step.id).is_some_and(Step::is_open);
            (!is_open || !state.lane(step.lane).is_some_and(|lane| state.is_lane_active(lane))).then_some(())
        };
        let sandboxes = self.app_sandboxes(step);
        let runner = sandboxes.runner(workspace, suite.settings);
        let (results, app_error) = tokio::select! {
            replayed = suite.replay(runner, &step.commit, &binding, show_result) => replayed?,
            () = self.recorder.until(is_unwanted) => return Err(Halt::Interrupted),
        };
        sandboxes.require_paid()?;
        app_error.iter().for_each(|error| show(&[Activity::Notice(error)]));
        Ok(Output::Replay(self.recorder.read(|state| state.judge_replay(step, results, app_error)).into()))
    }
}
