//! What one exam grades. It is kept in its run's folder, so a later version of the exam cannot change its marking.

use std::{fs, ops::RangeInclusive, path::PathBuf};

use color_eyre::eyre::{Result, WrapErr, ensure};
use serde::{Deserialize, Serialize};

use super::apps::{App, BuildKind, Fault};
use crate::{
    run::{Audit, Criteria, Plan, Planned, RoleConfig, State, Step},
    store::RunDir,
    workspace::Workspace,
};

#[derive(Serialize, Deserialize)]
pub struct ExamPlan {
    pub builds: Vec<Build>,
}

/// One grading of the exam.
#[derive(Serialize, Deserialize)]
pub struct Build {
    pub(super) app: String,
    pub(super) kind: BuildKind,
    pub audit: Audit,
    pub(super) sound_commit: String,
    pub(super) planted: Vec<Planted>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Planted {
    pub fault: Fault,
    pub lines: RangeInclusive<usize>,
    /// The sound version with this fault alone.
    pub commit: String,
}

impl ExamPlan {
    pub fn save(&self, run: &RunDir) -> Result<()> {
        fs::create_dir_all(run.exam())?;
        fs::write(file(run), serde_json::to_vec(self)?).wrap_err("cannot store the exam")
    }

    pub fn load(run: &RunDir) -> Result<Self> {
        ensure!(run.exam().exists(), "run {} is no exam\nhint: Leave out --run to start one.", run.id());
        let read = || -> Result<Self> { Ok(serde_json::from_slice(&fs::read(file(run))?)?) };
        read().wrap_err_with(|| format!("cannot read {}", file(run).display()))
    }

    pub fn ungraded(&self, state: &State) -> Vec<&Build> {
        self.builds.iter().filter(|build| build.graded_in(state).is_none()).collect()
    }
}

fn file(run: &RunDir) -> PathBuf {
    run.exam().join("plan.json")
}

impl Build {
    /// One build of each kind, with the commits that they need.
    pub async fn store(
        workspace: &Workspace,
        app: &App,
        kinds: &[BuildKind],
        criteria: &Criteria,
        evaluator: &RoleConfig,
    ) -> Result<Vec<Self>> {
        let commit_with =
            async |faults: &[&Fault]| workspace.store_exam_build(&app.files_with(faults)?).await;
        let (sound_commit, mut builds) = (commit_with(&[]).await?, Vec::new());
        for &kind in kinds {
            let (faults, mut planted) = (app.faults_in(kind), Vec::new());
            for &fault in &faults {
                let (lines, commit) = (app.lines_of(fault, &faults)?, commit_with(&[fault]).await?);
                planted.push(Planted { fault: fault.clone(), lines, commit });
            }
            let plan = Plan { title: app.title.clone(), features: Vec::new(), sprints: Vec::new() };
            let audit = Audit {
                commit: if faults.is_empty() { sound_commit.clone() } else { commit_with(&faults).await? },
                prompt: app.prompt.clone(),
                planned: Some(Planned { spec: app.spec.clone(), plan }),
                items: app.items.clone(),
                criteria: criteria.clone(),
                evaluator: evaluator.clone(),
                case: None,
                exam: true,
            };
            builds.push(Self {
                app: app.name.to_owned(),
                kind,
                audit,
                sound_commit: sound_commit.clone(),
                planted,
            });
        }
        Ok(builds)
    }

    /// `web/held-out`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.app, self.kind)
    }

    pub(super) fn is_graded_by(&self, step: &Step) -> bool {
        step.is_exam() && step.commit == self.audit.commit
    }

    pub(super) fn graded_in<'a>(&self, state: &'a State) -> Option<&'a Step> {
        state.steps.iter().find(|step| self.is_graded_by(step) && step.grading().is_some())
    }
}
