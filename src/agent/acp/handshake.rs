//! The requests that lead up to a prompt, and the checks that an agent can be reached at all.

use std::{collections::VecDeque, path::Path, time::Duration};

use color_eyre::eyre::{Result, bail, ensure, eyre};
use serde_json::{Value, json};

use super::{failure, login::LoginCopy};
use crate::{
    agent::external::{self, Link},
    run::{Abilities, Payer, RoleConfig},
    sandbox::Sandbox,
    settings::{AgentConfig, Config, McpServer},
    tools::{mcp, program::trial},
};

const PROTOCOL: u64 = 1;
/// Programs known to take steering in mid-turn. Any other is asked when it starts.
const STEERABLE: [&str; 2] = ["codex-acp", "claude-agent-acp"];

pub type MethodCall = (&'static str, Value);

pub fn preflight(definition: &AgentConfig, model: Option<String>) -> Result<(Option<String>, Abilities)> {
    external::locate(definition)?;
    let words = || definition.args.iter().chain([&definition.command]);
    let steers_mid_turn = STEERABLE.iter().any(|name| words().any(|word| word.contains(name)));
    let abilities = Abilities { payer: Payer::AgentLogin, meters_cost: false, steers_mid_turn };
    Ok((model.or_else(|| definition.model.clone()), abilities))
}

/// Opens a session and sends no prompt, which costs nothing.
pub async fn examine(definition: &AgentConfig, config: &Config, sandboxed: bool) -> Result<()> {
    trial(external::grants(definition), config, sandboxed, async |sandbox| {
        greet(definition, config, sandbox).await
    })
    .await
}

async fn greet(definition: &AgentConfig, config: &Config, sandbox: &Sandbox) -> Result<()> {
    LoginCopy::default().install(definition, config, sandbox).await?;
    let mut link = Link::open(sandbox, external::launch(definition, config)?).await?;
    let greeting = async {
        check_version(&call(&mut link, initialize(), definition).await?)?;
        call(&mut link, open_session(None, &Value::Null, sandbox.workdir(), &[]), definition).await
    };
    let greeted = tokio::time::timeout(mcp::START_LIMIT, greeting).await;
    link.close(Duration::ZERO).await;
    greeted.map_err(|_| eyre!("It does not answer. Check that its arguments make it speak ACP."))?.map(drop)
}

async fn call(link: &mut Link, (method, params): MethodCall, definition: &AgentConfig) -> Result<Value> {
    link.send(&json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
    loop {
        let mut message = link.receive().await.map_err(|reason| eyre!("It {reason}"))?;
        if message["id"] == method {
            return match message.get("error") {
                Some(error) => Err(eyre!(failure::explain(error, definition))),
                None => Ok(message["result"].take()),
            };
        }
    }
}

/// We offer neither files nor terminals: the agent uses its own, inside the sandbox.
pub fn initialize() -> MethodCall {
    let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    ("initialize", json!({"protocolVersion": PROTOCOL, "clientCapabilities": {}, "clientInfo": client}))
}

pub fn check_version(greeting: &Value) -> Result<()> {
    let version = &greeting["protocolVersion"];
    ensure!(
        *version == PROTOCOL,
        "The agent speaks version {version} of ACP, and sprintdeck speaks {PROTOCOL}."
    );
    Ok(())
}

/// The method by which the agent takes up an earlier session, if it can.
pub fn way_to_resume(greeting: &Value) -> Option<&'static str> {
    let abilities = &greeting["agentCapabilities"];
    let resume = abilities["sessionCapabilities"]["resume"].is_object().then_some("session/resume");
    resume.or((abilities["loadSession"] == true).then_some("session/load"))
}

pub fn open_session(
    earlier: Option<&str>,
    greeting: &Value,
    folder: &Path,
    servers: &[McpServer],
) -> MethodCall {
    let describe = |server: &McpServer| {
        let env: Vec<_> =
            server.env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        let command = which::which(&server.command).unwrap_or_else(|_| (&server.command).into());
        json!({"name": server.name, "command": command.to_string_lossy(), "args": server.args, "env": env})
    };
    let mut params = json!({
        "cwd": folder.to_string_lossy(),
        "mcpServers": servers.iter().map(describe).collect::<Vec<_>>(),
        // Without it, Codex starts its first turn before the servers' tools are there.
        "_meta": {"mcpStartupAwaitTimeoutMs": mcp::START_LIMIT.as_millis() as u64},
    });
    let Some((id, method)) = earlier.zip(way_to_resume(greeting)) else { return ("session/new", params) };
    params["sessionId"] = id.into();
    (method, params)
}

/// The requests that select the mode, model and effort. Effort is left out where the agent has no such level.
pub fn choices(
    opened: &Value,
    definition: &AgentConfig,
    role_config: &RoleConfig,
) -> Result<VecDeque<MethodCall>> {
    let set = |option: &Value, value: &str| {
        ("session/set_config_option", json!({"configId": option["id"], "value": value}))
    };
    let mode = definition.mode.as_ref().map(|mode| ("session/set_mode", json!({"modeId": mode})));
    let model = match (&role_config.model, option(opened, "model")) {
        (None, _) => None,
        (Some(model), Some(option)) if option["currentValue"] == **model => None,
        (Some(model), Some(option)) => {
            let offered = values(option);
            ensure!(
                offered.contains(&&**model),
                "{} has no model {model}. It offers {}.",
                definition.name,
                offered.join(", ")
            );
            Some(set(option, model))
        }
        (Some(model), None) if opened["models"].is_object() => {
            Some(("session/set_model", json!({"modelId": model})))
        }
        (Some(model), None) => {
            bail!("{} offers no choice of model, so it cannot use {model}. Set none for it.", definition.name)
        }
    };
    let effort = role_config.effort.zip(option(opened, "thought_level")).and_then(|(effort, option)| {
        values(option).contains(&effort.into_str()).then(|| set(option, effort.into_str()))
    });
    Ok([mode, model, effort].into_iter().flatten().collect())
}

pub fn current_model(opened: &Value) -> Option<&str> {
    option(opened, "model")
        .map_or(&opened["models"]["currentModelId"], |option| &option["currentValue"])
        .as_str()
}

fn option<'a>(opened: &'a Value, category: &str) -> Option<&'a Value> {
    opened["configOptions"].as_array()?.iter().find(|option| option["category"] == category)
}

/// What an option can be set to. The choices may come in groups.
fn values(option: &Value) -> Vec<&str> {
    let choices = option["options"].as_array().into_iter().flatten();
    choices
        .flat_map(|choice| choice["value"].as_str().map_or_else(|| values(choice), |value| vec![value]))
        .collect()
}
