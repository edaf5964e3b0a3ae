//! The API of an external agent: open to its program alone, which holds only stand-ins for its login.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use tokio::sync::SetOnce;

use super::upstream::Upstream;
use crate::run::Host;
use crate::sandbox::os;
use crate::sandbox::tool_settings::{BUNDLE_VARIABLES, ToolSettings, is_network_variable};

/// Secrets, each with the harmless value that takes its place in the sandbox.
pub struct StandIns {
    /// With no proxy to put a secret back, the program must have the secret itself.
    enabled: bool,
    pairs: Mutex<Vec<(String, String)>>,
}

impl StandIns {
    pub(in crate::sandbox) fn new(enabled: bool) -> Self {
        Self { enabled, pairs: Mutex::default() }
    }

    /// A new value in the form of a stand-in.
    pub fn unique() -> String {
        format!("stand-in-{}", uuid::Uuid::new_v4().simple())
    }

    /// What to give the program for `secret`.
    pub fn hide(&self, secret: &str) -> String {
        let secret = secret.trim();
        if !self.enabled || secret.is_empty() {
            return secret.to_owned();
        }
        let unique = Self::unique();
        // Programs read the claims of a JWT, which are worth nothing without its signature.
        let stand_in = match secret.rsplit_once('.') {
            Some((claims, _)) if claims.contains('.') && is_json(claims) => format!("{claims}.{unique}"),
            _ => unique,
        };
        self.pairs().push((stand_in.clone(), secret.to_owned()));
        stand_in
    }

    /// The same for each token in an OAuth server's answer. `None` if it is no JSON object.
    pub fn hide_oauth_tokens(&self, json: &[u8]) -> Option<String> {
        let mut fields: Map<String, Value> = serde_json::from_slice(json).ok()?;
        for (_, token) in fields.iter_mut().filter(|(name, _)| name.ends_with("_token")) {
            *token = token.as_str().map(|token| self.hide(token)).into();
        }
        Some(Value::from(fields).to_string())
    }

    pub(super) fn reveal(&self, text: &str) -> String {
        self.pairs().iter().fold(text.to_owned(), |text, (stand_in, secret)| text.replace(stand_in, secret))
    }

    /// The same in a form.
    pub(super) fn reveal_encoded(&self, text: &str) -> String {
        let encoded = |secret: &str| utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string();
        self.pairs()
            .iter()
            .fold(text.to_owned(), |text, (stand_in, secret)| text.replace(stand_in, &encoded(secret)))
    }

    fn pairs(&self) -> MutexGuard<'_, Vec<(String, String)>> {
        self.pairs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether each part between dots is JSON in base64.
fn is_json(parts: &str) -> bool {
    let parse = |part| serde_json::from_slice::<Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    parts.split('.').all(|part| parse(part).is_some())
}

pub struct Api {
    pub hosts: Vec<Host>,
    pub stand_ins: StandIns,
    /// The agent's own proxy and certificates, with which the engine connects to these hosts.
    network_variables: BTreeMap<String, String>,
}

impl Api {
    pub fn new(hosts: Vec<Host>, stand_ins: StandIns) -> Self {
        Self { hosts, stand_ins, network_variables: BTreeMap::new() }
    }

    /// Keeps a variable of the agent's if it names a proxy or certificates that the engine does not have already.
    pub fn take_network_variable(&mut self, name: &str, value: &str) {
        if is_network_variable(name) && std::env::var_os(name).is_none_or(|ours| ours != value) {
            self.network_variables.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Whether the engine ends the program's TLS: to add its login, or to trust files that the sandbox cannot read.
    pub(in crate::sandbox) fn is_intercepted(&self) -> bool {
        !self.stand_ins.pairs().is_empty() || self.certificates().next().is_some()
    }

    fn certificates(&self) -> impl Iterator<Item = PathBuf> {
        let files = BUNDLE_VARIABLES.iter().filter_map(|name| self.network_variables.get(*name));
        files.filter(|file| !file.is_empty()).map(Into::into)
    }
}

/// An API, and the processes that may use it.
pub struct ApiGrant {
    pub api: Api,
    /// `None` unless the agent has a proxy or certificates of its own.
    pub upstream: Option<Upstream>,
    /// The process that was started. Its launcher may hand the work to a child.
    launched: SetOnce<u32>,
    program: Mutex<Option<Vec<u32>>>,
}

impl ApiGrant {
    pub fn new(api: Api, tools: &ToolSettings) -> Self {
        let upstream = (!api.network_variables.is_empty()).then(|| {
            let certificates = tools.certificates.iter().cloned().chain(api.certificates()).collect();
            Upstream::new(tools.proxy(&api.network_variables), certificates)
        });
        Self { api, upstream, launched: SetOnce::new(), program: Mutex::default() }
    }

    pub fn set_launched(&self, pid: u32) {
        let _ = self.launched.set(pid);
    }

    pub fn covers(&self, target: &Host) -> bool {
        self.api.hosts.iter().any(|host| host.covers(target))
    }

    /// `caller` is a process, then its ancestors. The first caller under the launched process is the program, since no
    /// command runs before a model has asked for it.
    pub async fn is_program(&self, caller: &[u32]) -> bool {
        if !os::FINDS_CLIENTS {
            return true;
        }
        let launched = self.launched.wait().await;
        let Some(depth) = caller.iter().position(|pid| pid == launched) else { return false };
        let mut program = self.program.lock().unwrap_or_else(PoisonError::into_inner);
        program.get_or_insert_with(|| caller[..=depth].to_vec()).contains(&caller[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[cfg(target_os = "linux")]
    async fn only_the_first_caller_under_the_launched_process_is_the_program() {
        let grant = ApiGrant::new(Api::new(Vec::new(), StandIns::new(true)), &ToolSettings::default());
        grant.set_launched(10);
        assert!(!grant.is_program(&[9, 2]).await, "left by an earlier turn");
        assert!(grant.is_program(&[11, 10, 2]).await && grant.is_program(&[10, 2]).await);
        assert!(!grant.is_program(&[12, 11, 10, 2]).await && !grant.is_program(&[]).await);
    }

    #[test]
    fn a_stand_in_holds_nothing_that_signs_in() {
        let stand_ins = StandIns::new(true);
        let [key, token] = ["sk-1.2.secret", "e30.e30.secret"].map(|secret| stand_ins.hide(secret));
        assert!(key.starts_with("stand-in-") && token.starts_with("e30.e30.stand-in-"));
        assert_eq!(stand_ins.reveal(&format!("Bearer {token} {key}")), "Bearer e30.e30.secret sk-1.2.secret");
    }
}
