//! Finds an agent's program, and decides what it may see of the user's environment and files.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf};

use color_eyre::eyre::{Result, eyre};

use crate::{
    sandbox::{Grants, Launch},
    settings::{AgentConfig, Config},
    tools::program::Program,
};

pub fn locate(definition: &AgentConfig) -> Result<PathBuf> {
    which::which(&definition.command).map_err(|_| {
        let (name, command) = (&definition.name, &definition.command);
        let install = definition.install.map(|install| format!(" with `{install}`")).unwrap_or_default();
        eyre!(
            "The agent {name} needs `{command}`, which is not installed.\n\
             hint: Install it{install}, or set `command` under [agents.{name}]."
        )
    })
}

/// The program keeps the sandbox's private home folder, into which only the listed files are linked.
pub fn grants(definition: &AgentConfig) -> Grants {
    Grants {
        readable: [Program::grants(&definition.command).readable, definition.readable.clone()].concat(),
        writable: definition.writable.clone(),
        at_home: [&definition.readable[..], &definition.writable].concat(),
    }
}

/// The variables that the config gives this agent. No key is among them unless it is named there.
pub fn environment(definition: &AgentConfig, config: &Config) -> BTreeMap<OsString, OsString> {
    let named = config.pass_env.iter().chain(&definition.pass_env).chain(&definition.key_env);
    let passed = named.filter_map(|name| Some((name.into(), env::var_os(name)?)));
    passed.chain(definition.env.iter().map(|(name, value)| (name.into(), value.into()))).collect()
}

pub fn launch(definition: &AgentConfig, config: &Config) -> Result<Launch> {
    let mut env = environment(definition, config);
    // The sandbox's own values for these must stand.
    env.retain(|name, _| name != "TMPDIR" && name != "PORT");
    Ok(Launch { env: env.into_iter().collect(), ..Launch::new(locate(definition)?, &definition.args) })
}
