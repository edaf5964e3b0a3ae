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
    copy(listing.lines().filter_map(path).collect(), from, to).await
}

pub async fn copy_all(from: &Path, to: &Path) -> Result<()> {
    let files = walkdir::WalkDir::new(from).min_depth(3).max_depth(3).into_iter().flatten();
    let files = files.filter(|entry| entry.file_type().is_file());
    copy(
        files.filter_map(|entry| Some(entry.path().strip_prefix(from).ok()?.to_str()?.to_owned())).collect(),
        from,
        to,
    )
    .await
}

async fn copy(mut paths: Vec<String>, from: &Path, to: &Path) -> Result<()> {
    paths.retain(|path| !to.join(path).exists() && from.join(path).is_file());
    let (from, to) = (from.to_owned(), to.to_owned());
    let copy_one = move |path: &String| -> io::Result<()> {
        let target = to.join(path);
        let folder = target.parent().unwrap_or(&to);
        fs::create_dir_all(folder)?;
        // Git LFS takes a file of the right name for whole.
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        fs::copy(from.join(path), draft.path())?;
        draft.as_file().sync_data()?;
        Ok(draft.persist(target).map(drop)?)
    };
    tokio::task::spawn_blocking(move || paths.iter().try_for_each(copy_one))
        .await?
        .wrap_err("cannot copy Git LFS files")
}
