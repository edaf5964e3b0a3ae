//! From an agent's definition to the API that it talks to.

use std::env;

use color_eyre::eyre::{Result, bail, ensure, eyre};
use reqwest::Url;

use crate::{
    model::{Anthropic, Chat, Client, Endpoint, Responses, Wire},
    run::{Abilities, Payer, Usd},
    settings::{AgentConfig, AgentKind, Config},
};

/// The check before a run, which costs nothing: is there a key, an address and a model?
pub fn audition(
    definition: &AgentConfig,
    model: Option<String>,
    config: &Config,
) -> Result<(Option<String>, Abilities)> {
    let Some(model) = model.or_else(|| definition.model.clone()) else {
        bail!(
            "The agent {0} has no default model. Pass --model, or set `model` under [agents.{0}].",
            definition.name
        );
    };
    client(definition, &model)?;
    let free = config.model(&model).price(0).is_some_and(|price| price.input + price.output == Usd::ZERO);
    let payer = if free || definition.kind == AgentKind::Demo { Payer::Nobody } else { Payer::ApiKey };
    Ok((Some(model), Abilities { payer, meters_cost: true, steers_mid_turn: true }))
}

pub(super) fn client(definition: &AgentConfig, _model: &str) -> Result<Client> {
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
    let is_address = Url::parse(&base_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    ensure!(is_address, "{variable} is not a web address. Set it like {vendor}.");
    let key = definition.key_env.as_deref().map(|variable| key(variable, &definition.name)).transpose()?;
    Ok(Client::new(wire, Endpoint::Http { base_url, key, silence: definition.silence }))
}

fn key(variable: &str, agent: &str) -> Result<String> {
    let key = setting(variable).ok_or_else(|| eyre!("The agent {agent} needs a key. Set {variable}."))?;
    ensure!(
        key.bytes().all(|byte| byte.is_ascii_graphic()),
        "{variable} holds a space or a character that no key has."
    );
    Ok(key)
}

fn setting(variable: &str) -> Option<String> {
    env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
