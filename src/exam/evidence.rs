//! Runs a grading's failing checks on the sound version and on each fault alone, with no model.

use std::{collections::BTreeSet, fs, time::Duration};

use color_eyre::eyre::{Result, WrapErr, ensure};

use super::{matching::CheckEvidence, plan::Build};
use crate::{
    checks::{Runner, Settings},
    run::{CheckId, Grading, State, StepId, words::short},
    settings::Config,
    store::RunDir,
    workspace::Workspace,
};

pub struct Replayer<'a> {
    pub run: &'a RunDir,
    pub state: &'a State,
    pub config: &'a Config,
    pub workspace: Workspace,
}

impl Replayer<'_> {
    /// It takes minutes, so it is kept for later reports.
    pub async fn evidence(&self, build: &Build, step: StepId, grading: &Grading) -> Result<CheckEvidence> {
        let file = self.run.exam().join(format!("evidence-{step}.json"));
        if let Some(kept) = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(kept);
        }
        let failing = grading.checks.iter().filter(|check| !check.passed).map(|check| check.file.clone());
        let mut checks = Vec::from_iter(BTreeSet::from_iter(failing));
        let on_sound = self.failures(build, &build.sound_commit, grading, &checks).await?;
        checks.retain(|check| !on_sound.contains(check));
        let mut evidence: CheckEvidence = checks.iter().map(|check| (check.clone(), Vec::new())).collect();
        for planted in &build.planted {
            for check in self.failures(build, &planted.commit, grading, &checks).await? {
                evidence.entry(check).or_default().push(planted.fault.id.clone());
            }
        }
        fs::write(file, serde_json::to_vec(&evidence)?).wrap_err("cannot store what the checks showed")?;
        Ok(evidence)
    }

    async fn failures(
        &self,
        build: &Build,
        commit: &str,
        grading: &Grading,
        checks: &[CheckId],
    ) -> Result<Vec<CheckId>> {
        if checks.is_empty() {
            return Ok(Vec::new());
        }
        let start_limit = Duration::from_secs(self.state.setup.limits.command_seconds);
        let mut runner = Runner::new(
            &self.workspace,
            self.config,
            Settings::new(build.audit.criteria.browser, start_limit),
        );
        (runner.most_failures, runner.time_after_failure) = (usize::MAX, Duration::MAX);
        let replayed = runner.replay(commit, &grading.files, checks, |_| {}).await?;
        ensure!(
            replayed.not_run.is_empty(),
            "the app {} does not start at {}\nhint: It needs Node.js 20.6 or later on PATH.",
            build.app,
            short(commit)
        );
        Ok(replayed.results.into_iter().filter(|result| !result.passed).map(|result| result.file).collect())
    }
}
