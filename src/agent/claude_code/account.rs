//! Who pays for Claude Code, and how it reaches its login from inside the sandbox.
//!
//! The login's folder also holds hooks, so an agent that could write there would be out of the sandbox.
//! Claude Code therefore only reads its login there, and renews it when we ask for its status outside.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, bail, ensure, eyre};
use tokio::io::AsyncReadExt;

use super::wire::AuthStatus;
use crate::{
    agent::external,
    run::{Abilities, Payer},
    sandbox::{Launch, Sandbox},
    settings::{AgentConfig, Config, expand_home},
    tools::program::{Program, trial},
};

const STATUS: [&str; 2] = ["auth", "status"];
const STATUS_LIMIT: Duration = Duration::from_secs(60);
pub const HOW_TO_SIGN_IN: &str = "Sign in with `claude auth login`. To pay with a key, or with a token from \
    `claude setup-token` (which macOS needs), name ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN in `pass_env` \
    under [agents.claude-code].";

pub fn preflight(
    definition: &AgentConfig,
    model: Option<String>,
    config: &Config,
) -> Result<(Option<String>, Abilities)> {
    let abilities = Abilities { payer: payer(definition, config)?, meters_cost: true, steers_mid_turn: true };
    Ok((model.or_else(|| definition.model.clone()), abilities))
}

/// Asks the program, which also has it renew a login that is about to expire. It blocks.
pub fn payer(definition: &AgentConfig, config: &Config) -> Result<Payer> {
    let mut command = Command::new(external::locate(definition)?);
    let vendors = |name: &OsString| {
        ["ANTHROPIC_", "CLAUDE_CODE_"].iter().any(|start| name.to_string_lossy().starts_with(start))
    };
    command
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| !vendors(name)))
        .envs(environment(definition, config));
    command.args(STATUS).current_dir("/").stdin(Stdio::null());
    let (sender, receiver) = mpsc::channel();
    // One that is slow is left to finish: killing it in mid-renewal could sign the user out.
    thread::spawn(move || sender.send(command.output()));
    let asked = format!("`{} auth status`", definition.command);
    let output = receiver.recv_timeout(STATUS_LIMIT).map_err(|_| eyre!("{asked} does not answer."))?;
    read_status(&output.wrap_err_with(|| format!("Cannot run {asked}."))?.stdout)
}

/// Checks that the program also runs, and is signed in, where it will have to work.
pub async fn probe(definition: &AgentConfig, config: &Config, sandboxed: bool) -> Result<()> {
    let launch = Launch { args: STATUS.map(Into::into).into(), ..confined(definition, config)? };
    let mut grants = external::grants(definition);
    grants.readable.extend(files(definition));
    trial(grants, config, sandboxed, async |sandbox| check_status(launch, sandbox).await).await
}

async fn check_status(launch: Launch, sandbox: &Sandbox) -> Result<()> {
    let (program, _, mut output) = Program::start(sandbox, launch).await?;
    let mut said = Vec::new();
    tokio::time::timeout(STATUS_LIMIT, output.read_to_end(&mut said)).await??;
    ensure!(!said.is_empty(), "It does not run in the sandbox: {}", program.stderr_tail());
    read_status(&said).map(drop).wrap_err("In the sandbox")
}

fn read_status(printed: &[u8]) -> Result<Payer> {
    let status: AuthStatus = serde_json::from_slice(printed)
        .map_err(|_| eyre!("Claude Code did not report its login.\nhint: Update it with `claude update`."))?;
    if !status.logged_in {
        bail!("Claude Code is not signed in.\nhint: {HOW_TO_SIGN_IN}");
    }
    Ok(match status.auth_method.as_deref() {
        _ if status.api_key_source.is_some() => Payer::ApiKey,
        Some("claude.ai" | "oauth_token") if status.api_provider.as_deref() == Some("firstParty") => {
            Payer::Subscription
        }
        _ => Payer::AgentLogin,
    })
}

fn environment(definition: &AgentConfig, config: &Config) -> BTreeMap<OsString, OsString> {
    let mut variables = external::environment(definition, config);
    let key = definition.key_env.as_ref().and_then(env::var_os);
    variables.extend(key.map(|key| ("ANTHROPIC_API_KEY".into(), key)));
    variables.extend(definition.base_url.as_ref().map(|url| ("ANTHROPIC_BASE_URL".into(), url.into())));
    variables
}

/// The program with the user's login, and its sessions in the sandbox's private home folder.
pub fn confined(definition: &AgentConfig, config: &Config) -> Result<Launch> {
    let mut launch = external::launch(definition, config)?;
    launch.env =
        environment(definition, config).into_iter().filter(|(name, _)| name != "CLAUDE_CONFIG_DIR").collect();
    Ok(launch.env("CLAUDE_SECURESTORAGE_CONFIG_DIR", folder(definition)))
}

fn folder(definition: &AgentConfig) -> PathBuf {
    let chosen = definition
        .env
        .get("CLAUDE_CONFIG_DIR")
        .map(OsString::from)
        .or_else(|| env::var_os("CLAUDE_CONFIG_DIR"));
    chosen.map_or_else(|| expand_home("~/.claude"), PathBuf::from)
}

pub fn settings_file(definition: &AgentConfig) -> PathBuf {
    folder(definition).join("settings.json")
}

/// All that the program may read of its folder.
pub fn files(definition: &AgentConfig) -> [PathBuf; 2] {
    [folder(definition).join(".credentials.json"), settings_file(definition)]
}

/// Changes when one of the files is replaced. A sandbox from before that cannot read the new one.
pub fn file_identities(definition: &AgentConfig) -> [Option<u64>; 2] {
    files(definition).map(|file| file.metadata().ok().map(|file| file.ino()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_plan_of_anthropic_is_notional() {
        let payer = |method: &str, provider: &str, key: Option<&str>| {
            let status =
                json!({"loggedIn": true, "authMethod": method, "apiProvider": provider, "apiKeySource": key});
            read_status(status.to_string().as_bytes()).unwrap()
        };
        assert_eq!(payer("claude.ai", "firstParty", None), Payer::Subscription);
        assert_eq!(payer("claude.ai", "firstParty", Some("ANTHROPIC_API_KEY")), Payer::ApiKey);
        assert_eq!(payer("third_party", "bedrock", None), Payer::AgentLogin);
    }
}
