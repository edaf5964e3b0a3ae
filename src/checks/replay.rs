//! Runs saved checks against a commit, quickly and with no false alarm.

use std::time::Instant;

use color_eyre::eyre::Result;

use super::{
    app::App,
    runner::Runner,
    session::{CheckRun, Session, in_running_order, select},
};
use crate::run::{CheckFile, CheckId, CheckResult};

/// Failures are confirmed once there are this many, so that a build that breaks everything is soon known.
const MOST_UNCONFIRMED: usize = 4;

#[derive(Debug)]
pub struct ReplayOutcome {
    /// If it is `Failed`, the checks that had no result by then have none.
    pub app: App,
    /// In the order in which they were settled.
    pub results: Vec<CheckResult>,
    /// Checks with no result, because the app did not start or the replay ended early after a failure.
    pub not_run: Vec<CheckId>,
}

impl ReplayOutcome {
    fn new(app: App, results: Vec<CheckResult>, paths: &[CheckId]) -> Self {
        let has_none = |path: &&CheckId| results.iter().all(|result| result.file != **path);
        Self { app, not_run: paths.iter().filter(has_none).cloned().collect(), results }
    }

    pub fn passed(&self) -> bool {
        let started = !matches!(self.app, App::Failed { .. });
        started && self.not_run.is_empty() && self.results.iter().all(|result| result.passed)
    }
}

impl Runner<'_> {
    /// Runs the checks at `paths`; `files` also holds their helpers. A failure is reported only once the check
    /// has failed alone on clean data. An error is a fault of the machine, never of the build.
    pub async fn replay(
        &self,
        commit: &str,
        files: &[CheckFile],
        paths: &[CheckId],
        mut on_result: impl FnMut(&CheckResult),
    ) -> Result<ReplayOutcome> {
        let checks = select(files, paths)?;
        let mut session = Session::open(self, commit, files, &checks).await?;
        let (mut queue, mut results) = (in_running_order(&checks), Vec::new());
        let mut settle = |attempt: CheckRun| on_result(results.push_mut(attempt.into_result()));
        let mut failures = Vec::<Instant>::new();
        let is_over = |failures: &[Instant]| {
            failures.len() >= self.most_failures
                || failures.first().is_some_and(|first| first.elapsed() >= self.time_after_failure)
        };
        while !queue.is_empty() && !is_over(&failures) && session.reset().await? {
            let (mut unconfirmed, most) = (Vec::new(), MOST_UNCONFIRMED.min(self.most_failures));
            let should_continue = |attempt: CheckRun<'_>| {
                match attempt.passed() {
                    true => settle(attempt),
                    false => unconfirmed.push(attempt.file.file.clone()),
                }
                unconfirmed.len() < most && !is_over(&failures)
            };
            session.run_together(&mut queue, should_continue).await?;
            for file in select(files, &unconfirmed)? {
                if is_over(&failures) {
                    break;
                }
                let Some(attempt) = session.run_on_clean_data(file).await? else { break };
                failures.extend((!attempt.passed()).then(Instant::now));
                settle(attempt);
            }
        }
        Ok(ReplayOutcome::new(session.close().await, results, paths))
    }

    /// Runs each check once, and confirms nothing. It tells which new checks passed on an earlier commit too.
    pub async fn run_once(
        &self,
        commit: &str,
        files: &[CheckFile],
        paths: &[CheckId],
    ) -> Result<ReplayOutcome> {
        let checks = select(files, paths)?;
        let (session, mut results) = (Session::open(self, commit, files, &checks).await?, Vec::new());
        if session.app_is_up() {
            let keep = |attempt: CheckRun| {
                results.push(attempt.into_result());
                true
            };
            session.run_together(&mut in_running_order(&checks), keep).await?;
        }
        Ok(ReplayOutcome::new(session.close().await, results, paths))
    }
}
