//! Turns whatever the generator left in its folder into the commit that its own git would make.

use std::{collections::BTreeSet, path::PathBuf};

use color_eyre::eyre::{Result, ensure};

use super::clutter;
use super::git::{FETCH, RawChange, fields, raw_changes, records};
use super::scratch_repo::ScratchRepo;
use super::submodules::GITLINK;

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
    let read = ["read-tree", "--reset", start];
    let (staged, read) = tokio::join!(staged, scratch.git(&read));
    read?;
    // Even with nothing changed, `add` would store anew each file that is no older than the index.
    if !scratch.feed(&["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"], b"").await?.is_empty()
    {
        scratch.git(&["add", "--update"]).await?;
    }
    let mut left_out = follow_index(scratch, &raw_changes(&staged)).await?;
    left_out.extend(add_new_files(scratch).await?);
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

/// Does as the agent did with `git add -f` and `git rm --cached`.
async fn follow_index(scratch: &ScratchRepo, staged: &[RawChange<'_>]) -> Result<BTreeSet<PathBuf>> {
    let paths = |status| {
        let changes =
            staged.iter().filter(move |change| change.status == status && change.new_mode != GITLINK);
        changes.map(|change| change.path)
    };
    let (mut added, left_out) =
        clutter::sort(&Vec::from_iter(paths("A")), &scratch.rules.source_folders, true);
    let is_file = |path: &&[u8]| {
        let mut above = clutter::as_path(path).ancestors().map(|path| scratch.sandbox.workdir().join(path));
        above.next().is_some_and(|file| file.symlink_metadata().is_ok_and(|found| !found.is_dir()))
            && !above.any(|folder| folder.is_symlink())
    };
    added.retain(is_file);
    for (how, paths) in
        [("--force-remove", records("", paths("D"))), ("--add", records("", added.into_iter()))]
    {
        if !paths.is_empty() {
            scratch.feed(&["update-index", how, "--replace", "-z", "--stdin"], &paths).await?;
        }
    }
    Ok(left_out)
}

async fn add_new_files(scratch: &ScratchRepo) -> Result<BTreeSet<PathBuf>> {
    let mut placeholders: Vec<Vec<u8>> = Vec::new();
    loop {
        let listing = scratch.feed(&["ls-files", "-z", "--others", "--exclude-standard"], b"").await?;
        let (new, left_out) =
            clutter::sort(&Vec::from_iter(fields(&listing)), &scratch.rules.source_folders, false);
        // Git lists a nested repository as a folder, and looks inside only once it tracks a file there.
        let nested = new.iter().filter(|path| path.ends_with(b"/"));
        let wanted = nested.map(|folder| [folder, &b".sprintdeck-placeholder"[..]].concat());
        let missing: Vec<_> = wanted.filter(|path| !placeholders.contains(path)).collect();
        if missing.is_empty() {
            // The placeholders are not on disk, so this removes them again.
            let paths = records("", placeholders.iter().map(Vec::as_slice).chain(new));
            if !paths.is_empty() {
                scratch
                    .feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths)
                    .await?;
            }
            return Ok(left_out);
        }
        let empty_file = format!("100644 {}\t", scratch.git(&["hash-object", "--stdin"]).await?);
        let entries = records(&empty_file, missing.iter().map(Vec::as_slice));
        scratch.feed(&["update-index", "-z", "--index-info"], &entries).await?;
        placeholders.extend(missing);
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
