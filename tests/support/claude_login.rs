//! A plan's login for Claude Code, and Anthropic's servers for it, whose refresh tokens work once.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::web::Site;
use super::{KEY, Rig};

const FILE: &str = "home/.claude/.credentials.json";

#[derive(Clone)]
pub struct TokenServer {
    site: Site,
    /// Each refresh token that was presented.
    presented: Arc<Mutex<Vec<String>>>,
    revoked: Arc<AtomicBool>,
}

impl TokenServer {
    pub fn start() -> Self {
        let (presented, revoked) = (Arc::<Mutex<Vec<String>>>::default(), Arc::<AtomicBool>::default());
        let (tokens, is_revoked) = (presented.clone(), revoked.clone());
        let site = Site::start(move |request| {
            let mut tokens = tokens.lock().unwrap();
            let (status, body) = match serde_json::from_slice::<Value>(&request.body) {
                Ok(asked) if request.path == "/v1/oauth/token" => {
                    tokens.push(asked["refresh_token"].as_str().unwrap_or_default().to_owned());
                    let renewed = json!({"access_token": KEY, "refresh_token": "second", "expires_in": 28_800,
                        "scope": "user:inference user:profile"});
                    if *tokens == ["first"] {
                        (200, renewed)
                    } else {
                        (400, json!({"error": "invalid_grant"}))
                    }
                }
                _ if is_revoked.load(SeqCst) && tokens.is_empty() => {
                    (401, json!({"error": {"type": "authentication_error"}}))
                }
                _ => (200, json!({})),
            };
            (status, "application/json", body.to_string().into())
        });
        Self { site, presented, revoked }
    }

    /// Until the next renewal.
    pub fn revoke(&self) {
        self.revoked.store(true, SeqCst);
    }

    pub fn write_login(rig: &Rig, access_token: &str, expires_at_millisecond: i64) {
        let login = json!({"accessToken": access_token, "refreshToken": "first", "expiresAt": expires_at_millisecond,
            "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"});
        rig.write(
            FILE,
            json!({"claudeAiOauth": login, "mcpOAuth": {"other": {"accessToken": "kept"}}}).to_string(),
        );
    }

    /// The model server accepts only `KEY`, which is what a renewal brings.
    pub fn sign_in(&self, rig: Rig, access_token: &str, expires_at_millisecond: i64) -> Rig {
        Self::write_login(&rig, access_token, expires_at_millisecond);
        let hosts = ["platform.claude.com", "api.anthropic.com"].map(|name| (name, self.site.port));
        rig.config("browser = '/nowhere'").with_claude_code_signed_out("").behind_proxy(&hosts)
    }

    #[track_caller]
    pub fn assert_renewed_once(&self, rig: &Rig) {
        let file: Value = fs::read_to_string(rig.root.join(FILE)).unwrap().parse().unwrap();
        let visits = self.site.visits(|request| request.path.clone());
        assert_eq!(*self.presented.lock().unwrap(), ["first"], "{visits:?}");
        assert_eq!(file["claudeAiOauth"]["refreshToken"], "second");
        assert_eq!(file["mcpOAuth"]["other"]["accessToken"], "kept");
    }
}
