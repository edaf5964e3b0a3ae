//! Reads a run's commits with no checkout. It writes nothing, so it is safe beside a live engine.

use std::path::{Component, Path, PathBuf};

use color_eyre::eyre::Result;

use super::{
    commit_store::CommitStore,
    git::{fields, line},
};
use crate::run::FileChange;

const MOST_LINKS: usize = 8;

/// Two commits hold the same files if this is the same for both.
pub async fn tree_id(run_dir: &Path, commit: &str) -> Result<String> {
    CommitStore::of(run_dir).git().run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
}

/// The largest changes between two commits, largest first. A binary file counts as no lines.
pub async fn file_changes(run_dir: &Path, from: &str, to: &str) -> Result<Vec<FileChange>> {
    let listing =
        CommitStore::of(run_dir).git().bytes(&["diff-tree", "-r", "-z", "--numstat", from, to]).await?;
    let change = |entry| {
        let entry = line(entry);
        let [added, removed, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
        Some(FileChange {
            path: path.to_owned(),
            added: added.parse().unwrap_or(0),
            removed: removed.parse().unwrap_or(0),
        })
    };
    let mut files: Vec<_> = fields(&listing).filter_map(change).collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.added + file.removed));
    files.truncate(FileChange::MOST_FILES);
    Ok(files)
}

/// A file as `commit` has it. `path` starts at the top of the repository, and links inside it are followed.
pub async fn file_at(run_dir: &Path, commit: &str, path: &Path) -> Result<Option<Vec<u8>>> {
    let (git, mut path) = (CommitStore::of(run_dir).git(), path.to_owned());
    for _ in 0..MOST_LINKS {
        let Some(inside) = inside_repository(&path) else { break };
        let entry =
            git.run(&["--literal-pathspecs", "ls-tree", commit, "--", &inside.to_string_lossy()]).await?;
        let [mode, "blob", id, ..] = entry.split_whitespace().collect::<Vec<_>>()[..] else { break };
        let bytes = git.bytes(&["cat-file", "blob", id]).await?;
        if mode != "120000" {
            return Ok(Some(bytes));
        }
        path = inside.with_file_name(&*String::from_utf8_lossy(&bytes));
    }
    Ok(None)
}

fn inside_repository(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::CurDir => {}
            Component::ParentDir if inside.pop() => {}
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    inside.file_name().is_some().then_some(inside)
}
