//! Codex's `auth.json` and `config.toml`. Its refresh token works once, so only Codex itself uses it, outside.

use std::{env, path::Path};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use color_eyre::eyre::{Result, WrapErr, eyre};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    agent::external::{self, Access, LoginState, RENEWAL_MARGIN_SECONDS, Renewal, TokenId, read_if_present},
    run::words::error_line,
    settings::{AgentConfig, Login},
};

/// In this mode Codex takes the tokens to be another program's, and does not renew them.
const EXTERNAL_TOKENS: &str = "chatgptAuthTokens";

#[derive(Deserialize, Serialize)]
struct AuthFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_mode: Option<String>,
    #[serde(rename = "OPENAI_API_KEY")]
    api_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<Tokens>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
struct Tokens {
    access_token: String,
    refresh_token: String,
    #[serde(default)]
    id_token: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Claims {
    exp: i64,
}

pub async fn copy_of_login(
    state: &mut LoginState,
    definition: &AgentConfig,
    access: &mut Access<'_>,
) -> Result<Option<String>> {
    let (path, refused) = (Login::Codex.path(), state.take_refused());
    let mut file = AuthFile::read(&path)?;
    if let Some(current) = &file
        && let Some(token) = current.renewable_token()
        && (refused == Some(token) || current.expires_soon())
    {
        renew(&path, token, refused == Some(token), definition, access).await?;
        file = AuthFile::read(&path)?;
    }
    state.given = file.as_ref().and_then(AuthFile::renewable_token);
    if file.is_none()
        && ["CODEX_API_KEY", "OPENAI_API_KEY"].iter().any(|key| access.variables.contains_key(*key))
    {
        // The adapter uses a key only when it is asked to.
        access
            .variables
            .entry("DEFAULT_AUTH_REQUEST".into())
            .or_insert(json!({"methodId": "api-key"}).to_string());
    }
    file.map(|file| file.into_copy(|secret| access.api.stand_ins.hide(secret))).transpose()
}

/// Speaks to Codex's app server and not to the ACP adapter, which signs the user out on some errors.
async fn renew(
    file: &Path,
    stale: TokenId,
    force: bool,
    definition: &AgentConfig,
    access: &Access<'_>,
) -> Result<()> {
    let request =
        |method: &str, params| (method.to_owned(), json!({"id": method, "method": method, "params": params}));
    let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    let renewal = Renewal {
        file: file.to_owned(),
        token_at: "/tokens/access_token".to_owned(),
        stale,
        program: external::locate(definition)?,
        args: [&definition.args[..], &["cli".to_owned(), "app-server".to_owned()]].concat(),
        requests: vec![
            request("initialize", json!({"clientInfo": client})),
            request("account/read", json!({"refreshToken": force})),
        ],
    };
    let mut variables: Vec<_> = env::vars_os().collect();
    variables.extend(access.variables.iter().map(|(name, value)| (name.into(), value.into())));
    // Either would take the place of the login.
    variables.retain(|(name, _)| name != "CODEX_API_KEY" && name != "CODEX_ACCESS_TOKEN");
    variables.push(("CODEX_HOME".into(), file.with_file_name("").into()));
    tokio::task::spawn_blocking(move || renewal.run(variables)).await?.map_err(|error| {
        let why = error_line(&error);
        eyre!("Codex did not renew its login: {why}\nhint: Run `codex` once, or sign in again with `codex login`.")
    })
}

/// Also opens the way to each provider that it names.
pub fn copy_of_settings(text: &str, access: &mut Access) -> Result<String> {
    let unreadable = || format!("cannot read {}", Login::CodexSettings.path().display());
    // The parser's full message quotes a line, which could hold a token.
    let parsed = text.parse().map_err(|error: toml::de::Error| eyre!("{}", error.message()));
    let mut settings: toml::Table = parsed.wrap_err_with(unreadable)?;
    for name in ["chatgpt_base_url", "openai_base_url"] {
        settings.get(name).and_then(toml::Value::as_str).inspect(|url| access.add_host(url));
    }
    let providers =
        settings.get_mut("model_providers").and_then(toml::Value::as_table_mut).into_iter().flatten();
    for (key, value) in providers.filter_map(|(_, provider)| provider.as_table_mut()).flatten() {
        match (key.as_str(), value) {
            ("base_url", toml::Value::String(url)) => access.add_host(url),
            ("env_key", toml::Value::String(name)) => access.key_names.push(name.clone()),
            ("experimental_bearer_token", toml::Value::String(token)) => {
                *token = access.api.stand_ins.hide(token)
            }
            ("env_http_headers", toml::Value::Table(names)) => {
                access.key_names.extend(names.values().filter_map(|name| Some(name.as_str()?.to_owned())));
            }
            ("http_headers", toml::Value::Table(headers)) => {
                for (_, header) in headers.iter_mut() {
                    *header = access.api.stand_ins.hide(header.as_str().unwrap_or_default()).into();
                }
            }
            _ => {}
        }
    }
    Ok(settings.to_string())
}

impl AuthFile {
    fn read(path: &Path) -> Result<Option<Self>> {
        // The parser's own message could quote a token.
        let invalid =
            |_| eyre!("{} is not a Codex login\nhint: Sign in again with `codex login`.", path.display());
        read_if_present(path)?.map(|text| serde_json::from_str(&text).map_err(invalid)).transpose()
    }

    /// `None` unless this is a ChatGPT login.
    fn renewable_token(&self) -> Option<TokenId> {
        let is_chatgpt = self.auth_mode.as_ref().map_or(self.api_key.is_none(), |mode| mode == "chatgpt");
        self.tokens.as_ref().filter(|_| is_chatgpt).map(|tokens| TokenId::of(&tokens.access_token))
    }

    fn expires_soon(&self) -> bool {
        self.expiry().is_some_and(|second| second <= Timestamp::now().as_second() + RENEWAL_MARGIN_SECONDS)
    }

    fn expiry(&self) -> Option<i64> {
        let payload = self.tokens.as_ref()?.access_token.split('.').nth(1)?;
        let claims: Claims = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        Some(claims.exp)
    }

    fn into_copy(mut self, hide: impl Fn(&str) -> String) -> Result<String> {
        if self.renewable_token().is_some() {
            self.auth_mode = Some(EXTERNAL_TOKENS.to_owned());
        }
        self.api_key = self.api_key.as_deref().map(&hide);
        if let Some(tokens) = &mut self.tokens {
            tokens.refresh_token.clear();
            (tokens.access_token, tokens.id_token) = (hide(&tokens.access_token), hide(&tokens.id_token));
        }
        Ok(serde_json::to_string(&self)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn copy_of(file: Value) -> Value {
        let file: AuthFile = serde_json::from_value(file).unwrap();
        file.into_copy(str::to_uppercase).unwrap().parse().unwrap()
    }

    #[test]
    fn a_copy_has_stand_ins_and_no_refresh_token() {
        let real = json!({"access_token": "a", "refresh_token": "r", "id_token": "i"});
        let hidden = json!({"access_token": "A", "refresh_token": "", "id_token": "I"});
        assert_eq!(
            copy_of(json!({"tokens": real, "last_refresh": "then"})),
            json!({"auth_mode": EXTERNAL_TOKENS, "OPENAI_API_KEY": null, "tokens": hidden, "last_refresh": "then"})
        );
        assert_eq!(
            copy_of(json!({"OPENAI_API_KEY": "key", "tokens": real})),
            json!({"OPENAI_API_KEY": "KEY", "tokens": hidden}),
            "a key still pays"
        );
    }
}
