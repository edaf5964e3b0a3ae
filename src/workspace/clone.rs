//! Sets an agent's files, and the repository it sees, to a commit.

use std::ffi::OsStr;

use color_eyre::eyre::Result;

use super::clutter::EXCHANGE;
use super::commit_store::{CommitStore, RefKind};
use super::git::object_format;
use super::scratch_repo::{ScratchRepo, run};
use super::submodules;
use crate::sandbox::{Launch, Sandbox};

/// Throws away edits and new files. What git ignores stays, so that builds start warm.
pub async fn restore_files(scratch: &ScratchRepo, commits: &CommitStore, commit: &str) -> Result<()> {
    let top = scratch.sandbox.workdir();
    scratch.unpack(commit, top, &scratch.index).await?;
    scratch.git(&["clean", "--quiet", "-ffd"]).await?;
    let is_kept = async |_: &_, commit: &str| commits.has(RefKind::Submodule, commit).await.unwrap_or(false);
    // As plain files: a commit made in a submodule would exist in none of the user's repositories.
    for (folder, commit) in submodules::find(&commits.git(), top, commit, is_kept).await? {
        let name = format!("submodule-{:08x}", crc32fast::hash(folder.as_os_str().as_encoded_bytes()));
        scratch.unpack(&commit, &folder, &scratch.index.with_file_name(name)).await?;
    }
    Ok(())
}

/// Puts the agent's `.git` on `main` at the commit, with the scratch repository's index. With `keep`, its other
/// branches and stashes survive unless it is beyond repair.
pub async fn point_repository(scratch: &ScratchRepo, commit: &str, keep: bool) -> Result<()> {
    let point = async |how: &str| {
        let [how, format, commit] = [how, object_format(commit), commit].map(OsStr::new);
        let args = [how, format, commit, scratch.git_dir.as_os_str(), scratch.index.as_os_str()];
        script(&scratch.sandbox, include_str!("point.sh"), &args).await
    };
    if keep && point("keep").await.is_ok() {
        return Ok(());
    }
    point("replace").await
}

pub async fn reset_exchange(sandbox: &Sandbox) -> Result<()> {
    script(sandbox, include_str!("exchange.sh"), &[OsStr::new(EXCHANGE)]).await
}

async fn script(sandbox: &Sandbox, text: &str, args: &[&OsStr]) -> Result<()> {
    run(sandbox, Launch::new("/bin/sh", [&[OsStr::new("-s")], args].concat()), text.as_bytes())
        .await
        .map(drop)
}
