//! Starts the app through its `init.sh`, and tells whether it came up. `bin/app` does the work.

use std::{path::Path, time::Duration};

use color_eyre::eyre::Result;
use serde::Serialize;

use super::{
    command,
    scripts::{Settings, SettingsFile},
};
use crate::{
    run::Finding,
    sandbox::{Launch, Sandbox},
    workspace::SETUP_SCRIPT,
};

pub const SCRIPT: &str = "init.sh";
pub const DOES_NOT_START: &str = "The app does not start";
/// What `bin/app` may need beyond the time for the set-up command and for `init.sh`.
const OWN_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum App {
    NoScript,
    Listening {
        url: String,
    },
    /// The script raised no objection, and no server was needed.
    Ready,
    Failed {
        why: String,
        log: String,
    },
}

impl App {
    pub fn finding(&self) -> Option<Finding> {
        let Self::Failed { why, log } = self else { return None };
        Some(Finding {
            title: DOES_NOT_START.to_owned(),
            detail: format!("{why} Its output ended:\n\n```\n{}\n```", log.trim()),
            location: Some(SCRIPT.to_owned()),
            ..Finding::default()
        })
    }
}

/// The app runs in the sandbox's working folder until the sandbox closes.
pub async fn start(sandbox: &Sandbox, settings: Settings, say: impl Fn(&str)) -> Result<App> {
    if sandbox.open_file(SCRIPT).await.is_ok() {
        say(&format!("Starting the app with {SCRIPT} on port {}", sandbox.port()));
    } else if sandbox.open_file(SETUP_SCRIPT).await.is_ok() {
        say("Setting the project up");
    } else {
        return Ok(App::NoScript);
    }
    // The scripts are written anew, since an agent may have changed the last ones.
    let root = sandbox.temp_dir().join(format!("scripts-{:x}", fastrand::u32(..)));
    for (path, text, _) in SettingsFile::for_project(sandbox.workdir(), settings).in_place().lay_out(&[])? {
        sandbox.write(root.join(path), text.as_bytes()).await?;
    }
    let app = control(sandbox, &root, settings, "start").await?;
    if let App::Failed { why, .. } = &app {
        say(why);
    }
    Ok(app)
}

/// Runs `bin/app` below `root` with a verb that ends by starting the app.
pub(super) async fn control(sandbox: &Sandbox, root: &Path, settings: Settings, verb: &str) -> Result<App> {
    let launch = Launch::new("bash", [root.join("bin/app"), verb.into()]);
    let ended =
        command::run(sandbox, launch, settings.start_limit.saturating_mul(2).saturating_add(OWN_TIME))
            .await?;
    if !ended.succeeded() {
        let (why, log) = ended.output.split_once('\n').unwrap_or((&ended.output, ""));
        let why = if why.is_empty() { "The script that starts the app was stopped." } else { why };
        return Ok(App::Failed { why: why.to_owned(), log: log.to_owned() });
    }
    Ok(match ended.output.lines().last().unwrap_or_default() {
        "There is no init.sh." => App::NoScript,
        "The app is ready." => App::Ready,
        _ => App::Listening { url: format!("http://localhost:{}", sandbox.port()) },
    })
}
