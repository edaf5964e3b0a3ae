//! Removes a folder that an agent has worked in.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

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
