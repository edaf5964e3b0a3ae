//! Commits the files of a checkout.

use std::fs;

use color_eyre::eyre::{Result, WrapErr};

use super::{
    Checkout, Workspace,
    clone::point_repository,
    commit_store::RefKind,
    contents::Contents,
    git::line,
    merge,
    scratch_repo::ScratchRepo,
    screening::{faults, submodule_edits},
    snapshot::capture,
};
use crate::run::{text::Secrets, words::some_of};

/// What a handoff is held to.
pub struct Screening<'a> {
    pub secrets: &'a Secrets,
    /// The agent has been told of these faults already. A folder of dependencies is then left out, and no fault.
    pub told: &'a str,
}

#[derive(Debug)]
pub struct Snapshot {
    pub commit: String,
    /// A sentence on what git would have committed, and the commit lacks.
    pub left_out: Option<String>,
}

impl Workspace {
    /// Commits the generator's files on top of `parent`, and gives `parent` itself if nothing changed. The inner
    /// error is the agent's to fix. Repeating it after a crash gives the same files.
    pub async fn snapshot(
        &self,
        parent: &str,
        message: &str,
        screening: &Screening<'_>,
    ) -> Result<Result<Snapshot, String>> {
        let saved = self.in_scratch_repo(Checkout::Generator, parent, async |scratch| {
            let mut captured = capture(scratch, parent, message, true).await?;
            let mut found = faults(scratch, parent, &captured.commit, screening.secrets).await?;
            if !found.is_empty() && captured.has_agents_commits {
                // The fault may be only in a commit on the way.
                captured = capture(scratch, parent, message, false).await?;
                found = faults(scratch, parent, &captured.commit, screening.secrets).await?;
            }
            found.extend(submodule_edits(scratch, &self.commits, parent).await?);
            let folders = (!captured.left_out.is_empty()).then(|| some_of(captured.left_out.iter().map(|path| path.display())));
            let unignored = folders.as_ref().map(|folders| {
                format!("git does not ignore {folders}, and dependencies and build output are never committed; add that to .gitignore or, if it is a test fixture, stage it with `git add -f`")
            });
            found.extend(unignored.filter(|fault| !screening.told.contains(fault)));
            if !found.is_empty() {
                return Ok(Err(found.join("\n")));
            }
            self.keep(scratch, RefKind::Handoff, parent, &captured.commit).await?;
            point_repository(scratch, &captured.commit, true).await?;
            let left_out = folders.map(|folders| format!("Left out of the commit, as dependencies or build output: {folders}"));
            Ok(Ok(Snapshot { commit: captured.commit, left_out }))
        });
        saved.await.wrap_err("cannot commit the generator's work, which stays in its folder")
    }

    /// Commits a checkout's files on top of `parent` and leaves them as they are. Gives `parent` if nothing changed.
    pub async fn commit_files(&self, checkout: Checkout, parent: &str, message: &str) -> Result<String> {
        let save = async |scratch: &ScratchRepo| self.save(scratch, RefKind::Handoff, parent, message).await;
        self.in_scratch_repo(checkout, parent, save)
            .await
            .wrap_err("cannot commit the changes, which stay in their folder")
    }

    /// What `commit_files` would have to leave behind in submodules.
    pub async fn submodule_edits(&self, checkout: Checkout, commit: &str) -> Result<Vec<String>> {
        self.in_scratch_repo(checkout, commit, async |scratch| {
            submodule_edits(scratch, &self.commits, commit).await
        })
        .await
    }

    /// The files that were changed in the generator's folder since it handed them over, as a commit.
    /// It answers once, and whatever the folder holds after that is an agent's doing.
    pub async fn take_hand_edits(&self) -> Result<Option<String>> {
        let folder = self.checkout_dir(Checkout::Generator);
        let Contents::HandedOver(handed_over) = Contents::read(&folder) else { return Ok(None) };
        let rescue = async |scratch: &ScratchRepo| {
            self.save(scratch, RefKind::Rescue, &handed_over, "Edit by hand").await
        };
        let commit = self.in_scratch_repo(Checkout::Generator, &handed_over, rescue).await?;
        let edited = Some(commit).filter(|commit| *commit != handed_over);
        // Whoever edited may keep doing so while the run is paused.
        let contents = if edited.is_some() { Contents::Work } else { Contents::Unused(handed_over) };
        contents.write(&folder)?;
        Ok(edited)
    }

    /// From now until `take_hand_edits`, no agent works in the generator's folder, which holds `commit`.
    pub fn mark_handed_over(&self, commit: &str) -> Result<()> {
        Ok(Contents::HandedOver(commit.to_owned()).write(&self.checkout_dir(Checkout::Generator))?)
    }

    /// Whether the generator's folder has yet to be set up.
    pub fn awaits_setup(&self) -> bool {
        self.inputs.setup_command.is_some() && !self.setup_mark().exists()
    }

    /// What setting up did in the generator's folder is nobody's work: its new files are ignored from now on, and
    /// tracked ones are put back.
    pub async fn finish_setup(&self, commit: &str) -> Result<()> {
        let new = async |scratch: &ScratchRepo| {
            let new = scratch.new_files(scratch.sandbox.workdir(), &scratch.index).await?;
            let mut new: Vec<_> = new.iter().map(|path| line(path)).collect();
            let folders = capture(scratch, commit, "Set up", false).await?.left_out;
            new.retain(|path| !folders.iter().any(|folder| std::path::Path::new(path).starts_with(folder)));
            new.extend(folders.iter().map(|folder| folder.to_string_lossy().into_owned()));
            scratch.git(&["read-tree", "--reset", commit]).await.map(|_| new)
        };
        let new = self.in_scratch_repo(Checkout::Generator, commit, new).await?;
        let mut rules = self.commits.rules()?;
        rules.ignore(&new);
        rules.save(&self.commits.path)?;
        self.restore_tracked_files(Checkout::Generator, commit).await?;
        Ok(fs::write(self.setup_mark(), "")?)
    }

    fn setup_mark(&self) -> std::path::PathBuf {
        self.checkout_dir(Checkout::Generator).join("set-up")
    }

    /// Gives the merge of `own` with `main_line`, and the files in which it has conflict markers.
    pub async fn merge(&self, own: &str, main_line: &str, message: &str) -> Result<(String, Vec<String>)> {
        let _lock = self.lock(Checkout::Checks).await?;
        self.checkout(Checkout::Checks, own).await?;
        let merged = self.in_scratch_repo(Checkout::Checks, own, async |scratch| {
            let (commit, conflicts) = merge::merge(scratch, own, main_line, message).await?;
            self.keep(scratch, RefKind::Handoff, own, &commit).await.map(|()| (commit, conflicts))
        });
        merged.await.wrap_err("cannot merge")
    }

    /// A merge commit with the files of `resolved`, which takes the place of the one with conflicts.
    pub async fn replace_conflicted(
        &self,
        conflicted: &str,
        resolved: &str,
        message: &str,
    ) -> Result<String> {
        let replaced = self.in_scratch_repo(Checkout::Generator, resolved, async |scratch| {
            let commit = merge::replace_conflicted(scratch, conflicted, resolved, message).await?;
            self.keep(scratch, RefKind::Handoff, conflicted, &commit).await.map(|()| commit)
        });
        replaced.await.wrap_err("cannot commit the resolved merge")
    }

    pub(super) async fn save(
        &self,
        scratch: &ScratchRepo,
        kind: RefKind,
        parent: &str,
        message: &str,
    ) -> Result<String> {
        let commit = capture(scratch, parent, message, true).await?.commit;
        self.keep(scratch, kind, parent, &commit).await.map(|()| commit)
    }

    async fn keep(&self, scratch: &ScratchRepo, kind: RefKind, parent: &str, commit: &str) -> Result<()> {
        if commit != parent {
            super::lfs::copy_all(&scratch.git_dir.join("lfs/objects"), &self.commits.lfs_objects()).await?;
            self.commits.keep(kind, commit, &scratch.git_dir).await?;
        }
        Ok(())
    }
}
