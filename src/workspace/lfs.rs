//! Moves the contents of Git LFS files between stores, in which each lies under its hash.

use std::{fs, io, path::Path};

use color_eyre::eyre::{Result, WrapErr};

use super::git::Git;

/// Copies the contents that `commit` points to, as far as the user has fetched them.
pub async fn import(git: &Git<'_>, commit: &str, from: &Path, to: &Path) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    let listing = git.ask(&["lfs", "ls-files", "--long", commit]).await?.unwrap_or_default();
    let path = |line: &str| Some(format!("{}/{}/{}", line.get(..2)?, line.get(2..4)?, line.get(..64)?));
    let paths: Vec<_> = listing.lines().filter_map(path).collect();
    copy(|_| paths, from, to).await
}

pub async fn copy_all(from: &Path, to: &Path) -> Result<()> {
    let all = |from: &Path| {
        let files = walkdir::WalkDir::new(from).min_depth(3).max_depth(3).into_iter().flatten();
        let files = files.filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(from).ok()?.to_str()?.to_owned())).collect()
    };
    copy(all, from, to).await
}

async fn copy(
    list: impl FnOnce(&Path) -> Vec<String> + Send + 'static,
    from: &Path,
    to: &Path,
) -> Result<()> {
    let (from, to) = (from.to_owned(), to.to_owned());
    let copied = tokio::task::spawn_blocking(move || {
        let missing = list(&from).into_iter().map(|path| (from.join(&path), to.join(&path)));
        let mut missing = missing.filter(|(file, target)| !target.exists() && file.is_file());
        missing.try_for_each(|(file, target)| copy_one(&file, &target))
    });
    copied.await?.wrap_err("cannot copy Git LFS files")
}

fn copy_one(file: &Path, target: &Path) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    // Git LFS takes a file of the right name for whole.
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(file, draft.path())?;
    draft.as_file().sync_data()?;
    Ok(draft.persist(target).map(drop)?)
}
