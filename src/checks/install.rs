//! Lays checks out with the commands that run them, for an agent or for delivery.

use std::time::Duration;

use color_eyre::eyre::{Result, WrapErr, ensure};
use serde_json::json;

use super::{
    command,
    file::uses_browser,
    scripts::{LaidOut, Settings, SettingsFile},
};
use crate::run::CheckFile;
use crate::{
    sandbox::{Launch, Sandbox},
    tools::mcp::{self, Browser},
    workspace::EXCHANGE,
};

const SHELL_LIMIT: Duration = Duration::from_secs(60);

/// Where an agent's commands run the app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In its working folder, as `app::start` does. A reset throws away its edits and new files.
    WorkingFolder,
    /// In a copy of its working folder, so that a reset cannot cost it any work.
    Copy,
}

/// Writes `.sprintdeck/bin/` and `.sprintdeck/checks/` afresh. For browser checks, `browser` must be installed
/// and the sandbox must have its grants.
pub async fn install(
    sandbox: &Sandbox,
    files: &[CheckFile],
    settings: Settings,
    place: Place,
    browser: Option<&Browser>,
) -> Result<()> {
    let mut file = SettingsFile::for_project(sandbox.workdir(), settings);
    if place == Place::WorkingFolder {
        file = file.in_place();
    }
    if let Some(browser) = browser {
        file = file.with_browser(browser);
    }
    let (laid_out, root) = (file.lay_out(files)?, sandbox.workdir().join(EXCHANGE));
    let run = async |program: &str, args: Vec<&str>| {
        let launch = Launch { cwd: root.clone(), ..Launch::new(program, args) };
        let ended = command::run(sandbox, launch, SHELL_LIMIT).await?;
        ensure!(ended.succeeded(), "cannot lay out the checks: {}", ended.output);
        Ok(())
    };
    run("rm", vec!["-rf", "bin", "checks"]).await?;
    for (path, text, _) in &laid_out {
        sandbox
            .write(root.join(path), text.as_bytes())
            .await
            .wrap_err_with(|| format!("cannot write {path}"))?;
    }
    let programs = laid_out.iter().filter(|(_, _, is_program)| *is_program).map(|(path, ..)| path.as_str());
    run("chmod", ["+x"].into_iter().chain(programs).collect()).await
}

/// A test suite that needs no sprintdeck: each file's path in any folder of the project, its content, and whether
/// it is executable.
pub fn standalone_suite(files: &[CheckFile], settings: Settings) -> Result<Vec<LaidOut>> {
    let file = SettingsFile::new(settings).set("standalone", true).list("browsers", mcp::BROWSERS);
    let mut suite = file.lay_out(files)?;
    suite.push(("README.md".into(), include_str!("suite-readme.md").into(), false));
    if files.iter().any(|file| uses_browser(&file.file)) {
        let manifest = json!({"private": true, "devDependencies": {mcp::PACKAGE: mcp::VERSION}});
        suite.push(("package.json".into(), format!("{manifest:#}\n"), false));
        suite.push((".gitignore".into(), "node_modules\n".into(), false));
    }
    Ok(suite)
}
