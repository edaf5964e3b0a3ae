//! Reads a run's commits with no checkout. It writes nothing, so it is safe beside a live engine.

use std::path::{Component, Path, PathBuf};

use color_eyre::eyre::Result;

use super::{
    commit_store::CommitStore,
    git::{fields, line},
};
use crate::run::FileChange;

/// Two commits hold the same files if this is the same for both.
pub async fn tree_id(run_dir: &Path, commit: &str) -> Result<String> {
    CommitStore::of(run_dir).tree(commit).await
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

/// Files as `commit` has them. Paths start at the top of the repository, and links inside it are followed.
pub async fn files_at(run_dir: &Path, commit: &str, paths: &[PathBuf]) -> Result<Vec<Option<Vec<u8>>>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let name = |path: &PathBuf| {
        let inside = inside_repository(path).unwrap_or_default();
        format!("{commit}:{}\n", inside.to_string_lossy().replace('\n', " "))
    };
    let batch = ["cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"];
    let output = CommitStore::of(run_dir)
        .git()
        .feed(&batch, String::from_iter(paths.iter().map(name)).as_bytes())
        .await?;
    let mut rest = output.as_slice();
    let mut next = || {
        let head = line(rest.split_off(..=memchr::memchr(b'\n', rest)?)?);
        // What is missing has no size, and nothing follows it.
        let (kind, size) = head.rsplit_once(' ')?;
        let size: usize = size.parse().ok()?;
        Some(rest.split_off(..=size)?[..size].to_vec()).filter(|_| kind == "blob")
    };
    Ok(paths.iter().map(|_| next()).collect())
}

/// What `commit` has in these folders.
pub async fn entries_at(run_dir: &Path, commit: &str, folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let folders: Vec<_> = folders.iter().map(|folder| format!("{}/", folder.display())).collect();
    let args = ["--literal-pathspecs", "ls-tree", "-z", "--name-only", commit, "--"];
    let args: Vec<_> = args.into_iter().chain(folders.iter().map(String::as_str)).collect();
    Ok(fields(&CommitStore::of(run_dir).git().bytes(&args).await?).map(|path| line(path).into()).collect())
}

/// The same path with no `..` in it, unless it leads outside.
pub fn inside_repository(path: &Path) -> Option<PathBuf> {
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
