//! config.toml. A project's own file is read only once the user has trusted it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{self, Path, PathBuf},
};

use color_eyre::eyre::{Result, bail, eyre};
use serde::Deserialize;
use toml::{Table, Value};

use strum::VariantArray;

use super::{
    AgentConfig, McpServer, ModelInfo, Paths, SandboxSettings, Source,
    agents::{AgentEntry, READY, fallback_choice},
    criteria, expand_home,
    models::{self, ModelEntry},
    values::{budget, full_path, limits, positive, program_path, variable_names, web_address},
};
use crate::run::{
    Budget, ContextPolicy, Effort, Evaluation, GatePolicies, GatePolicy, History, Limits, Mode, Planning,
    Role, Setup, Switches,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "variable_names")]
    pub pass_env: Vec<String>,
    #[serde(deserialize_with = "budget")]
    pub budget: Option<Budget>,
    pub mode: Option<Mode>,
    /// A set's name, or a file's absolute path.
    pub criteria: Option<String>,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub copy: Vec<String>,
    pub history: Option<History>,
    /// `AGENT[:MODEL]`, or `none`.
    pub app_model: Option<String>,
    pub theme: Option<String>,
    #[serde(deserialize_with = "full_path")]
    pub browser: Option<PathBuf>,
    agent: Option<String>,
    model: Option<String>,
    fallback: Option<String>,
    effort: Option<Effort>,
    context: Option<ContextPolicy>,
    #[serde(deserialize_with = "positive")]
    context_tokens: Option<u64>,
    planner: RoleSettings,
    generator: RoleSettings,
    evaluator: RoleSettings,
    pub gates: GateChoices,
    pub switches: SwitchChoices,
    #[serde(deserialize_with = "limits")]
    pub limits: Limits,
    pub notify: Notify,
    pub sandbox: SandboxSettings,
    mcp: BTreeMap<String, McpServer>,
    agents: BTreeMap<String, AgentEntry>,
    models: BTreeMap<String, ModelEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleSettings {
    pub agent: Option<String>,
    pub model: Option<String>,
    /// `AGENT[:MODEL]`, or `none`.
    pub fallback: Option<String>,
    pub effort: Option<Effort>,
    pub context: Option<ContextPolicy>,
    #[serde(deserialize_with = "positive")]
    pub context_tokens: Option<u64>,
    /// Names of `[mcp.NAME]` tables.
    pub mcp: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateChoices {
    pub plan: Option<GatePolicy>,
    pub contract: Option<GatePolicy>,
    pub build: Option<GatePolicy>,
    pub verdict: Option<GatePolicy>,
}

impl GateChoices {
    pub fn over(self, base: GatePolicies) -> GatePolicies {
        GatePolicies {
            plan: self.plan.unwrap_or(base.plan),
            contract: self.contract.unwrap_or(base.contract),
            build: self.build.unwrap_or(base.build),
            verdict: self.verdict.unwrap_or(base.verdict),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SwitchChoices {
    pub planner: Option<Planning>,
    pub sprints: Option<bool>,
    pub contract: Option<bool>,
    pub evaluator: Option<Evaluation>,
    pub all_rounds: Option<bool>,
}

impl SwitchChoices {
    pub fn over(self, base: Switches) -> Switches {
        Switches {
            planner: self.planner.unwrap_or(base.planner),
            sprints: self.sprints.unwrap_or(base.sprints),
            contract: self.contract.unwrap_or(base.contract),
            evaluator: self.evaluator.unwrap_or(base.evaluator),
            all_rounds: self.all_rounds.unwrap_or(base.all_rounds),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub bell: bool,
    pub desktop: bool,
    /// Run by `sh`, with the event on standard input.
    pub command: Option<String>,
    #[serde(deserialize_with = "web_address")]
    pub webhook: Option<String>,
    /// `None` goes by the webhook's address.
    pub format: Option<WebhookFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    Json,
    Slack,
    Discord,
    Ntfy,
}

impl Default for Notify {
    fn default() -> Self {
        Self { bell: true, desktop: true, command: None, webhook: None, format: None }
    }
}

impl Config {
    pub const TEAM_FILE: &str = "sprintdeck.toml";
    /// Every key, commented out.
    pub const STARTER: &str = include_str!("starter.toml");

    /// The user's config.toml, if there is one, with `explicit` laid over it key by key.
    pub fn load(paths: &Paths, explicit: Option<&Path>) -> Result<Self> {
        Self::layered(paths, None, explicit)
    }

    pub fn of_run(paths: &Paths, setup: &Setup) -> Result<Self> {
        let team = setup.inputs.team_config.clone().map(|text| Source { path: Self::TEAM_FILE.into(), text });
        Self::layered(paths, team, setup.config_file.as_deref())
    }

    /// The same, with a team's file between the two.
    pub fn layered(paths: &Paths, team: Option<Source>, explicit: Option<&Path>) -> Result<Self> {
        let own = Some(paths.config_file()).filter(|file| file.symlink_metadata().is_ok());
        let [own, explicit] = [own.as_deref(), explicit].map(|file| file.map(Source::read).transpose());
        let sources: Vec<_> = [own?, team, explicit?].into_iter().flatten().collect();
        let mut merged = Table::new();
        for source in &sources {
            // Lines are lost in merging, so each file is checked alone first.
            source.parse::<Self>()?;
            merge(&mut merged, anchored(source)?);
        }
        let config: Self = merged.try_into()?;
        for (keys, error) in config.cross_checks() {
            let found = sources.iter().rev().find_map(|source| Some((source, offset_of(source, &keys)?)));
            if let (Some((source, offset)), Some(error)) = (found, error) {
                return Err(source.error_at(offset, error));
            }
        }
        Ok(config)
    }

    /// The outcome for each key that leans on another table.
    fn cross_checks(&self) -> Vec<(Vec<&str>, Option<color_eyre::Report>)> {
        let known = |agent: &Option<String>| agent.as_ref().and_then(|name| self.agent(name).err());
        let mut checks: Vec<_> =
            self.agents.keys().map(|name| (vec!["agents", name], self.agent(name).err())).collect();
        let known_choice = |choice: &Option<String>| {
            known(&choice.as_deref().and_then(fallback_choice).map(|(agent, _)| agent))
        };
        checks.push((vec!["agent"], known(&self.agent)));
        checks.push((vec!["fallback"], known_choice(&self.fallback)));
        checks.push((vec!["app_model"], known_choice(&self.app_model)));
        for role in Role::VARIANTS {
            checks.push((vec![role.into_str(), "agent"], known(&self.own(*role).agent)));
            checks.push((vec![role.into_str(), "fallback"], known_choice(&self.own(*role).fallback)));
            checks.push((vec![role.into_str(), "mcp"], self.mcp_servers(*role).err()));
        }
        checks
    }

    fn own(&self, role: Role) -> &RoleSettings {
        match role {
            Role::Planner => &self.planner,
            Role::Generator => &self.generator,
            Role::Evaluator => &self.evaluator,
        }
    }

    /// The role's table over the top-level keys. The top-level model does not follow a role to another agent.
    pub fn role(&self, role: Role) -> RoleSettings {
        let own = self.own(role).clone();
        let same_agent = own.agent.is_none() || own.agent == self.agent;
        RoleSettings {
            agent: own.agent.or_else(|| self.agent.clone()),
            model: own.model.or_else(|| self.model.clone().filter(|_| same_agent)),
            fallback: own.fallback.or_else(|| self.fallback.clone()),
            effort: own.effort.or(self.effort),
            context: own.context.or(self.context),
            context_tokens: own.context_tokens.or(self.context_tokens),
            mcp: own.mcp,
        }
    }

    /// The agent that the config names beside the role's fallback.
    pub fn agent_beside_fallback(&self, role: Role) -> Option<&str> {
        let own = self.own(role);
        own.agent.as_deref().filter(|_| own.fallback.is_some()).or(self.agent.as_deref())
    }

    pub fn mcp_servers(&self, role: Role) -> Result<Vec<McpServer>> {
        let server = |name: &String| {
            let server = self.mcp.get(name).ok_or_else(|| eyre!("there is no [mcp.{name}] table"))?;
            Ok(McpServer { name: name.clone(), command: program_path(&server.command), ..server.clone() })
        };
        self.own(role).mcp.iter().map(server).collect()
    }

    pub fn agent(&self, name: &str) -> Result<AgentConfig> {
        match self.agents.get(name) {
            Some(entry) => entry.clone().resolve(name),
            None if READY.contains(&name) => AgentEntry::default().resolve(name),
            None => bail!("there is no agent {name:?}; the agents are {}", self.agent_names().join(", ")),
        }
    }

    /// The agents to choose from: the predefined ones, then the user's own.
    pub fn agent_names(&self) -> Vec<&str> {
        let own = self.agents.keys().map(String::as_str).filter(|name| !READY.contains(name));
        READY.iter().copied().filter(|name| *name != "demo").chain(own).collect()
    }

    /// The agents that the config defines or gives a role.
    pub fn configured_agents(&self) -> BTreeSet<String> {
        Role::VARIANTS
            .iter()
            .filter_map(|role| self.role(*role).agent)
            .chain(self.agents.keys().cloned())
            .collect()
    }

    pub fn model(&self, id: &str) -> ModelInfo {
        models::look_up(id, &self.models)
    }
}

/// The file's table, with a criteria path taken from the file's own folder.
fn anchored(source: &Source) -> Result<Table> {
    let mut table: Table = source.parse()?;
    if let Some(Value::String(choice)) = table.get_mut("criteria")
        && criteria::is_file_name(choice)
    {
        let folder = source.path.parent().unwrap_or(&source.path);
        *choice = path::absolute(folder.join(expand_home(&*choice)))?.to_string_lossy().into_owned();
    }
    Ok(table)
}

fn merge(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) if !key.ends_with("price") => merge(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn offset_of(source: &Source, keys: &[&str]) -> Option<usize> {
    let root = toml::de::DeTable::parse(&source.text).ok()?;
    let (first, rest) = keys.split_first()?;
    let value = rest.iter().try_fold(root.get_ref().get(*first)?, |value, key| value.get_ref().get(*key))?;
    Some(value.span().start)
}
