//! What the harness needs to run checks by itself.

use std::time::Duration;

use super::scripts::Settings;
use crate::{settings::Config, workspace::Workspace};

/// It works in `Checkout::Checks`, where a second user waits for the first. Dropping one of its futures ends the
/// app, the browser and every check.
pub struct Runner<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) config: &'a Config,
    pub settings: Settings,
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
        Self { workspace, config, settings, most_failures: 10, time_after_failure, time_for_resets }
    }
}
