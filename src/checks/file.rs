//! Which files are checks, and how a run of one ended.

use std::path::{Component, Path};

use color_eyre::eyre::{Result, ensure};

use crate::run::CheckFile;

/// How one run of a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckOutcome {
    Passed,
    Failed,
    /// The check could not work on any app.
    Broken,
}

/// Whether the `check` command runs a file of this name. Any other is a helper.
pub fn is_check(path: &str) -> bool {
    (path.ends_with(".sh") || uses_browser(path)) && !path.split('/').any(|name| name.starts_with('_'))
}

pub fn uses_browser(path: &str) -> bool {
    path.ends_with(".mjs")
}

impl CheckFile {
    pub(super) fn require_plain_path(&self) -> Result<()> {
        let stays_inside =
            Path::new(&*self.file).components().all(|part| matches!(part, Component::Normal(_)));
        let is_plain = stays_inside && !self.file.is_empty() && !self.file.contains(char::is_control);
        ensure!(is_plain, "{:?} cannot be the name of a check.", &*self.file);
        Ok(())
    }
}
