//! Sets an agent's files, and the repository it sees, to a commit.

use std::ffi::OsStr;

use color_eyre::eyre::Result;

use super::clutter::EXCHANGE;
use super::git::object_format;
use super::shadow::{Shadow, run};
use super::submodules;
use super::vault::{Shelf, Vault};
use crate::sandbox::{Launch, Sandbox};

/// Throws away edits and new files. What git ignores stays, so that builds start warm.
pub async fn restore_files(shadow: &Shadow, vault: &Vault, commit: &str) -> Result<()> {
    let top = shadow.sandbox.workdir();
    shadow.unpack(commit, top, &shadow.index).await?;
    shadow.git(&["clean", "--quiet", "-ffd"]).await?;
    let is_kept = async |_: &_, commit: &str| vault.has(Shelf::Submodule, commit).await.unwrap_or(false);
    // As plain files: a commit made in a submodule would exist in none of the user's repositories.
    for (folder, commit) in submodules::find(&vault.git(), top, commit, is_kept).await? {
        let name = format!("submodule-{:08x}", crc32fast::hash(folder.as_os_str().as_encoded_bytes()));
        shadow.unpack(&commit, &folder, &shadow.index.with_file_name(name)).await?;
    }
    Ok(())
}

/// Puts the agent's `.git` on `main` at the commit, with the shadow's index. With `keep`, its other
/// branches and stashes survive unless it is beyond repair.
pub async fn point_repository(shadow: &Shadow, commit: &str, keep: bool) -> Result<()> {
    let point = async |how: &str| {
        let [how, format, commit] = [how, object_format(commit), commit].map(OsStr::new);
        let args = [how, format, commit, shadow.git_dir.as_os_str(), shadow.index.as_os_str()];
        script(&shadow.sandbox, include_str!("point.sh"), &args).await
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
