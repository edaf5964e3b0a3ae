//! Claude Code's login and settings, as the user keeps them and as the sandbox gets them.
//!
//! Its file tools run in its own process, so whatever it can read there, its model can. It therefore gets stand-ins.

use std::{env, ffi::OsString, path::PathBuf, process::Stdio, time::Duration};

use color_eyre::eyre::{Result, WrapErr, ensure, eyre};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::cloud;
use crate::{
    agent::external::{
        self, Access, RENEWAL_MARGIN_SECONDS, Renewal, TokenId, Variables, read_if_present, write_temporary,
    },
    run::{text::without_bom, words::error_line},
    sandbox::{Launch, Sandbox, is_network_variable},
    settings::{AgentConfig, Config, expand_home},
};

const FILE: &str = ".credentials.json";
const KEY_HELPER_LIMIT: Duration = Duration::from_secs(60);
/// Asking for a plan's usage makes it renew its login, and calls no model. `claude auth status` does not.
const RENEWAL_FLAGS: [&str; 7] = [
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--setting-sources=",
    "--strict-mcp-config",
    "--no-session-persistence",
];
/// The year 2100, in milliseconds. The copy must never look as if it needed renewing.
const NEVER: i64 = 4_102_444_800_000;

/// The rest of the file has the logins of the user's MCP servers, and the refresh token.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Credentials {
    claude_ai_oauth: Option<PlanLogin>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct PlanLogin {
    access_token: String,
    expires_at: Option<i64>,
    #[serde(default)]
    scopes: Vec<String>,
    subscription_type: Option<String>,
    rate_limit_tier: Option<String>,
}

fn chosen_folder(definition: &AgentConfig) -> Option<PathBuf> {
    let chosen = definition.env.get("CLAUDE_CONFIG_DIR").map(OsString::from);
    chosen.or_else(|| env::var_os("CLAUDE_CONFIG_DIR")).map(PathBuf::from)
}

fn folder(definition: &AgentConfig) -> PathBuf {
    chosen_folder(definition).unwrap_or_else(|| expand_home("~/.claude"))
}

/// One that cannot be read counts as none, and Claude Code then says that it is not signed in.
fn plan_login(definition: &AgentConfig) -> Result<Option<PlanLogin>> {
    let text = read_if_present(&folder(definition).join(FILE))?.unwrap_or_default();
    Ok(serde_json::from_str::<Credentials>(&text).ok().and_then(|file| file.claude_ai_oauth))
}

fn read_object(file: &std::path::Path) -> Result<Map<String, Value>> {
    let text = read_if_present(file)?.unwrap_or_default();
    match without_bom(&text).trim() {
        "" => Ok(Map::new()),
        text => serde_json::from_str(text).wrap_err_with(|| format!("cannot read {}", file.display())),
    }
}

/// The user's settings, and apart from them the variables that they set.
fn read_settings(definition: &AgentConfig) -> Result<(Map<String, Value>, Variables)> {
    let mut settings = read_object(&folder(definition).join("settings.json"))?;
    let text = |(name, value): (&String, &Value)| {
        (name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let variables = settings.remove("env").unwrap_or_default();
    Ok((settings, variables.as_object().into_iter().flatten().map(text).collect()))
}

/// What the config sets for the program.
fn variables(definition: &AgentConfig, config: &Config) -> Variables {
    let mut variables = external::environment(definition, config);
    let key = definition.key_env.as_ref().and_then(|name| env::var(name).ok());
    variables.extend(key.map(|key| ("ANTHROPIC_API_KEY".into(), key)));
    variables.extend(definition.base_url.clone().map(|url| ("ANTHROPIC_BASE_URL".into(), url)));
    variables
}

/// For the program outside the sandbox: our environment, less what would change who pays.
pub fn variables_outside(definition: &AgentConfig, config: &Config) -> Vec<(OsString, OsString)> {
    let is_vendors = |name: &OsString| {
        ["ANTHROPIC_", "CLAUDE_CODE_"].iter().any(|start| name.to_string_lossy().starts_with(start))
    };
    let own = variables(definition, config).into_iter().map(|(name, value)| (name.into(), value.into()));
    env::vars_os().filter(|(name, _)| !is_vendors(name)).chain(own).collect()
}

/// Has Claude Code renew a plan's login that is about to expire, or whose token is `refused`. Blocks.
pub fn renew_if_due(definition: &AgentConfig, config: &Config, refused: Option<TokenId>) -> Result<()> {
    let Some(login) = plan_login(definition)? else { return Ok(()) };
    let (stale, soon) =
        (TokenId::of(&login.access_token), Timestamp::now().as_second() + RENEWAL_MARGIN_SECONDS);
    if refused != Some(stale) && login.expires_at.is_none_or(|millisecond| millisecond / 1000 > soon) {
        return Ok(());
    }
    let request =
        json!({"type": "control_request", "request_id": "renewal", "request": {"subtype": "get_usage"}});
    let renewal = Renewal {
        file: folder(definition).join(FILE),
        token_at: "/claudeAiOauth/accessToken".to_owned(),
        stale,
        program: external::locate(definition)?,
        args: definition.args.iter().cloned().chain(RENEWAL_FLAGS.map(str::to_owned)).collect(),
        requests: vec![("renewal".to_owned(), request)],
    };
    // It renews without its settings, which may be all that names its proxy.
    let network = read_settings(definition)?.1.into_iter().filter(|(name, _)| is_network_variable(name));
    let mut variables = variables_outside(definition, config);
    variables.extend(network.map(|(name, value)| (name.into(), value.into())));
    renewal.run(variables).map_err(|error| {
        eyre!(
            "Claude Code did not renew its login: {}\nhint: Run `claude` once, or `claude auth login`.",
            error_line(&error)
        )
    })
}

/// The program with its login and the user's settings. Also gives the token that a renewal could replace.
pub async fn launch(
    definition: &AgentConfig,
    config: &Config,
    sandbox: &Sandbox,
) -> Result<(Launch, Option<TokenId>)> {
    let mut access = Access::new(definition, config, sandbox);
    access.variables = variables(definition, config);
    let mut login = plan_login(definition)?;
    let mut token = login.as_ref().map(|login| TokenId::of(&login.access_token));
    if let Some(login) = &mut login {
        (login.access_token, login.expires_at) =
            (access.api.stand_ins.hide(&login.access_token), Some(NEVER));
    }
    // A Console account's key lies among the user's history, and pays in place of a plan.
    let account =
        read_object(&chosen_folder(definition).unwrap_or_else(|| expand_home("~")).join(".claude.json"));
    if let Some(key) = account.unwrap_or_default().get("primaryApiKey").and_then(Value::as_str) {
        let is_replaced = ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
            .iter()
            .any(|name| access.variables.contains_key(*name));
        if !is_replaced {
            access.variables.entry("ANTHROPIC_API_KEY".into()).or_insert_with(|| key.to_owned());
        }
    }
    let (mut settings, own) = read_settings(definition)?;
    // The scripts that hooks name are outside the sandbox, and a hook that cannot run blocks every command.
    settings.remove("hooks");
    // Its settings win over its environment.
    access.variables.extend(own);
    cloud::sign_in(definition, &mut access).await?;
    // Its sessions belong in the sandbox's private home folder.
    access.variables.remove("CLAUDE_CONFIG_DIR");
    if let Some(Value::String(command)) = settings.get_mut("apiKeyHelper") {
        let key = run_key_helper(command).await.wrap_err("Claude Code's `apiKeyHelper` gave no key")?;
        (*command, token) = (
            format!("echo {}", shlex::try_quote(&access.api.stand_ins.hide(&key))?),
            Some(TokenId::of(&key)),
        );
    }
    // Files, because a command line is short and visible to every user of the machine.
    let own = sandbox.temp_dir().join("claude-code");
    write_temporary(sandbox, own.join(FILE), &json!(Credentials { claude_ai_oauth: login }).to_string())
        .await?;
    let settings = write_temporary(sandbox, own.join("settings.json"), &json!(settings).to_string()).await?;
    let mut launch = access.into_launch()?.env("CLAUDE_SECURESTORAGE_CONFIG_DIR", &own);
    launch.args.extend(["--settings".into(), settings.into()]);
    Ok((launch, token))
}

/// The user's own command, run where it can reach the user's own secrets.
async fn run_key_helper(command: &str) -> Result<String> {
    let mut helper = tokio::process::Command::new("/bin/sh");
    helper.args(["-c", command]).current_dir("/").stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(KEY_HELPER_LIMIT, helper.output()).await??;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
