//! From an agent's definition to the API that it talks to.

use std::env;

use color_eyre::eyre::{Result, bail, ensure, eyre};

use reqwest::header::{HeaderMap, HeaderName};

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
        (Err(Failure::Account(why)), _) if why.contains("anthropic-workspace-id") => {
            bail!(
                "The key needs a workspace ({why}).\nhint: Set ANTHROPIC_CUSTOM_HEADERS to `anthropic-workspace-id: ID`."
            )
        }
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
    Ok(Http::new(wire, &base_url, key, headers(definition)?, definition.silence))
}

/// The config's, over those that Anthropic's SDKs would send to the same address.
fn headers(definition: &AgentConfig) -> Result<HeaderMap> {
    const VARIABLE: &str = "ANTHROPIC_CUSTOM_HEADERS";
    let is_like_sdk = definition.kind == AgentKind::Anthropic && definition.base_url.is_none();
    let (lines, table) = (
        setting(VARIABLE).filter(|_| is_like_sdk).unwrap_or_default(),
        format!("[agents.{}]", definition.name),
    );
    let inherited =
        lines.lines().filter(|line| !line.trim().is_empty()).map(|line| (VARIABLE, line.split_once(':')));
    let configured = definition.headers.iter().map(|(name, value)| (&*table, Some((&**name, &**value))));
    let mut headers = HeaderMap::new();
    for (source, pair) in inherited.chain(configured) {
        let parsed = pair.and_then(|(name, value)| {
            Some((name.trim().parse::<HeaderName>().ok()?, value.trim().parse().ok()?))
        });
        // A value may be a secret, so the error quotes none.
        let (name, value) =
            parsed.ok_or_else(|| eyre!("{source} has a header that is not of the form `Name: value`."))?;
        headers.insert(name, value);
    }
    Ok(headers)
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
