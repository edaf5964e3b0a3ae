//! All that a step's helpers are told at their start.

use std::path::PathBuf;

use color_eyre::eyre::{Result, WrapErr};
use serde::{Deserialize, Serialize};

use super::access;
use super::confinement::{Confinement, Level, Rule};
use super::home::Home;
use super::policy::Policy;
use super::tool_settings::ToolSettings;

/// The one line that the reaper reads. The answer is a line too: empty, or what went wrong.
#[derive(Debug, Serialize, Deserialize)]
pub struct SandboxSetup {
    pub id: u64,
    /// `None` confines nothing.
    pub confinement: Option<Confinement>,
    pub home: Home,
    pub temp: PathBuf,
}

impl SandboxSetup {
    /// Blocks: it reads the user's home folder, which may be on a slow network disk.
    pub fn plan(policy: &Policy) -> Result<Self> {
        for folder in [&policy.cache].into_iter().chain(&policy.downloads) {
            std::fs::create_dir_all(folder)
                .wrap_err_with(|| format!("cannot create {}", folder.display()))?;
        }
        let (real_home, tools) = (std::env::home_dir(), ToolSettings::of_user());
        let (home, (id, temp)) =
            (Home::plan(policy, &tools, real_home.as_deref()), super::leftovers::name_step()?);
        let confinement = policy.features.filter(|_| policy.enforce).map(|features| {
            let open_network = policy.network.as_ref().is_some_and(super::Network::is_open);
            let (mut rules, links) = access::rules(policy, &home, &tools, real_home.as_deref(), open_network);
            rules.push(Rule { path: temp.clone(), level: Level::Write });
            let local_ports = policy.network.as_ref().map(super::Network::local_ports).unwrap_or_default();
            Confinement { features, rules, links, open_network, local_ports, caps: policy.caps }
        });
        Ok(Self { id, confinement, home, temp })
    }
}
