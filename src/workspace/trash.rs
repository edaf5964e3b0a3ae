//! Gets large folders out of the way at once, and removes them while the run continues.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::sandbox::remove_tree_in_background;

const PREFIX: &str = "trash-";

/// Dropping it removes what it took, and whatever a crash left.
pub struct Trash(PathBuf);

impl Trash {
    /// `folder` is out of every agent's reach, on the same file system as what will be taken.
    pub fn new(folder: &Path) -> io::Result<Self> {
        let path = folder.join(format!("{PREFIX}{:x}", fastrand::u64(..)));
        fs::create_dir_all(&path).map(|()| Self(path))
    }

    /// No link may lie on the way to `path`, and nothing may be running that could put one there.
    pub fn take(&self, path: &Path) -> io::Result<()> {
        fs::rename(path, self.0.join(format!("{:x}", fastrand::u64(..))))
    }
}

impl Drop for Trash {
    fn drop(&mut self) {
        let beside =
            self.0.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        for entry in beside.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
            remove_tree_in_background(&entry.path());
        }
    }
}
