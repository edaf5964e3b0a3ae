//! Codex's `auth.json`. Its refresh token works once, so whoever uses it must save the next in the user's file.

use std::path::Path;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use color_eyre::eyre::{Result, eyre};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How long before its expiry Codex renews an access token.
const RENEWAL_MARGIN_SECONDS: i64 = 5 * 60;
/// In this mode Codex takes the tokens to be another program's, and does not renew them.
const EXTERNAL_TOKENS: &str = "chatgptAuthTokens";

/// A checksum that tells access tokens apart, and is safe on a command line.
pub type TokenId = u32;

#[derive(Deserialize, Serialize)]
pub struct AuthFile {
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
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Claims {
    exp: i64,
}

impl AuthFile {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        // The parser's own message could quote a token.
        let invalid =
            |_| eyre!("{} is not a Codex login\nhint: Sign in again with `codex login`.", path.display());
        super::read(path)?.map(|bytes| serde_json::from_slice(&bytes).map_err(invalid)).transpose()
    }

    /// `None` unless this is a ChatGPT login.
    pub fn renewable_token(&self) -> Option<TokenId> {
        let is_chatgpt = self.auth_mode.as_ref().map_or(self.api_key.is_none(), |mode| mode == "chatgpt");
        self.tokens
            .as_ref()
            .filter(|_| is_chatgpt)
            .map(|tokens| crc32fast::hash(tokens.access_token.as_bytes()))
    }

    pub fn expires_soon(&self) -> bool {
        self.expiry().is_some_and(|second| second <= Timestamp::now().as_second() + RENEWAL_MARGIN_SECONDS)
    }

    fn expiry(&self) -> Option<i64> {
        let payload = self.tokens.as_ref()?.access_token.split('.').nth(1)?;
        let claims: Claims = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        Some(claims.exp)
    }

    pub fn without_refresh_token(mut self) -> Result<Vec<u8>> {
        if self.renewable_token().is_some() {
            self.auth_mode = Some(EXTERNAL_TOKENS.to_owned());
        }
        if let Some(tokens) = &mut self.tokens {
            tokens.refresh_token.clear();
        }
        Ok(serde_json::to_vec(&self)?)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn copy_of(file: Value) -> Value {
        let file: AuthFile = serde_json::from_value(file).unwrap();
        serde_json::from_slice(&file.without_refresh_token().unwrap()).unwrap()
    }

    #[test]
    fn a_copy_keeps_everything_but_the_refresh_token() {
        let tokens = |refresh| json!({"access_token": "a", "refresh_token": refresh, "id_token": "i"});
        assert_eq!(
            copy_of(json!({"tokens": tokens("r"), "last_refresh": "then"})),
            json!({"auth_mode": EXTERNAL_TOKENS, "OPENAI_API_KEY": null, "tokens": tokens(""), "last_refresh": "then"})
        );
        assert_eq!(
            copy_of(json!({"OPENAI_API_KEY": "key", "tokens": tokens("r")})),
            json!({"OPENAI_API_KEY": "key", "tokens": tokens("")}),
            "a key still pays"
        );
    }
}
