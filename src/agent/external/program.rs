//! Finds an agent's program, and decides what it may see of the user's environment and files.

use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr, eyre};

use crate::{
    sandbox::{Api, Grants, Launch, Sandbox},
    settings::{AgentConfig, Config, is_web_address},
    tools::program::Program,
};

/// The vendors' variables for a key that travels as it is, in a header.
const KEYS: [&str; 11] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
    "CODEX_ACCESS_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENROUTER_API_KEY",
];

pub type Variables = BTreeMap<String, String>;

pub fn locate(definition: &AgentConfig) -> Result<PathBuf> {
    which::which(&definition.command).map_err(|_| {
        let (name, command) = (&definition.name, &definition.command);
        let install = how_to_install(definition);
        eyre!(
            "The agent {name} needs `{command}`, which is not installed.\n\
             hint: Install it{install}, or set `command` under [agents.{name}]."
        )
    })
}

fn how_to_install(definition: &AgentConfig) -> String {
    definition.install.map(|install| format!(" with `{install}`")).unwrap_or_default()
}

/// `said` holds the program's version. One that cannot be read is let through, since it may be a wrapper's.
pub fn require_version(definition: &AgentConfig, said: &str, oldest: &str) -> Result<()> {
    let numbers = |word: &str| {
        word.split('-').next()?.split('.').map(|part| part.parse::<u32>().ok()).collect::<Option<Vec<_>>>()
    };
    let found = said.split_whitespace().find(|word| numbers(word).is_some_and(|numbers| numbers.len() == 3));
    let Some(found) = found.filter(|found| numbers(found) < numbers(oldest)) else { return Ok(()) };
    let how = how_to_install(definition);
    Err(eyre!(
        "`{}` is version {found}, and sprintdeck needs {oldest} or later.\nhint: Update it{how}.",
        definition.command
    ))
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
pub fn environment(definition: &AgentConfig, config: &Config) -> Variables {
    let named = config.pass_env.iter().chain(&definition.pass_env).chain(&definition.key_env);
    let passed = named.filter_map(|name| Some((name.clone(), env::var(name).ok()?)));
    passed.chain(definition.env.clone()).collect()
}

/// A file of the user's, if it is there.
pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).wrap_err_with(|| format!("cannot read {}", path.display())),
    }
}

/// Writes a file for the program into the step's temporary folder, and gives its path.
pub async fn write_temporary(sandbox: &Sandbox, name: impl AsRef<Path>, text: &str) -> Result<PathBuf> {
    let path = sandbox.temp_dir().join(name);
    let written = sandbox.write(&path, text.as_bytes()).await;
    written.wrap_err_with(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Gathers what a program is started with. Its secrets become stand-ins, which the proxy swaps back.
pub struct Access<'a> {
    definition: &'a AgentConfig,
    config: &'a Config,
    pub sandbox: &'a Sandbox,
    pub api: Api,
    /// With their real values.
    pub variables: Variables,
    /// More variables that hold a key.
    pub key_names: Vec<String>,
}

impl<'a> Access<'a> {
    pub fn new(definition: &'a AgentConfig, config: &'a Config, sandbox: &'a Sandbox) -> Self {
        let api = Api::new(definition.hosts.clone(), sandbox.stand_ins());
        let (variables, key_names) =
            (environment(definition, config), definition.key_env.iter().cloned().collect());
        let mut access = Self { definition, config, sandbox, api, variables, key_names };
        definition.base_url.iter().for_each(|url| access.add_host(url));
        access
    }

    pub fn add_host(&mut self, url: &str) {
        self.api.hosts.extend(url.parse::<crate::run::Host>().ok().filter(|_| is_web_address(url)));
    }

    /// What the program gets for a variable, wherever that was set. `None` if the sandbox sets it.
    pub fn value_for(&mut self, name: &str, value: &str) -> Option<String> {
        if self.sandbox.overrides(name) {
            self.api.take_network_variable(name, value);
            return None;
        }
        if ["BASE_URL", "API_BASE", "ENDPOINT"].iter().any(|word| name.contains(word)) {
            self.add_host(value);
        }
        let stand_ins = &self.api.stand_ins;
        Some(match name {
            // The user has given these to every command.
            _ if self.config.pass_env.iter().any(|passed| passed == name) => value.to_owned(),
            "ANTHROPIC_CUSTOM_HEADERS" => {
                let headers = value.lines().filter_map(|line| line.split_once(':'));
                let hidden = headers.map(|(name, value)| format!("{name}: {}", stand_ins.hide(value)));
                hidden.collect::<Vec<_>>().join("\n")
            }
            _ if KEYS.contains(&name) || self.key_names.iter().any(|key| key == name) => {
                stand_ins.hide(value)
            }
            _ => value.to_owned(),
        })
    }

    pub fn into_launch(mut self) -> Result<Launch> {
        let mut launch = Launch::new(locate(self.definition)?, &self.definition.args);
        for (name, value) in std::mem::take(&mut self.variables) {
            if let Some(value) = self.value_for(&name, &value) {
                launch = launch.env(name, value);
            }
        }
        Ok(Launch { api: Some(self.api), ..launch })
    }
}
