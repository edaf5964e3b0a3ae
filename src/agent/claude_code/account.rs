//! Who pays for Claude Code, and whether it is recent enough.

use std::{
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, bail, ensure, eyre};
use tokio::io::AsyncReadExt;

use super::{login, wire::AuthStatus};
use crate::{
    agent::external::{self, TokenId},
    run::{Abilities, Payer},
    sandbox::Sandbox,
    settings::{AgentConfig, Config},
    tools::program::{Program, trial},
};

/// 2.1.277 can spend a refresh token without saving the next, and this is the oldest that was seen to work.
const OLDEST: &str = "2.1.358";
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
    let said = ask(definition, config, &["--version"])?;
    external::require_version(definition, &String::from_utf8_lossy(&said), OLDEST)?;
    let abilities =
        Abilities { payer: payer(definition, config, None)?, meters_cost: true, steers_mid_turn: true };
    Ok((model.or_else(|| definition.model.clone()), abilities))
}

/// Asks the program, after it has renewed a login that is about to expire or was `refused`. It blocks.
pub fn payer(definition: &AgentConfig, config: &Config, refused: Option<TokenId>) -> Result<Payer> {
    login::renew_if_due(definition, config, refused)?;
    read_status(&ask(definition, config, &STATUS)?)
}

/// What the program prints, outside the sandbox.
fn ask(definition: &AgentConfig, config: &Config, args: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new(external::locate(definition)?);
    command.env_clear().envs(login::variables_outside(definition, config));
    command.args(args).current_dir("/").stdin(Stdio::null());
    let (sender, receiver) = mpsc::channel();
    // One that is slow is left to finish: killing it in mid-renewal could sign the user out.
    thread::spawn(move || sender.send(command.output()));
    let asked = format!("`{} {}`", definition.command, args.join(" "));
    let output = receiver.recv_timeout(STATUS_LIMIT).map_err(|_| eyre!("{asked} does not answer."))?;
    Ok(output.wrap_err_with(|| format!("Cannot run {asked}."))?.stdout)
}

/// Checks that the program also runs, and is signed in, where it will have to work.
pub async fn probe(definition: &AgentConfig, config: &Config, sandboxed: bool) -> Result<()> {
    let check = async |sandbox: &Sandbox| check_status(definition, config, sandbox).await;
    trial(external::grants(definition), config, sandboxed, check).await
}

async fn check_status(definition: &AgentConfig, config: &Config, sandbox: &Sandbox) -> Result<()> {
    let (mut launch, _) = login::launch(definition, config, sandbox).await?;
    launch.args.extend(STATUS.map(Into::into));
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
