//! Finds what must not be handed over, and words it for the agent that can still fix it.

use std::{cell::RefCell, path::Path};

use color_eyre::eyre::Result;

use super::{
    clone::submodule_index,
    clutter::as_path,
    commit_store::{CommitStore, RefKind},
    git::{FETCH, fields, line, raw_changes, records},
    scratch_repo::ScratchRepo,
    submodules,
};
use crate::run::{text::Secrets, words::some_of};

/// GitHub warns from here on, and refuses twice as much.
const LARGEST_FILE: u64 = 50 << 20;
/// How much is read at once to be searched.
const BATCH_BYTES: u64 = 64 << 20;

struct Object {
    id: String,
    size: u64,
    /// Empty for a commit.
    path: String,
}

/// The faults of the commits from `parent` to `commit`.
pub async fn faults(
    scratch: &ScratchRepo,
    parent: &str,
    commit: &str,
    secrets: &Secrets,
) -> Result<Vec<String>> {
    if commit == parent {
        return Ok(Vec::new());
    }
    let (objects, mut faults) =
        tokio::try_join!(new_objects(scratch, parent, commit), forbidden_paths(scratch, parent, commit))?;
    let (large, others): (Vec<_>, Vec<_>) = objects.iter().partition(|object| object.size > LARGEST_FILE);
    for Object { size, path, .. } in large {
        let before = scratch.git(&["cat-file", "-s", &format!("{parent}:{path}")]).await;
        // The project already keeps a file of about that size there.
        if !before.is_ok_and(|before| before.parse().is_ok_and(|before: u64| before > size / 2)) {
            faults.push(format!(
                "{path} has {} MiB, which is too large to commit; remove it or ignore it",
                size >> 20
            ));
        }
    }
    let leaks = with_new_secrets(scratch, parent, &others, secrets).await?;
    faults.extend(leaks.into_iter().map(|path| {
        format!("{path} holds the value of a secret; read it from the environment instead, or have git ignore the file")
    }));
    Ok(faults)
}

async fn new_objects(scratch: &ScratchRepo, parent: &str, commit: &str) -> Result<Vec<Object>> {
    let ids = scratch.feed(&["rev-list", "--objects", commit, "--not", parent], b"").await?;
    let format = "--batch-check=%(objecttype) %(objectname) %(objectsize) %(rest)";
    let object = |entry: &str| {
        let ["blob" | "commit", id, size, path] = entry.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Object { id: id.to_owned(), size: size.parse().ok()?, path: path.to_owned() })
    };
    Ok(line(&scratch.feed(&["cat-file", format], &ids).await?).lines().filter_map(object).collect())
}

/// The paths of those that hold a secret which the project did not hold already.
async fn with_new_secrets<'a>(
    scratch: &ScratchRepo,
    parent: &str,
    mut objects: &[&'a Object],
    secrets: &Secrets,
) -> Result<Vec<&'a str>> {
    let mut paths = Vec::new();
    while !objects.is_empty() && secrets.distinctive().next().is_some() {
        let mut bytes = 0;
        let fitting = objects.iter().take_while(|object| {
            bytes += object.size;
            bytes <= BATCH_BYTES
        });
        let batch;
        (batch, objects) = objects.split_at(fitting.count());
        let ids: String = batch.iter().map(|object| format!("{}\n", object.id)).collect();
        let output = scratch.feed(&["cat-file", "--batch=-"], ids.as_bytes()).await?;
        let mut rest = output.as_slice();
        for object in batch {
            // Each has a line of one character before it, and a line break after.
            let content;
            (content, rest) = rest.split_at_checked(object.size as usize + 3).unwrap_or_default();
            for secret in secrets.distinctive().filter(|secret| secret.find(content).is_some()) {
                if scratch.feed(&["grep", "--quiet", "-F", "-f", "-", parent], secret.needle()).await.is_err()
                {
                    paths.push(if object.path.is_empty() { "a commit message" } else { &object.path });
                }
            }
        }
    }
    paths.dedup();
    Ok(paths)
}

async fn forbidden_paths(scratch: &ScratchRepo, parent: &str, commit: &str) -> Result<Vec<String>> {
    let rules = &scratch.rules;
    if rules.copied.is_empty() && rules.encrypting.is_empty() {
        return Ok(Vec::new());
    }
    let log = scratch.raw_log(parent, commit).await?;
    let mut changes = raw_changes(&log);
    changes.retain(|change| change.status != "D");
    let is_copied = |path: &&[u8]| rules.copied.iter().any(|copied| as_path(path).starts_with(copied));
    let added = changes.iter().filter(|change| change.status == "A").map(|change| change.path);
    let copied: Vec<_> = added.filter(is_copied).map(line).collect();
    let paths = records("", changes.iter().map(|change| change.path));
    let filters = scratch.feed(&["check-attr", "-z", "--stdin", "filter"], &paths).await?;
    let filters: Vec<_> = fields(&filters).map(line).collect();
    let encrypted: Vec<_> = filters
        .chunks_exact(3)
        .filter(|entry| rules.encrypting.contains(&entry[2]))
        .map(|entry| entry[0].clone())
        .collect();
    let faults = [
        (
            copied,
            "must not be committed, being private to the operator; undo that with `git rm --cached`, and keep it ignored",
        ),
        (
            encrypted,
            "would have to be encrypted, and this run has no key; undo your change, and say in the summary what is needed there",
        ),
    ];
    let faults = faults.into_iter().filter(|(paths, _)| !paths.is_empty());
    Ok(faults.map(|(paths, why)| format!("{} {why}", some_of(paths))).collect())
}

/// A commit made in a submodule would exist in none of the user's repositories.
pub async fn submodule_edits(
    scratch: &ScratchRepo,
    commits: &CommitStore,
    parent: &str,
) -> Result<Vec<String>> {
    let (top, absent) = (scratch.sandbox.workdir(), RefCell::new(Vec::new()));
    let is_kept = async |folder: &Path, commit: &str| {
        let is_kept = commits.has(RefKind::Submodule, commit).await.unwrap_or(false);
        absent.borrow_mut().extend((!is_kept).then(|| (folder.to_owned(), commit.to_owned())));
        is_kept
    };
    let kept = submodules::find(&commits.git(), top, parent, is_kept).await?;
    let mut faults = Vec::new();
    for (place, (folder, commit)) in kept.iter().chain(&absent.take()).enumerate() {
        if !folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            continue;
        }
        let (name, path) = (folder.strip_prefix(top)?.display(), folder.to_string_lossy());
        // The user had not checked it out, but the agent may have fetched it.
        let undo = if place < kept.len() {
            format!("git archive {commit} | tar -x -C {name}")
        } else if folder.join(".git").exists()
            && scratch.git(&[FETCH, &[&*path, commit]].concat()).await.is_ok()
        {
            format!("git -C {name} checkout -f {commit}")
        } else {
            faults.push(format!("{name} is a submodule that is not checked out, so nothing in it can be delivered; leave that folder empty"));
            continue;
        };
        let edited = edited_files(scratch, folder, commit).await?;
        faults.extend((!edited.is_empty()).then(|| {
            format!(
                "{name} is a submodule, so your changes there cannot be delivered: {}. Do the work outside it, or say in the summary what it needs. \
                 Remove what you added, and put back the rest from the top of the repository with: {undo}",
                some_of(edited.iter().map(|path| line(path)))
            )
        }));
    }
    Ok(faults)
}

async fn edited_files(scratch: &ScratchRepo, folder: &Path, commit: &str) -> Result<Vec<Vec<u8>>> {
    let index = submodule_index(&scratch.index, folder);
    scratch.git_in(folder, &index, &["read-tree", "--reset", commit]).await?;
    let mut edited = scratch.changed_files(folder, &index, commit).await?;
    edited.extend(scratch.new_files(folder, &index).await?);
    Ok(edited)
}
