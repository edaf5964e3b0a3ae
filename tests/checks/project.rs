//! A repository with a run's workspace over it. The benchmark uses it too.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Command, time::Duration};

use sprintdeck::{
    checks::{Runner, Settings},
    sandbox::Policy,
    settings::Config,
    tools::mcp,
    workspace::{Checkout, Origin, Workspace},
};
use tempfile::TempDir;

use crate::support::{BINARY, tools};

pub struct Project {
    pub workspace: Workspace,
    pub config: Config,
    pub settings: Settings,
    pub commit: String,
    /// The user's own checkout.
    pub folder: PathBuf,
    _scratch: TempDir,
}

impl Project {
    pub async fn new(files: &[(&str, &str)]) -> Self {
        Self::in_subfolder(files, "").await
    }

    pub async fn in_subfolder(files: &[(&str, &str)], subfolder: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let (folder, run_dir) = (scratch.path().join("the app"), scratch.path().join("it's a run (é)"));
        for (path, text) in files {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
        let commit =
            "git init -q && git add -A && git -c user.name=U -c user.email=u@example.test commit -qm first";
        assert!(Command::new("sh").args(["-c", commit]).current_dir(&folder).status().unwrap().success());
        fs::create_dir(&run_dir).unwrap();
        let policy = Policy { helper: BINARY.into(), ..Policy::new(&run_dir, run_dir.join("cache")) };
        let workspace = Workspace::new(
            &run_dir,
            Origin::inspect(&folder.join(subfolder)).await.unwrap().project,
            "r1",
            policy,
        );
        let commit = workspace.prepare().await.unwrap();
        // `tests/browser.rs` covers the install through npm.
        let installed = workspace.tools_dir(Checkout::Checks);
        fs::create_dir(&installed).unwrap();
        symlink(tools::folder(), installed.join(format!("playwright-{}", mcp::VERSION))).unwrap();
        let settings =
            Settings::new(files.iter().any(|(path, _)| path.starts_with("server.")), Duration::from_secs(60));
        Self { workspace, config: Config::default(), settings, commit, folder, _scratch: scratch }
    }

    pub fn runner(&self) -> Runner<'_> {
        Runner::new(&self.workspace, &self.config, self.settings)
    }

    /// A commit that differs from the first in one file.
    pub async fn commit_with(&self, path: &str, text: &str) -> String {
        self.workspace.checkout(Checkout::Generator, &self.commit).await.unwrap();
        fs::write(self.workspace.workdir(Checkout::Generator).join(path), text).unwrap();
        self.workspace.commit_files(Checkout::Generator, &self.commit, "Change a file").await.unwrap()
    }
}
