//! The agents and MCP servers that a config can name.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

use color_eyre::eyre::{Result, bail, ensure};
use serde::Deserialize;
use strum::{Display, IntoStaticStr};

use super::{
    expand_home,
    sandbox::hosts,
    values::{VariableName, WebAddress, full_paths, program_path, variable_names},
};
use crate::run::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum AgentKind {
    Anthropic,
    OpenAi,
    #[serde(rename = "openai-chat")]
    #[strum(serialize = "openai-chat")]
    OpenAiChat,
    #[serde(rename = "claude-code")]
    #[strum(serialize = "claude-code")]
    ClaudeCode,
    Acp,
    Demo,
}

impl AgentKind {
    /// Another vendor's program, with a loop and a context of its own.
    pub fn is_external(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Acp)
    }
}

/// The agents that need no config.
pub(super) const READY: &[&str] =
    &["anthropic", "openai", "openai-chat", "claude-code", "codex", "gemini", "demo"];

/// The APIs that each vendor's program uses unless it is told of another.
const ANTHROPIC_HOSTS: &[&str] = &["api.anthropic.com"];
const OPENAI_HOSTS: &[&str] = &["api.openai.com", "chatgpt.com"];
const GOOGLE_HOSTS: &[&str] = &[
    "generativelanguage.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "oauth2.googleapis.com",
    "*aiplatform.googleapis.com",
];

fn host_list(names: &[&str]) -> Vec<Host> {
    names.iter().filter_map(|name| name.parse().ok()).collect()
}

pub const NO_FALLBACK: &str = "none";

/// The parts of `AGENT[:MODEL]`.
pub fn agent_and_model(choice: &str) -> (String, Option<String>) {
    let (agent, model) = choice.split_once(':').map_or((choice, None), |(agent, model)| (agent, Some(model)));
    (agent.to_owned(), model.map(str::to_owned))
}

/// The same for a fallback or the app's model, which may be `none`.
pub fn fallback_choice(choice: &str) -> Option<(String, Option<String>)> {
    (choice != NO_FALLBACK).then(|| agent_and_model(choice))
}

/// A file that can hold a login, and that an ACP agent therefore gets as a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Login {
    Codex,
    CodexSettings,
    Gemini,
    GeminiVariables,
}

impl Login {
    /// Relative to the home folder.
    pub fn file(self) -> &'static str {
        match self {
            Self::Codex => ".codex/auth.json",
            Self::CodexSettings => ".codex/config.toml",
            Self::Gemini => ".gemini/oauth_creds.json",
            Self::GeminiVariables => ".gemini/.env",
        }
    }

    pub fn path(self) -> PathBuf {
        expand_home("~").join(self.file())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentConfig {
    pub name: String,
    pub kind: AgentKind,
    /// `None` means the official SDK's variable, and failing that the vendor's own address.
    pub base_url: Option<String>,
    /// The variable that holds the key. With `None`, no key is sent.
    pub key_env: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// The program of an external agent; empty for the built-in one.
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The model for a role that names none.
    pub model: Option<String>,
    pub pass_env: Vec<String>,
    /// What the sandbox opens for this agent's program. These paths may not exist.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub logins: Vec<Login>,
    /// What its program may reach, and its commands may not.
    pub hosts: Vec<Host>,
    /// The ACP session mode to select.
    pub mode: Option<String>,
    /// The command that installs a predefined agent's program.
    pub install: Option<&'static str>,
    /// How long the agent or its API may say nothing before it is treated as hung.
    pub silence: Duration,
    /// How long the provider keeps a cached prompt.
    pub cache_lifetime: Duration,
}

impl AgentConfig {
    /// Whether its command line names this program, perhaps behind a launcher such as `npx`.
    pub fn runs(&self, program: &str) -> bool {
        self.args.iter().chain([&self.command]).any(|word| word.contains(program))
    }

    fn blank(kind: AgentKind) -> Self {
        Self {
            name: String::new(),
            kind,
            base_url: None,
            key_env: None,
            headers: BTreeMap::new(),
            command: String::new(),
            args: Vec::new(),
            env: BTreeMap::new(),
            model: None,
            pass_env: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
            logins: Vec::new(),
            hosts: host_list(&[ANTHROPIC_HOSTS, OPENAI_HOSTS, GOOGLE_HOSTS, &["openrouter.ai"]].concat()),
            mode: None,
            install: None,
            silence: Duration::from_secs(match kind {
                // Ollama sends nothing while a model writes a tool call, which may hold a whole file.
                AgentKind::OpenAiChat => 1200,
                AgentKind::ClaudeCode | AgentKind::Acp => 600,
                AgentKind::Anthropic | AgentKind::OpenAi | AgentKind::Demo => 300,
            }),
            cache_lifetime: Duration::from_secs(300),
        }
    }

    fn ready(name: &str) -> Option<Self> {
        let api = |kind, key: &str, model: Option<&str>| Self {
            key_env: Some(key.to_owned()),
            model: model.map(str::to_owned),
            ..Self::blank(kind)
        };
        let program = |kind, command: &str, args: &[&str], logins: &[Login]| Self {
            command: command.to_owned(),
            args: args.iter().map(|arg| (*arg).to_owned()).collect(),
            logins: logins.to_vec(),
            ..Self::blank(kind)
        };
        Some(match name {
            "anthropic" => api(AgentKind::Anthropic, "ANTHROPIC_API_KEY", Some("claude-opus-5-6")),
            "openai" => api(AgentKind::OpenAi, "OPENAI_API_KEY", Some("gpt-6.2-sol")),
            "openai-chat" => api(AgentKind::OpenAiChat, "OPENAI_API_KEY", None),
            "claude-code" => Self {
                install: Some("npm install -g @anthropic-ai/claude-code"),
                hosts: host_list(ANTHROPIC_HOSTS),
                ..program(AgentKind::ClaudeCode, "claude", &[], &[])
            },
            "codex" => Self {
                // Codex's own sandbox cannot nest inside ours.
                mode: Some("agent-full-access".to_owned()),
                install: Some("npm install -g @agentclientprotocol/codex-acp@2.14.1"),
                hosts: host_list(OPENAI_HOSTS),
                ..program(AgentKind::Acp, "codex-acp", &[], &[Login::Codex, Login::CodexSettings])
            },
            "gemini" => Self {
                install: Some("npm install -g @google/gemini-cli"),
                // In a folder that it does not trust, it starts no MCP server and so has no browser.
                env: [("GEMINI_CLI_TRUST_WORKSPACE".to_owned(), "true".to_owned())].into(),
                readable: vec![expand_home("~/.gemini/settings.json")],
                hosts: host_list(GOOGLE_HOSTS),
                ..program(AgentKind::Acp, "gemini", &["--acp"], &[Login::Gemini, Login::GeminiVariables])
            },
            "demo" => Self::blank(AgentKind::Demo),
            _ => return None,
        })
    }

    /// A known login is copied even if the config lists it: opened as a single file, it cannot be renewed safely.
    fn copy_listed_logins(&mut self) {
        for login in [Login::Codex, Login::CodexSettings, Login::Gemini, Login::GeminiVariables] {
            let path = login.path();
            let is_listed = self.readable.contains(&path) || self.writable.contains(&path);
            self.readable.retain(|listed| *listed != path);
            self.writable.retain(|listed| *listed != path);
            if is_listed && !self.logins.contains(&login) {
                self.logins.push(login);
            }
        }
    }
}

/// An `[agents.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentEntry {
    kind: Option<AgentKind>,
    base_url: Option<WebAddress>,
    key_env: Option<VariableName>,
    headers: BTreeMap<String, String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    model: Option<String>,
    #[serde(deserialize_with = "variable_names")]
    pass_env: Vec<String>,
    #[serde(deserialize_with = "full_paths")]
    readable: Vec<PathBuf>,
    #[serde(deserialize_with = "full_paths")]
    writable: Vec<PathBuf>,
    #[serde(deserialize_with = "hosts")]
    hosts: Vec<Host>,
    mode: Option<String>,
    silence_seconds: Option<NonZeroU32>,
    cache_seconds: Option<NonZeroU32>,
}

impl AgentEntry {
    /// This entry laid over the predefined agent of the same name, or else over the defaults of its kind.
    pub(super) fn resolve(self, name: &str) -> Result<AgentConfig> {
        let ready = AgentConfig::ready(name).filter(|ready| self.kind.is_none_or(|kind| kind == ready.kind));
        let mut agent = match (ready, self.kind) {
            (Some(ready), _) => ready,
            // A vendor's key must never go to another address by default.
            (None, Some(kind)) if self.base_url.is_some() && kind != AgentKind::ClaudeCode => {
                AgentConfig::blank(kind)
            }
            (None, Some(kind)) => {
                AgentConfig::ready(kind.into_str()).unwrap_or_else(|| AgentConfig::blank(kind))
            }
            (None, None) => {
                bail!("[agents.{name}] needs a `kind`: anthropic, openai, openai-chat, claude-code or acp")
            }
        };
        agent.name = name.to_owned();
        agent.base_url = self.base_url.map(|address| address.0);
        agent.key_env = self.key_env.map(|variable| variable.0).or(agent.key_env);
        agent.command = self.command.map_or(agent.command, |command| program_path(&command));
        agent.args = self.args.unwrap_or(agent.args);
        agent.env.extend(self.env);
        agent.headers = self.headers;
        agent.model = self.model.or(agent.model);
        agent.pass_env.extend(self.pass_env);
        agent.readable.extend(self.readable);
        agent.writable.extend(self.writable);
        agent.hosts.extend(self.hosts);
        if agent.kind == AgentKind::Acp {
            agent.copy_listed_logins();
        }
        agent.mode = self.mode.or(agent.mode);
        let seconds = |count: NonZeroU32| Duration::from_secs(count.get().into());
        agent.silence = self.silence_seconds.map_or(agent.silence, seconds);
        agent.cache_lifetime = self.cache_seconds.map_or(agent.cache_lifetime, seconds);
        ensure!(
            agent.kind != AgentKind::Acp || !agent.command.is_empty(),
            "[agents.{name}] needs a `command`"
        );
        Ok(agent)
    }
}

/// An `[mcp.NAME]` table: a server that speaks MCP on its standard input and output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    #[serde(skip)]
    pub name: String,
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// What the sandbox opens for the server, beyond its program.
    #[serde(default, deserialize_with = "full_paths")]
    pub readable: Vec<PathBuf>,
}
