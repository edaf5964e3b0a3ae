//! What the harness needs to run checks by itself.

use std::time::Duration;

use async_trait::async_trait;
use color_eyre::eyre::Result;

use super::scripts::Settings;
use crate::{
    sandbox::{Policy, Sandbox},
    settings::Config,
    workspace::Workspace,
};

/// Opens a sandbox for the app, with whatever the run serves to it there.
#[async_trait]
pub trait OpenSandbox: Sync {
    async fn open(&self, policy: Policy) -> Result<Sandbox>;
}

/// It works in `Checkout::Checks`, where a second user waits for the first. Dropping one of its futures ends the
/// app, the browser and every check.
pub struct Runner<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) config: &'a Config,
    pub settings: Settings,
    /// Without it, nothing is served to the app.
    pub sandboxes: Option<&'a dyn OpenSandbox>,
    /// A replay ends at this many confirmed failures.
    pub most_failures: usize,
    /// A replay starts nothing new once this much time has passed since its first confirmed failure.
    pub time_after_failure: Duration,
    /// About how long a trial may spend on starting the app, to give each check clean data.
    pub time_for_resets: Duration,
}

impl<'a> Runner<'a> {
    pub fn new(workspace: &'a Workspace, config: &'a Config, settings: Settings) -> Self {
        let (time_after_failure, time_for_resets) = (Duration::from_secs(30), Duration::from_secs(30));
        Self {
            workspace,
            config,
            settings,
            sandboxes: None,
            most_failures: 10,
            time_after_failure,
            time_for_resets,
        }
    }
}
