//! Finds the tracked files of a checkout that differ from a commit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use color_eyre::eyre::Result;

use super::clone::trees;
use super::commit_store::CommitStore;

use super::scratch_repo::ScratchRepo;

/// A larger file is told apart by its size alone.
const HASHED_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    /// From the top of the repository.
    pub path: String,
    /// The same for the same contents.
    pub fingerprint: String,
}

pub async fn find(scratch: &ScratchRepo, commits: &CommitStore, commit: &str) -> Result<Vec<ChangedFile>> {
    let mut changed = Vec::new();
    for (folder, commit, index) in trees(scratch, commits, commit).await? {
        for name in &scratch.changed_files(&folder, &index, &commit).await? {
            let file = folder.join(OsStr::from_bytes(name));
            let path = file.strip_prefix(scratch.sandbox.workdir())?.to_string_lossy().into_owned();
            changed.push(ChangedFile { path, fingerprint: fingerprint(scratch, &file).await });
        }
    }
    Ok(changed)
}

async fn fingerprint(scratch: &ScratchRepo, file: &Path) -> String {
    match scratch.sandbox.read(file, HASHED_BYTES).await {
        Ok(bytes) => format!("{}-{:08x}", bytes.len(), crc32fast::hash(&bytes)),
        Err(why) => why.to_string(),
    }
}
