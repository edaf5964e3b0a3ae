//! From an agent's definition to the API that it talks to.

use std::env;

use color_eyre::eyre::{Result, bail, ensure, eyre};

use crate::{
    demo,
    model::{Anthropic, Chat, Client, Failure, Http, Responses, Wire},
    run::{Abilities, Payer, Usd},
    settings::{AgentConfig, AgentKind, Config, ModelInfo, is_web_address},
};

/// The demo's notional dollars are what this model would have cost.
const DEMO_PRICED_AS: &str = "claude-opus-5-6";

/// The instant check before a run: is there a key, an address and a model?
pub fn preflight(
    definition: &AgentConfig,
    model: Option<String>,
    config: &Config,
) -> Result<(Option<String>, Abilities)> {
    let Some(model) = model.or_else(|| definition.model.clone()) else {
        bail!(
            "The agent {0} has no default model.\nhint: Pass --model, or set `model` under [agents.{0}].",
            definition.name
        );
    };
    client(definition, &model)?;
    let free = config.model(&model).price(0).is_some_and(|price| price.input + price.output == Usd::ZERO);
    let payer = if free || definition.kind == AgentKind::Demo { Payer::Nobody } else { Payer::ApiKey };
    Ok((Some(model), Abilities { payer, meters_cost: true, steers_mid_turn: true }))
}

/// Asks the API whether it takes the key. Nothing is spent.
pub async fn probe(definition: &AgentConfig) -> Result<()> {
    let name = &definition.name;
    match (http(definition)?.probe().await, &definition.key_env) {
        (Ok(()), _) => Ok(()),
        (Err(Failure::Account(why)), Some(variable)) => {
            bail!("The key is refused ({why}).\nhint: Check {variable}.")
        }
        (Err(Failure::Account(why)), None) => {
            bail!("A key is needed ({why}).\nhint: Set `key_env` under [agents.{name}].")
        }
        (Err(failure), _) => bail!("{}.\nhint: Check the network and the base URL.", failure.reason()),
    }
}

pub(super) fn client(definition: &AgentConfig, model: &str) -> Result<Client> {
    match definition.kind {
        AgentKind::Demo => Ok(Client::Script { script: demo::reply, paced: model != demo::model(true) }),
        _ => http(definition).map(Client::Http),
    }
}

pub(super) fn model_info(definition: &AgentConfig, model: &str, config: &Config) -> ModelInfo {
    config.model(if definition.kind == AgentKind::Demo { DEMO_PRICED_AS } else { model })
}

fn http(definition: &AgentConfig) -> Result<Http> {
    const OPENAI: (&str, &str) = ("OPENAI_BASE_URL", "https://api.openai.com/v1");
    let (wire, (variable, vendor)): (&dyn Wire, _) = match definition.kind {
        AgentKind::Anthropic => (&Anthropic, ("ANTHROPIC_BASE_URL", "https://api.anthropic.com")),
        AgentKind::OpenAi => (&Responses, OPENAI),
        AgentKind::OpenAiChat => (&Chat, OPENAI),
        AgentKind::Demo | AgentKind::ClaudeCode | AgentKind::Acp => {
            bail!("{} is not a model API", definition.name)
        }
    };
    let base_url =
        definition.base_url.clone().or_else(|| setting(variable)).unwrap_or_else(|| vendor.to_owned());
    ensure!(is_web_address(&base_url), "{variable} is not a web address.\nhint: Set it like {vendor}.");
    let key = definition.key_env.as_deref().map(|variable| key(variable, &definition.name)).transpose()?;
    Ok(Http::new(wire, &base_url, key, definition.silence))
}

fn key(variable: &str, agent: &str) -> Result<String> {
    let key =
        setting(variable).ok_or_else(|| eyre!("The agent {agent} needs a key.\nhint: Set {variable}."))?;
    ensure!(
        key.bytes().all(|byte| byte.is_ascii_graphic()),
        "{variable} holds a space or a character that no key has."
    );
    Ok(key)
}

fn setting(variable: &str) -> Option<String> {
    env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
