//! A check's file, and what came of running it.

use std::{
    path::{Component, Path},
    time::Duration,
};

use color_eyre::eyre::{Result, ensure};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckFile {
    /// Its grading's folder and its name, such as `7/sum.sh`.
    pub path: String,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckResult {
    pub path: String,
    pub passed: bool,
    /// The end of what it printed, at most about 2 KB. Secrets are not blanked.
    pub output: String,
    pub took: Duration,
}

/// How one run of a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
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
            Path::new(&self.path).components().all(|part| matches!(part, Component::Normal(_)));
        let is_plain = stays_inside && !self.path.is_empty() && !self.path.contains(char::is_control);
        ensure!(is_plain, "{:?} cannot be the name of a check.", self.path);
        Ok(())
    }
}

impl From<crate::run::CheckFile> for CheckFile {
    fn from(file: crate::run::CheckFile) -> Self {
        Self { path: file.file.to_string(), source: file.source }
    }
}
