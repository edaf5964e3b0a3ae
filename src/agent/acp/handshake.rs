//! The requests that lead up to a prompt, and the checks that an agent can be reached at all.

use std::{collections::VecDeque, time::Duration};

use agent_client_protocol_schema::{
    ProtocolVersion,
    v1::{
        AgentCapabilities, InitializeResponse, RequestId, SessionConfigId, SessionConfigKind,
        SessionConfigOptionCategory as Category, SessionConfigSelect, SessionConfigSelectOptions,
    },
};
use color_eyre::eyre::{Result, bail, ensure, eyre};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use strum::VariantArray;

use super::{
    codex_config, failure, login,
    wire::{Extensible, Message, OpenedSession},
};
use crate::{
    agent::{
        SessionConfig,
        external::{self, Link, LoginState, Malformed},
    },
    run::{Abilities, Effort, Payer, RoleConfig},
    sandbox::Sandbox,
    settings::{AgentConfig, Config, McpServer},
    tools::{mcp, program::trial},
};

const PROTOCOL: ProtocolVersion = ProtocolVersion::V1;
/// Programs known to take steering in mid-turn. Any other is asked when it starts.
const STEERABLE: [&str; 2] = ["codex-acp", "claude-agent-acp"];
/// The oldest codex-acp that sprintdeck has been run with.
const OLDEST_CODEX: &str = "2.14.1";

pub type MethodCall = (&'static str, Value);

pub fn preflight(definition: &AgentConfig, model: Option<String>) -> Result<(Option<String>, Abilities)> {
    external::locate(definition)?;
    let steers_mid_turn = STEERABLE.iter().any(|name| definition.runs(name));
    let abilities = Abilities { payer: Payer::AgentLogin, meters_cost: false, steers_mid_turn };
    Ok((model.or_else(|| definition.model.clone()), abilities))
}

/// Opens a session and sends no prompt, which costs nothing.
pub async fn probe(definition: &AgentConfig, config: &Config, sandboxed: bool) -> Result<()> {
    trial(external::grants(definition), config, sandboxed, async |sandbox| {
        greet(definition, config, sandbox).await
    })
    .await
}

async fn greet(definition: &AgentConfig, config: &Config, sandbox: &Sandbox) -> Result<()> {
    let launch = login::launch(&mut LoginState::default(), definition, config, sandbox).await?;
    let mut link = Link::open(sandbox, launch).await?;
    let greeting = async {
        check_version(&call(&mut link, initialize(), definition).await?, definition)?;
        call::<OpenedSession>(
            &mut link,
            open_session(None, &AgentCapabilities::default(), sandbox, &[]),
            definition,
        )
        .await
    };
    let greeted = tokio::time::timeout(mcp::START_LIMIT, greeting).await;
    link.close(Duration::ZERO).await;
    greeted
        .map_err(|_| eyre!("It does not answer.\nhint: Check that its arguments make it speak ACP."))?
        .map(drop)
}

async fn call<T: DeserializeOwned>(
    link: &mut Link,
    (method, params): MethodCall,
    definition: &AgentConfig,
) -> Result<T> {
    link.send(&json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
    let reject = |malformed: Malformed| malformed.into_error(&definition.name);
    loop {
        let line = link.receive().await.map_err(|reason| eyre!("It {reason}"))?;
        if let Ok(Message::Answer { id: RequestId::Str(id), answer }) = Message::decode(&line)
            && id == method
        {
            return match answer.error().map_err(reject)? {
                Some(error) => Err(eyre!(failure::explain(&error, definition))),
                None => answer.result(method).map_err(reject),
            };
        }
    }
}

/// We offer neither files nor terminals: the agent uses its own, inside the sandbox.
pub fn initialize() -> MethodCall {
    let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    ("initialize", json!({"protocolVersion": PROTOCOL, "clientCapabilities": {}, "clientInfo": client}))
}

pub fn check_version(greeting: &InitializeResponse, definition: &AgentConfig) -> Result<()> {
    let version = greeting.protocol_version;
    ensure!(
        version == PROTOCOL,
        "The agent speaks version {version} of ACP, and sprintdeck speaks {PROTOCOL}."
    );
    let codex = greeting.agent_info.as_ref().filter(|_| codex_config::is_codex(definition));
    codex.map_or(Ok(()), |codex| external::require_version(definition, &codex.version, OLDEST_CODEX))
}

/// The method by which the agent takes up an earlier session, if it can.
pub fn way_to_resume(abilities: &AgentCapabilities) -> Option<&'static str> {
    let resume = abilities.session_capabilities.resume.is_some().then_some("session/resume");
    resume.or(abilities.load_session.then_some("session/load"))
}

pub fn open_session(
    earlier: Option<&str>,
    abilities: &AgentCapabilities,
    sandbox: &Sandbox,
    servers: &[McpServer],
) -> MethodCall {
    let describe = |server: &McpServer| {
        // Codex gives a server few of its own variables.
        let env = server.env.iter().chain(sandbox.network_variables());
        let env: Vec<_> = env.map(|(name, value)| json!({"name": name, "value": value})).collect();
        let command = which::which(&server.command).unwrap_or_else(|_| (&server.command).into());
        json!({"name": server.name, "command": command.to_string_lossy(), "args": server.args, "env": env})
    };
    let mut params = json!({
        "cwd": sandbox.workdir().to_string_lossy(),
        "mcpServers": servers.iter().map(describe).collect::<Vec<_>>(),
        // Without it, Codex starts its first turn before the servers' tools are there.
        "_meta": {"mcpStartupAwaitTimeoutMs": mcp::START_LIMIT.as_millis() as u64},
    });
    let Some((id, method)) = earlier.zip(way_to_resume(abilities)) else { return ("session/new", params) };
    params["sessionId"] = id.into();
    (method, params)
}

/// The requests that select the mode and the model.
pub fn choices(
    opened: &OpenedSession,
    definition: &AgentConfig,
    role_config: &RoleConfig,
) -> Result<VecDeque<MethodCall>> {
    let mode = definition.mode.as_ref().map(|mode| ("session/set_mode", json!({"modeId": mode})));
    let model = match (&role_config.model, option(opened, &Category::Model)) {
        (None, _) => None,
        (Some(model), Some((_, option))) if *option.current_value.0 == **model => None,
        (Some(model), Some((id, option))) => {
            let offered = values(option);
            ensure!(
                offered.contains(&&**model),
                "{} has no model {model}. It offers {}.",
                definition.name,
                offered.join(", ")
            );
            Some(set(id, model))
        }
        (Some(model), None) if opened.models.is_some() => {
            Some(("session/set_model", json!({"modelId": model})))
        }
        (Some(model), None) => {
            bail!(
                "{} offers no choice of model, so it cannot use {model}.\nhint: Set none for it.",
                definition.name
            )
        }
    };
    Ok([mode, model].into_iter().flatten().collect())
}

/// The request for the highest level on offer that is not above the role's effort, if there is one.
pub fn effort_choice(opened: &OpenedSession, settings: &SessionConfig) -> Option<MethodCall> {
    let (id, option) = option(opened, &Category::ThoughtLevel)?;
    // Codex starts its newest models at `low`, which is meant for someone who sits and waits.
    let is_low_unasked = || {
        *option.current_value.0 == *Effort::Low.into_str()
            && codex_config::is_codex(&settings.definition)
            && !codex_config::names_effort(&settings.definition, &settings.config)
    };
    let wanted = settings.role_config.effort.or_else(|| is_low_unasked().then_some(Effort::Medium))?;
    let offered = values(option);
    let level =
        Effort::VARIANTS.iter().rfind(|level| **level <= wanted && offered.contains(&level.into_str()))?;
    Some(set(id, level.into_str()))
}

fn set(id: &SessionConfigId, value: &str) -> MethodCall {
    ("session/set_config_option", json!({"configId": id, "value": value}))
}

pub fn current_model(opened: &OpenedSession) -> Option<&str> {
    match option(opened, &Category::Model) {
        Some((_, option)) => Some(&option.current_value.0),
        None => opened.models.as_ref()?.current_model_id.as_deref(),
    }
}

fn option<'a>(
    opened: &'a OpenedSession,
    category: &Category,
) -> Option<(&'a SessionConfigId, &'a SessionConfigSelect)> {
    opened.config_options.iter().flatten().filter_map(Extensible::known).find_map(|option| {
        match &option.kind {
            SessionConfigKind::Select(select) if option.category.as_ref() == Some(category) => {
                Some((&option.id, select))
            }
            _ => None,
        }
    })
}

/// What an option can be set to.
fn values(option: &SessionConfigSelect) -> Vec<&str> {
    match &option.options {
        SessionConfigSelectOptions::Ungrouped(choices) => {
            choices.iter().map(|choice| &*choice.value.0).collect()
        }
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).map(|choice| &*choice.value.0).collect()
        }
        _ => Vec::new(),
    }
}
