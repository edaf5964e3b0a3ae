//! Finds the submodules of a commit, and theirs in turn.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use color_eyre::eyre::Result;

use super::git::{Git, fields, line};

/// The mode of a tree entry that is another repository's commit.
pub const GITLINK: &str = "160000";

/// Each submodule's folder below `root` and its commit, outermost first. `obtain` tells whether the
/// commit is now in `git`; the user may never have checked that submodule out.
pub async fn find(
    git: &Git<'_>,
    root: &Path,
    commit: &str,
    obtain: impl AsyncFn(&Path, &str) -> bool,
) -> Result<Vec<(PathBuf, String)>> {
    let mut found = Vec::new();
    let mut pending = vec![(root.to_owned(), commit.to_owned())];
    while let Some((above, commit)) = pending.pop() {
        if git.ask(&["cat-file", "-e", &format!("{commit}:.gitmodules")]).await?.is_none() {
            continue;
        }
        let listing = git.bytes(&["ls-tree", "-r", "-z", &commit]).await?;
        let modules: Vec<_> = fields(&listing).filter_map(|entry| parse(entry, &above)).collect();
        for (folder, commit) in modules {
            if obtain(&folder, &commit).await {
                pending.push((folder.clone(), commit.clone()));
                found.push((folder, commit));
            }
        }
    }
    Ok(found)
}

fn parse(entry: &[u8], above: &Path) -> Option<(PathBuf, String)> {
    let rest = entry.strip_prefix(GITLINK.as_bytes())?.strip_prefix(b" commit ")?;
    let tab = rest.iter().position(|&byte| byte == b'\t')?;
    Some((above.join(OsStr::from_bytes(&rest[tab + 1..])), line(&rest[..tab])))
}
