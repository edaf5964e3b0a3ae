//! Sets an agent's files, and the repository it sees, to a commit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use color_eyre::eyre::Result;

use super::clutter::EXCHANGE;
use super::commit_store::{CommitStore, RefKind};
use super::git::{fields, object_format};
use super::scratch_repo::{ScratchRepo, run};
use super::submodules;
use super::trash::Trash;
use crate::sandbox::{Launch, Sandbox};

/// The folder, commit and index of the project or a submodule.
pub type Tree = (PathBuf, String, PathBuf);

/// Throws away edits to the commit's files, and leaves all others alone.
pub async fn restore_files(scratch: &ScratchRepo, commits: &CommitStore, commit: &str) -> Result<Vec<Tree>> {
    let trees = trees(scratch, commits, commit).await?;
    for (folder, commit, index) in &trees {
        scratch.unpack(commit, folder, index).await?;
    }
    Ok(trees)
}

/// Ignored files stay, so that the generator's builds start warm.
pub async fn remove_new_files(scratch: &ScratchRepo) -> Result<()> {
    scratch.git(&["-c", &scratch.ignoring_tools(), "clean", "--quiet", "-ffd"]).await.map(drop)
}

pub async fn remove_untracked(scratch: &ScratchRepo, trees: &[Tree], trash: &Trash) -> Result<()> {
    for (folder, _, index) in trees {
        let listing = scratch.git_in(folder, index, &["ls-files", "-z", "--others", "--directory"]).await?;
        if fields(&listing).try_for_each(|path| trash.take(&folder.join(OsStr::from_bytes(path)))).is_err() {
            scratch.git_in(folder, index, &["clean", "--quiet", "-ffdx"]).await?;
        }
    }
    Ok(())
}

/// The project and then each submodule. Those are plain files: a commit made
/// in a submodule would exist in none of the user's repositories.
pub async fn trees(scratch: &ScratchRepo, commits: &CommitStore, commit: &str) -> Result<Vec<Tree>> {
    trees_in(scratch.sandbox.workdir(), &scratch.index, commits, commit).await
}

pub async fn trees_in(top: &Path, index: &Path, commits: &CommitStore, commit: &str) -> Result<Vec<Tree>> {
    let is_kept = async |_: &_, commit: &str| commits.has(RefKind::Submodule, commit).await.unwrap_or(false);
    let modules =
        submodules::find(&commits.git(), top, commit, is_kept).await?.into_iter().map(|(folder, commit)| {
            let index = submodule_index(index, &folder);
            (folder, commit, index)
        });
    Ok([(top.to_owned(), commit.to_owned(), index.to_owned())].into_iter().chain(modules).collect())
}

pub fn submodule_index(index: &Path, folder: &Path) -> PathBuf {
    index.with_file_name(format!("submodule-{:08x}", crc32fast::hash(folder.as_os_str().as_encoded_bytes())))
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

pub async fn forget_history(scratch: &ScratchRepo) -> Result<()> {
    script(&scratch.sandbox, include_str!("forget_history.sh"), &[]).await
}

/// Leaves `.sprintdeck/in/` and `.sprintdeck/out/` in `workdir` empty.
pub async fn reset_exchange(sandbox: &Sandbox, workdir: &Path) -> Result<()> {
    script(sandbox, include_str!("exchange.sh"), &[workdir.join(EXCHANGE).as_os_str()]).await
}

async fn script(sandbox: &Sandbox, text: &str, args: &[&OsStr]) -> Result<()> {
    run(sandbox, Launch::new("/bin/sh", [&[OsStr::new("-s")], args].concat()), text.as_bytes())
        .await
        .map(drop)
}
