//! Turns whatever the generator left in its folder into the commit that its own git would make.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
};

use color_eyre::eyre::{Result, ensure};

use super::clutter;
use super::git::{FETCH, RawChange, fields, raw_changes, records};
use super::scratch_repo::{ScratchRepo, trust_index};
use super::submodules::GITLINK;

const ADD: &[&str] = &["--add", "--remove", "--replace"];

pub struct Capture {
    /// The parent itself, if the files are the same as there.
    pub commit: String,
    /// Folders of dependencies or build output that git does not ignore, and that the commit lacks.
    pub left_out: BTreeSet<PathBuf>,
    pub has_agents_commits: bool,
}

pub async fn capture(
    scratch: &ScratchRepo,
    parent: &str,
    message: &str,
    with_agents_commits: bool,
) -> Result<Capture> {
    // Whatever is wrong with the agent's history, its files are all that the handoff needs.
    let head = agents_head(scratch, parent).await.ok();
    let start = match &head {
        Some(head) if with_agents_commits && head != parent && is_fit(scratch, parent, head).await? => head,
        _ => parent,
    };
    let staged = async {
        // The index of a repository with another history says nothing about these files.
        let (top, index) = (scratch.sandbox.workdir(), scratch.sandbox.workdir().join(".git/index"));
        let diff = ["diff-index", "--cached", "-z", "--diff-filter=AD", start];
        match head.is_some() && index.is_file() {
            true => scratch.git_in(top, &index, &diff).await.unwrap_or_default(),
            false => Vec::new(),
        }
    };
    let (staged, read) = tokio::join!(staged, read_into_index(scratch, start));
    read?;
    let (is_changed, left_out) = update_index(scratch, &raw_changes(&staged)).await?;
    if !is_changed && start == parent {
        return Ok(Capture { commit: parent.to_owned(), left_out, has_agents_commits: false });
    }
    let mut tree = scratch.git(&["write-tree"]).await?;
    if keep_untouched(scratch, parent, &tree).await? {
        tree = scratch.git(&["write-tree"]).await?;
    }
    let trees =
        scratch.git(&["rev-parse", &format!("{parent}^{{tree}}"), &format!("{start}^{{tree}}")]).await?;
    let commit = match [parent, start].into_iter().zip(trees.lines()).find(|(_, known)| *known == tree) {
        Some((commit, _)) => commit.to_owned(),
        None => scratch.commit(&tree, &[start], message).await?,
    };
    Ok(Capture { commit, left_out, has_agents_commits: start != parent })
}

/// The agent's own last commit, if it builds on `parent`.
async fn agents_head(scratch: &ScratchRepo, parent: &str) -> Result<String> {
    // Tells the fetch what it need not copy.
    scratch.git(&["update-ref", "refs/parent", parent]).await?;
    scratch.git(&[&["-c", "fetch.fsckObjects=true"], FETCH, &["./.git", "HEAD:refs/agent"]].concat()).await?;
    let head = scratch.git(&["rev-parse", "refs/agent"]).await?;
    ensure!(
        head == parent || scratch.git(&["merge-base", parent, &head]).await? == parent,
        "another history"
    );
    Ok(head)
}

/// Whether the commits add no clutter, no link to a nested repository in place of its files, and no pointer to
/// LFS content that only the agent has.
async fn is_fit(scratch: &ScratchRepo, parent: &str, head: &str) -> Result<bool> {
    let log = scratch.raw_log(parent, head).await?;
    let changes = raw_changes(&log);
    let added: Vec<_> =
        changes.iter().filter(|change| change.status == "A").map(|change| change.path).collect();
    let links_a_repository = changes.iter().any(|change| change.new_mode == GITLINK);
    let declares_submodule = changes.iter().any(|change| change.path == b".gitmodules");
    Ok(clutter::sort(&added, &scratch.rules.source_folders, true).1.is_empty()
        && (declares_submodule || !links_a_repository)
        && !scratch.sandbox.workdir().join(".git/lfs/objects").exists())
}

/// Looking is much quicker than writing a large index again.
async fn read_into_index(scratch: &ScratchRepo, commit: &str) -> Result<()> {
    let look = ["diff-index", "--cached", "--quiet", "--ignore-submodules=none", commit];
    if !scratch.index.exists() || scratch.git(&look).await.is_err() {
        scratch.git(&["read-tree", "--reset", commit]).await?;
    }
    Ok(())
}

/// Brings the index up to the files, and does as the agent did with `git add -f` and `git rm --cached`. Tells whether
/// there was anything to do, and which folders it left out. `git add` would look at every file once more.
async fn update_index(scratch: &ScratchRepo, staged: &[RawChange<'_>]) -> Result<(bool, BTreeSet<PathBuf>)> {
    let diff = scratch.feed(&["diff-files", "-z", "--ignore-submodules=dirty"], b"");
    let (diff, mut untracked) = tokio::try_join!(diff, list_untracked(scratch))?;
    let changes = raw_changes(&diff);
    if changes.is_empty() {
        trust_index(&scratch.index).ok();
    }
    let removed: HashSet<_> = with_status(&changes, "D").chain(with_status(staged, "D")).collect();
    let remaining = |status| with_status(&changes, status).filter(|path| !removed.contains(path));
    let (mut added, mut left_out) = staged_files(scratch, staged);
    added.extend(remaining("T"));
    let has_other_paths = !(removed.is_empty() && added.is_empty());
    if has_other_paths {
        update(scratch, &["--force-remove"], removed.iter().copied()).await?;
        update(scratch, ADD, added.into_iter()).await?;
        untracked = list_untracked(scratch).await?;
    }
    let (new, clutter) = new_files(scratch, untracked).await?;
    left_out.extend(clutter);
    update(scratch, ADD, remaining("M").chain(new.iter().map(Vec::as_slice))).await?;
    Ok((has_other_paths || !changes.is_empty() || !new.is_empty(), left_out))
}

fn with_status<'a>(changes: &[RawChange<'a>], status: &str) -> impl Iterator<Item = &'a [u8]> {
    changes.iter().filter(move |change| change.status == status).map(|change| change.path)
}

async fn update(scratch: &ScratchRepo, how: &[&str], paths: impl Iterator<Item = &[u8]>) -> Result<()> {
    let paths = records("", paths);
    if !paths.is_empty() {
        scratch.feed(&[&["update-index"], how, &["-z", "--stdin"]].concat(), &paths).await?;
    }
    Ok(())
}

async fn list_untracked(scratch: &ScratchRepo) -> Result<Vec<u8>> {
    scratch.feed(&["ls-files", "-z", "--others", "--exclude-standard"], b"").await
}

/// The new files in the agent's own index that are still on disk, and the folders of clutter among them.
fn staged_files<'a>(scratch: &ScratchRepo, staged: &[RawChange<'a>]) -> (Vec<&'a [u8]>, BTreeSet<PathBuf>) {
    let new = staged.iter().filter(|change| change.status == "A" && change.new_mode != GITLINK);
    let (mut files, left_out) =
        clutter::sort(&Vec::from_iter(new.map(|change| change.path)), &scratch.rules.source_folders, true);
    files.retain(|path| {
        let mut above = clutter::as_path(path).ancestors().map(|path| scratch.sandbox.workdir().join(path));
        above.next().is_some_and(|file| file.symlink_metadata().is_ok_and(|found| !found.is_dir()))
            && !above.any(|folder| folder.is_symlink())
    });
    (files, left_out)
}

/// The paths to give `update-index` for what is untracked, and the folders of clutter there.
async fn new_files(
    scratch: &ScratchRepo,
    mut untracked: Vec<u8>,
) -> Result<(Vec<Vec<u8>>, BTreeSet<PathBuf>)> {
    let mut placeholders: Vec<Vec<u8>> = Vec::new();
    loop {
        let (new, left_out) =
            clutter::sort(&Vec::from_iter(fields(&untracked)), &scratch.rules.source_folders, false);
        // Git lists a nested repository as a folder, and looks inside only once it tracks a file there.
        let nested = new.iter().filter(|path| path.ends_with(b"/"));
        let wanted = nested.map(|folder| [folder, &b".sprintdeck-placeholder"[..]].concat());
        let missing: Vec<_> = wanted.filter(|path| !placeholders.contains(path)).collect();
        if missing.is_empty() {
            // The placeholders are not on disk, so updating them removes them again.
            return Ok((placeholders.into_iter().chain(new.into_iter().map(Vec::from)).collect(), left_out));
        }
        let empty_file = format!("100644 {}\t", scratch.git(&["hash-object", "--stdin"]).await?);
        let entries = records(&empty_file, missing.iter().map(Vec::as_slice));
        scratch.feed(&["update-index", "-z", "--index-info"], &entries).await?;
        placeholders.extend(missing);
        untracked = list_untracked(scratch).await?;
    }
}

/// Git converts a file that was committed against today's attributes, even if nobody touched it. This puts those
/// back, and tells whether there were any.
async fn keep_untouched(scratch: &ScratchRepo, parent: &str, tree: &str) -> Result<bool> {
    let diff = scratch.feed(&["diff-tree", "-r", "-z", "--diff-filter=M", parent, tree], b"").await?;
    let untouched = scratch.untouched(scratch.sandbox.workdir(), raw_changes(&diff)).await?;
    let entry = |change: &RawChange| {
        records(&format!("{} {}\t", change.old_mode, change.old_id), [change.path].into_iter())
    };
    let entries: Vec<_> = untouched.iter().flat_map(entry).collect();
    if !entries.is_empty() {
        scratch.feed(&["update-index", "-z", "--index-info"], &entries).await?;
    }
    Ok(!entries.is_empty())
}
