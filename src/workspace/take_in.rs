//! Reads what the user has done in their repository since a delivery.

use std::path::Path;

use color_eyre::eyre::{OptionExt, Result, ensure};

use super::{commit_store::CommitStore, git::Git};
use crate::run::{Delivery, Setup};

pub struct Since<'a> {
    git: Git<'a>,
    setup: &'a Setup,
    delivery: &'a Delivery,
}

/// The user's commits that a result lacks.
pub struct Taken {
    /// The latest that builds on the result, or else the result.
    pub on_result: String,
    /// The tip of their own branch, if that was asked for and has more.
    pub beside: Option<String>,
    pub count: usize,
    /// What is left out.
    pub note: Option<String>,
}

impl<'a> Since<'a> {
    pub fn new(setup: &'a Setup, delivery: &'a Delivery) -> Self {
        Self { git: Git::checkout(&setup.project.root), setup, delivery }
    }

    /// The branch that the run began on or, if that is gone, what is checked out.
    async fn own_branch(&self) -> Result<Option<(&str, String)>> {
        if let Some(name) = &self.setup.inputs.branch
            && let Some(tip) = self.git.commit(&format!("refs/heads/{name}")).await?
        {
            return Ok(Some((name, tip)));
        }
        Ok(self.git.commit("HEAD").await?.map(|tip| ("HEAD", tip)))
    }

    async fn count(&self, tips: &[&str]) -> Result<usize> {
        let count = self
            .git
            .ask(&[&["rev-list", "--count"], tips, &["--not", &self.delivery.commit]].concat())
            .await?;
        Ok(count.and_then(|count| count.parse().ok()).unwrap_or_default())
    }

    /// The user's branch and how many commits it has that the result lacks, unless it has the result's very files.
    pub async fn uncovered(&self) -> Result<Option<(&str, usize)>> {
        let Some((name, tip)) = self.own_branch().await? else { return Ok(None) };
        let count = self.count(&[&tip]).await?;
        let same_files = ["diff-tree", "--quiet", &self.delivery.commit, &tip];
        Ok((count > 0 && self.git.ask(&same_files).await?.is_none()).then_some((name, count)))
    }

    /// Whether some branch or tag of the project has the result.
    pub async fn is_kept(&self) -> Result<bool> {
        let holders =
            self.git.ask(&["for-each-ref", "--count=1", "--contains", &self.delivery.commit]).await?;
        Ok(holders.is_some_and(|holders| !holders.is_empty()))
    }

    /// The commit that the result's branch has now.
    pub async fn branch_tip(&self) -> Result<Option<String>> {
        self.git.commit(&format!("refs/heads/{}", self.delivery.branch)).await
    }

    /// Copies them into the run's commit store.
    pub async fn take(&self, run_dir: &Path, with_own_branch: bool) -> Result<Taken> {
        let commits = CommitStore::of(run_dir);
        let (git, delivered) = (&self.git, &self.delivery.commit);
        // A project that was cloned anew lacks it.
        git.fetch(&[], &commits.path, &[delivered]).await?;
        let (mut tip, mut note) = (delivered.clone(), None);
        let names = [format!("refs/heads/{}", self.delivery.branch), "HEAD".to_owned()];
        for name in &names[..if with_own_branch { 1 } else { 2 }] {
            let Some(other) = git.commit(name).await? else { continue };
            if git.has_ancestor(&other, &tip).await? {
                tip = other;
            } else if !git.has_ancestor(&tip, &other).await? {
                ensure!(
                    !git.has_ancestor(&other, delivered).await?,
                    "Both {} and HEAD have commits of yours on top of the result.\nhint: Merge one into the other, then resume.",
                    self.delivery.branch
                );
                note = Some(format!(
                    "{} has commits that do not build on the result. They are left out until you `sprintdeck sync`.",
                    name.trim_start_matches("refs/heads/")
                ));
            }
        }
        let mut beside = None;
        if with_own_branch {
            let (_, own) = self.own_branch().await?.ok_or_eyre("the project has no commit checked out")?;
            if git.has_ancestor(&own, &tip).await? {
                tip = own;
            } else if !git.has_ancestor(&tip, &own).await? {
                beside = Some(own);
            }
        }
        if !git.run(&["status", "--porcelain", "--untracked-files=no"]).await?.is_empty() {
            note.get_or_insert("Uncommitted changes are left out.".to_owned());
        }
        let tips: Vec<_> = [&tip].into_iter().chain(&beside).map(String::as_str).collect();
        for commit in tips.iter().filter(|commit| *commit != delivered) {
            commits.take_in(&self.setup.project.root, commit, delivered).await?;
        }
        Ok(Taken { count: self.count(&tips).await?, on_result: tip, beside, note })
    }
}
