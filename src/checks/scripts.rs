//! The scripts that run checks, with the settings that they read.

use std::{
    fmt::Write,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr};

use crate::run::CheckFile;
use crate::{
    sandbox::shared_in_home,
    tools::mcp::{Browser, SCRIPT_MODULES},
    workspace::TOOL_FOLDERS,
};

/// A path, its content, and whether it is a program.
pub type LaidOut = (String, String, bool);

const SCRIPTS: [(&str, &str, bool); 4] = [
    ("bin/app", include_str!("bin/app"), true),
    ("bin/check", include_str!("bin/check"), true),
    ("bin/restart-app", include_str!("bin/restart-app"), true),
    ("bin/browser.mjs", include_str!("bin/browser.mjs"), false),
];

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether the app has started only once it answers on its port.
    pub must_listen: bool,
    pub start_limit: Duration,
    pub check_limit: Duration,
}

impl Settings {
    pub fn new(must_listen: bool, start_limit: Duration) -> Self {
        Self { must_listen, start_limit, check_limit: Duration::from_secs(60) }
    }
}

/// The text of `bin/settings`.
pub struct SettingsFile(String);

impl SettingsFile {
    pub fn new(settings: Settings) -> Self {
        Self(include_str!("bin/settings").to_owned())
            .set("must_listen", settings.must_listen)
            .set("start_seconds", settings.start_limit.as_secs())
            .set("check_seconds", settings.check_limit.as_secs())
            .list("shared_in_home", shared_in_home())
            .list("kept_folders", TOOL_FOLDERS.iter().copied().chain(["venv", "target"]))
    }

    pub fn for_project(project: &Path, settings: Settings) -> Self {
        Self::new(settings).set("project", project.display())
    }

    /// For a checkout that holds nobody's work.
    pub fn in_place(self) -> Self {
        self.set("in_copy", false)
    }

    pub fn with_browser(self, browser: &Browser) -> Self {
        let executable = browser.executable.to_string_lossy();
        self.set("playwright", browser.playwright.display()).list("browsers", [&*executable])
    }

    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        let _ = writeln!(self.0, "{name}={}", quoted(&value.to_string()));
        self
    }

    pub fn list<'a>(mut self, name: &str, values: impl IntoIterator<Item = &'a str>) -> Self {
        let words: Vec<_> = values.into_iter().map(quoted).collect();
        let _ = writeln!(self.0, "{name}=({})", words.join(" "));
        self
    }

    /// `bin/` and `checks/`.
    pub fn lay_out(self, files: &[CheckFile]) -> Result<Vec<LaidOut>> {
        files.iter().try_for_each(CheckFile::require_plain_path)?;
        let scripts = SCRIPTS.map(|(path, text, is_program)| (path.to_owned(), text.to_owned(), is_program));
        let modules = SCRIPT_MODULES.map(|(name, text)| (format!("bin/{name}"), text.to_owned(), false));
        let checks = files.iter().map(|file| (format!("checks/{}", file.file), file.source.clone(), false));
        Ok(scripts
            .into_iter()
            .chain(modules)
            .chain([("bin/settings".to_owned(), self.0, false)])
            .chain(checks)
            .collect())
    }
}

/// Only a NUL cannot be quoted, and no path holds one.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// Writes into a folder that no agent can change.
pub async fn write_all(root: PathBuf, files: Vec<LaidOut>) -> Result<()> {
    let write = move || {
        let _ = fs::remove_dir_all(&root);
        files.iter().try_for_each(|(path, text, is_program)| {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap_or(&root))?;
            fs::write(&path, text)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(if *is_program { 0o755 } else { 0o644 }))
        })
    };
    tokio::task::spawn_blocking(write).await?.wrap_err("cannot write the checks")
}
