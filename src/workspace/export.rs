//! Writes the files of a commit into a folder of the user's.

use std::{fs, path::Path};

use color_eyre::eyre::Result;

use super::{clone::trees_in, commit_store::CommitStore};

/// With those of its submodules, and no repository. `folder` is new or empty.
pub async fn export(run_dir: &Path, commit: &str, folder: &Path) -> Result<()> {
    let (commits, indexes) = (CommitStore::of(run_dir), tempfile::tempdir()?);
    let trees =
        trees_in(&std::path::absolute(folder)?, &indexes.path().join("index"), &commits, commit).await?;
    for (folder, commit, index) in trees {
        fs::create_dir_all(&folder)?;
        let work_tree = format!("--work-tree={}", folder.display());
        commits
            .git()
            .with([("GIT_INDEX_FILE", index)])
            .run(&[&work_tree, "read-tree", "--reset", "-u", &commit])
            .await?;
    }
    Ok(())
}
