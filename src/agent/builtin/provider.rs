//! From an agent's definition to the API that it talks to.

use std::env;

use color_eyre::eyre::{Result, bail, ensure, eyre};

use reqwest::header::{HeaderMap, HeaderName};

use crate::{
    demo,
    model::{Anthropic, Chat, Client, Failure, Http, ProbeFailure, Responses, Wire},
    run::{Abilities, Payer, Usd},
    settings::{AgentConfig, AgentKind, Config, ModelInfo, is_web_address},
};

/// The demo's notional dollars are what this model would have cost.
const DEMO_PRICED_AS: &str = "claude-opus-5-6";
const OPENAI_URL: &str = "https://api.openai.com/v1";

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
    if definition.kind == AgentKind::OpenAiChat {
        require_chat_tools(&api(definition)?.1, &model, config)?;
    }
    let free = config.model(&model).price(0).is_some_and(|price| price.input + price.output == Usd::ZERO);
    let payer = if free || definition.kind == AgentKind::Demo { Payer::Nobody } else { Payer::ApiKey };
    Ok((Some(model), Abilities { payer, meters_cost: true, steers_mid_turn: true }))
}

/// A gateway may well serve the same model, by translating to the Responses API.
fn require_chat_tools(base_url: &str, model: &str, config: &Config) -> Result<()> {
    ensure!(
        config.model(model).chat_tools || base_url.trim_end_matches('/') != OPENAI_URL,
        "OpenAI lets {model} call no tools on Chat Completions.\nhint: Use the agent `openai`."
    );
    Ok(())
}

/// Asks the API whether it takes the key and has the model. Nothing is spent.
pub async fn probe(definition: &AgentConfig, model: &str) -> Result<()> {
    let name = &definition.name;
    let failure = match http(definition)?.probe(model).await {
        Ok(()) => return Ok(()),
        Err(ProbeFailure::UnknownModel(why)) => {
            bail!(
                "The model {model} is not served ({why}).\nhint: Check its name, and that this account may use it."
            )
        }
        Err(ProbeFailure::Other(failure)) => failure,
    };
    match (failure, &definition.key_env) {
        (Failure::Account(why), _) if why.contains("anthropic-workspace-id") => {
            bail!(
                "The key needs a workspace ({why}).\nhint: Set ANTHROPIC_CUSTOM_HEADERS to `anthropic-workspace-id: ID`."
            )
        }
        (Failure::Account(why), Some(variable)) => {
            bail!("The account is refused ({why}).\nhint: Check {variable}, and its credit and spend limit.")
        }
        (Failure::Account(why), None) => {
            bail!("A key is needed ({why}).\nhint: Set `key_env` under [agents.{name}].")
        }
        (failure, _) => bail!("{}.\nhint: Check the network and the base URL.", failure.reason()),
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

pub fn http(definition: &AgentConfig) -> Result<Http> {
    let (wire, base_url) = api(definition)?;
    let key = definition.key_env.as_deref().map(|variable| key(variable, &definition.name)).transpose()?;
    Ok(Http::new(wire, &base_url, key, headers(definition)?, definition.silence))
}

/// The wire format and the base URL.
fn api(definition: &AgentConfig) -> Result<(&'static dyn Wire, String)> {
    const OPENAI: (&str, &str) = ("OPENAI_BASE_URL", OPENAI_URL);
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
    Ok((wire, base_url))
}

/// What it sends in headers of the user's choice, any of which may be a credential.
pub fn header_values(definition: &AgentConfig) -> Vec<String> {
    let headers = headers(definition).unwrap_or_default();
    headers.values().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_openai_itself_is_known_to_refuse_tools_on_chat_completions() {
        let check = |base_url, model| require_chat_tools(base_url, model, &Config::default());
        assert!(check(OPENAI_URL, "gpt-6.2-sol").unwrap_err().to_string().contains("agent `openai`"));
        assert!(check(OPENAI_URL, "gpt-5.6-sol").is_ok());
        assert!(check("http://127.0.0.1:4000/v1", "gpt-6.2-sol").is_ok());
    }
}
