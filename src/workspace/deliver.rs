//! Hands a commit to the user: the only code that changes a ref or a file of theirs.

use color_eyre::eyre::{Result, ensure, eyre};

use super::commit_store::{CommitStore, RefKind};
use super::git::{Git, line, object_format};
use super::{lfs, publish::publish, user_git::UserGit};
use crate::run::{Delivery, Milestone, Project, words::clip};

/// The branch that a new folder has checked out.
const MAIN: &str = "main";
const MOST_BRANCHES: usize = 1000;

pub struct Destination<'a> {
    pub project: &'a Project,
    pub run_id: &'a str,
    pub commits: &'a CommitStore,
}

impl Destination<'_> {
    pub async fn check(&self, delivered_before: bool) -> Result<()> {
        let Project { root, base, fresh, .. } = self.project;
        let awaits_first_delivery = *fresh && !delivered_before;
        let is_there = awaits_first_delivery || root.join(".git").exists();
        let is_the_same = match base {
            Some(base) if is_there => self.is_related(base).await?,
            _ => true,
        };
        ensure!(
            is_there && is_the_same,
            "The project's repository is no longer at {}. The run's work is safe.\n\
             hint: Continue with `sprintdeck resume --dir NEW_PLACE` or, if the run has ended, `sprintdeck deliver --dir NEW_PLACE`.",
            root.display()
        );
        Ok(())
    }

    /// A clone that was made anew may lack the very commit, which was never pushed.
    async fn is_related(&self, base: &str) -> Result<bool> {
        let git = Git::checkout(&self.project.root);
        if git.commit(base).await?.is_some() {
            return Ok(true);
        }
        let own = self.commits.git().ask(&["rev-list", "--max-count=1000", base]).await?.unwrap_or_default();
        let found =
            git.feed(&["cat-file", "--batch-check=%(objecttype)"], own.as_bytes()).await.unwrap_or_default();
        Ok(line(&found).lines().any(|kind| kind == "commit"))
    }

    /// With `milestones`, it delivers commits made from those in place of `own`.
    pub async fn deliver(&self, own: &str, milestones: &[Milestone]) -> Result<Delivery> {
        let root = &self.project.root;
        let lock = self.commits.lock().await?;
        let git = Git::checkout(root).holding(&lock);

        // An earlier try may have left half a repository.
        if self.project.fresh && git.ask(&["rev-parse", "--git-dir"]).await?.is_none() {
            std::fs::create_dir_all(root)?;
            git.run(&["init", "--quiet", "--initial-branch", MAIN, object_format(own)]).await?;
        }
        let user = UserGit::read(root).await?;
        let commit = &publish(self.commits, &user, milestones).await?.unwrap_or(own.to_owned());
        // Recorded first, so that after a crash the commit is not mistaken for one of the user's.
        self.commits.keep(RefKind::Delivered, commit, &self.commits.path).await?;
        if let Some(objects) = user.lfs_objects() {
            lfs::copy_all(&self.commits.lfs_objects(), &objects).await?;
        }
        git.fetch(&[], &self.commits.path, &[&RefKind::Delivered.ref_of(commit)]).await?;
        Ok(Delivery { made_from: (own != commit).then(|| own.to_owned()), ..self.place(&git, commit).await? })
    }

    async fn place(&self, git: &Git<'_>, commit: &str) -> Result<Delivery> {
        if !self.project.fresh {
            return self.to_branch(git, commit, None).await;
        }
        match self.to_folder(git, commit).await? {
            None => Ok(Delivery {
                commit: commit.into(),
                made_from: None,
                branch: MAIN.into(),
                checked_out: true,
                note: None,
            }),
            obstacle => self.to_branch(git, commit, obstacle).await,
        }
    }

    /// Gives what stood in the way, if anything did.
    async fn to_folder(&self, git: &Git<'_>, commit: &str) -> Result<Option<String>> {
        if git.run(&["branch", "--show-current"]).await? != MAIN {
            return Ok(Some(format!("The folder is no longer on {MAIN}")));
        }
        if !self.can_replace(git, git.commit("HEAD").await?.as_deref(), commit).await? {
            return Ok(Some(format!("{MAIN} has commits that this run did not make")));
        }
        // Git carries the user's edits over, and refuses as a whole if it would have to overwrite one.
        let checkout = git.run(&["checkout", "--quiet", "--no-overwrite-ignore", "-B", MAIN, commit]).await;
        Ok(checkout.err().map(|cause| match cause.to_string() {
            text if text.contains("overwritten") => "Files in the folder would be overwritten".into(),
            text => format!("Git could not update the folder ({})", clip(&text, 200)),
        }))
    }

    async fn to_branch(&self, git: &Git<'_>, commit: &str, mut obstacle: Option<String>) -> Result<Delivery> {
        // A branch cannot be a folder of branches as well.
        let separator = if git.commit("refs/heads/sprintdeck").await?.is_some() { '-' } else { '/' };
        let usual = format!("sprintdeck{separator}{}", self.run_id);
        let spares = (2..MOST_BRANCHES).map(|number| format!("{usual}-{number}"));
        for branch in [usual.clone()].into_iter().chain(spares) {
            if let Some(reason) = self.move_branch(git, &branch, commit).await? {
                obstacle.get_or_insert(format!("{branch} {reason}"));
                continue;
            }
            let note =
                obstacle.map(|obstacle| format!("{obstacle}, so the result is on the branch {branch}."));
            return Ok(Delivery { commit: commit.into(), made_from: None, branch, checked_out: false, note });
        }
        Err(eyre!("Every branch from {usual} to {usual}-{MOST_BRANCHES} is in use"))
    }

    /// Gives the reason if the branch must stay where it is.
    async fn move_branch(&self, git: &Git<'_>, branch: &str, commit: &str) -> Result<Option<&'static str>> {
        let name = format!("refs/heads/{branch}");
        let tip = git.commit(&name).await?;
        if tip.as_deref() == Some(commit) {
            return Ok(None);
        }
        if !self.can_replace(git, tip.as_deref(), commit).await? {
            return Ok(Some("has commits that this run did not make"));
        }
        if !git.run(&["for-each-ref", "--format=%(worktreepath)", &name]).await?.is_empty() {
            return Ok(Some("is checked out"));
        }
        let expected = tip.unwrap_or_default();
        match git.run(&["update-ref", "-m", "sprintdeck: deliver", &name, commit, &expected]).await {
            Err(cause) if cause.to_string().contains("File exists") => Ok(Some("is locked by another git")),
            result => result.map(|_| None),
        }
    }

    /// Whether a branch with this tip holds nothing but what this run put there, or what `commit` has too.
    async fn can_replace(&self, git: &Git<'_>, tip: Option<&str>, commit: &str) -> Result<bool> {
        let Some(tip) = tip else { return Ok(true) };
        Ok(self.commits.has(RefKind::Delivered, tip).await? || git.has_ancestor(commit, tip).await?)
    }
}
