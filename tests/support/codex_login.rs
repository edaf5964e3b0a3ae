//! A ChatGPT login for Codex, and a token server whose refresh tokens work once, as OpenAI's do.

use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::model::http::Connection;
use super::{KEY, Latch, Rig};

const FILE: &str = "home/.codex/auth.json";

#[derive(Clone)]
pub struct TokenServer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    renewals: usize,
    /// Requests with any token but the current one. A real server may then revoke the whole login.
    refused: usize,
    held: Option<Latch>,
}

impl TokenServer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let shared = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = shared.clone();
                thread::spawn(move || server.serve(stream));
            }
        });
        server
    }

    /// Holds back the next answer, after its refresh token is spent.
    pub fn hold(&self, latch: &Latch) {
        self.state.lock().unwrap().held = Some(latch.clone());
    }

    pub fn renewals(&self) -> usize {
        self.state.lock().unwrap().renewals
    }

    /// Whether the user's file has the one refresh token that works, and no other was ever tried.
    pub fn accepts_login_of(&self, rig: &Rig) -> bool {
        let file: Value = fs::read_to_string(rig.root.join(FILE)).unwrap().parse().unwrap();
        let state = self.state.lock().unwrap();
        state.refused == 0 && file["tokens"]["refresh_token"] == refresh_token(state.renewals)
    }

    fn serve(&self, stream: TcpStream) -> io::Result<()> {
        let mut connection = Connection::new(stream)?;
        loop {
            let request = connection.receive()?;
            let (status, body) = match request.path.as_str() {
                "/oauth/token" => self.renew(&serde_json::from_slice(&request.body)?),
                _ => (404, json!({})),
            };
            connection.json(status, &[], &body)?;
        }
    }

    fn renew(&self, request: &Value) -> (u16, Value) {
        let mut state = self.state.lock().unwrap();
        if request["refresh_token"] != refresh_token(state.renewals) {
            state.refused += 1;
            return (401, json!({"error": {"code": "refresh_token_reused", "message": "Already used."}}));
        }
        state.renewals += 1;
        let (next, held) = (refresh_token(state.renewals), state.held.take());
        drop(state);
        held.inspect(Latch::hold);
        (200, json!({"id_token": id_token(), "access_token": KEY, "refresh_token": next}))
    }
}

impl Rig {
    /// Moves the Codex of `with_codex` to a ChatGPT plan. The model server accepts only `KEY`, which is what a renewal brings.
    pub fn signed_in_to_codex(self, server: &TokenServer, access_token: &str) -> Self {
        let rig = self.env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", format!("{}/oauth/token", server.url));
        let settings = fs::read_to_string(rig.home.join(".codex/config.toml")).unwrap();
        let settings = settings.replace("env_key = 'OPENAI_API_KEY'", "requires_openai_auth = true");
        rig.write("home/.codex/config.toml", format!("chatgpt_base_url = '{}'\n{settings}", server.url));
        let tokens = json!({"id_token": id_token(), "access_token": access_token,
            "refresh_token": refresh_token(0), "account_id": "account"});
        let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": jiff::Timestamp::now()});
        rig.write(FILE, login.to_string());
        rig.config("[agents.codex]\npass_env = ['CODEX_REFRESH_TOKEN_URL_OVERRIDE']")
    }
}

pub fn expired_token() -> String {
    jwt(&json!({"exp": 1}))
}

fn refresh_token(renewals: usize) -> String {
    format!("single-use-{renewals}")
}

fn id_token() -> String {
    let account = json!({"chatgpt_plan_type": "pro", "chatgpt_account_id": "account"});
    jwt(&json!({"email": "user@example.com", "https://api.openai.com/auth": account}))
}

fn jwt(claims: &Value) -> String {
    ["{}", &claims.to_string(), "signature"].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}
