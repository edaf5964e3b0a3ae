//! Removes a folder that an agent has worked in.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};

static BACKGROUND_REMOVALS: Mutex<Vec<JoinHandle<io::Result<()>>>> = Mutex::new(Vec::new());

/// Also removes folders that were made read-only, as package caches and tests do. Links are not followed.
pub fn remove_tree(top: &Path) -> io::Result<()> {
    fs::remove_dir_all(top).or_else(|_| {
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
                pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        fs::remove_dir_all(top)
    })
}

/// `remove_tree` on the blocking pool.
pub async fn remove_tree_async(top: PathBuf) -> io::Result<()> {
    tokio::task::spawn_blocking(move || remove_tree(&top)).await?
}

/// `remove_tree` for a `Drop`, which cannot wait. It has its own thread, since the blocking pool is
/// abandoned at exit.
pub fn remove_tree_in_background(top: &Path) {
    if !top.exists() {
        return;
    }
    let owned = top.to_owned();
    match thread::Builder::new().spawn(move || remove_tree(&owned)) {
        Ok(removal) => {
            let mut removals = BACKGROUND_REMOVALS.lock().unwrap_or_else(PoisonError::into_inner);
            removals.retain(|removal| !removal.is_finished());
            removals.push(removal);
        }
        Err(_) => drop(remove_tree(top)),
    }
}

/// Call this before the process exits.
pub fn wait_for_background_removals() {
    for removal in BACKGROUND_REMOVALS.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
        let _ = removal.join();
    }
}
