//! `doctor`: checks all that a run needs without spending anything, and says how to fix what fails.

use std::{path::PathBuf, process::ExitCode};

use color_eyre::eyre::{Result, ensure, eyre};
use tokio::process::Command;

use strum::VariantArray;

use super::terminal::say;
use crate::{
    agent,
    control::PREFERRED,
    run::{
        Role,
        words::{count, error_text},
    },
    sandbox::{self, Grants, Launch, Sandbox},
    settings::{Config, Paths},
    tools::{mcp, program::trial},
};

#[derive(clap::Args)]
pub struct Args {
    /// A config file that overrides your own
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Default)]
struct Findings {
    failures: usize,
}

impl Findings {
    fn need(&mut self, subject: &str, outcome: Result<String>) {
        self.failures += usize::from(outcome.is_err());
        print(subject, outcome, "FAIL");
    }
}

fn print(subject: &str, outcome: Result<String>, if_bad: &str) {
    let (mark, detail) = outcome.map_or_else(|error| (if_bad, error_text(&error)), |detail| ("ok", detail));
    say(format!("{mark:<4}  {subject:<11} {}", detail.replace('\n', &format!("\n{:18}", ""))));
}

pub async fn run(args: &Args, paths: &Paths) -> ExitCode {
    let mut findings = Findings::default();
    let loaded = Config::load(paths, args.config.as_deref());
    let config = loaded.as_ref().cloned().unwrap_or_default();
    let file = args.config.clone().unwrap_or_else(|| paths.config_file());
    let absent = if file.exists() { "" } else { " (not there, so the defaults apply)" };
    findings.need("config", loaded.map(|_| format!("{}{absent}", file.display())));
    findings.need("git", git().await);
    findings.need("sandbox", confinement().await);

    let sandboxed = sandbox::support().require().is_ok();
    check_agents(&config, sandboxed, &mut findings).await;
    for role in Role::VARIANTS {
        if let Some(outcome) = servers(&config, *role, sandboxed).await.transpose() {
            findings.need("mcp", outcome.map(|detail| format!("{detail} for the {role}")));
        }
    }
    let browser = mcp::check_browser(&config, sandboxed).await;
    findings.need("browser", browser.map(|path| format!("{} loaded a page", path.display())));
    ExitCode::from(u8::from(findings.failures > 0))
}

async fn git() -> Result<String> {
    let advice = "git is not installed.\nhint: Install it (on Debian: `sudo apt install git`).";
    let output = Command::new("git").arg("--version").output().await.map_err(|_| eyre!(advice))?;
    ensure!(output.status.success(), advice);
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

async fn confinement() -> Result<String> {
    let support = sandbox::support();
    support.require()?;
    trial(Grants::default(), &Config::default(), true, async |sandbox| {
        let ended = sandbox.spawn(Launch::new("bash", ["-c", "true"])).await;
        let ended = ended
            .map_err(|error| eyre!("bash does not start in the sandbox ({error}).\nhint: Install it."))?
            .wait()
            .await;
        ensure!(ended.success(), "bash fails in the sandbox with {ended}.");
        Ok(())
    })
    .await?;
    let list = |heading: &str, items: &[&str]| {
        items.iter().map(|item| format!("\n{heading} {item}")).collect::<String>()
    };
    let lists = list("keeps agents from", &support.enforced)
        + &list("on this system, cannot keep them from", &support.gaps);
    Ok(support.mechanism.unwrap_or_default() + &lists)
}

/// Those that the config names must work. Without any, one of the usual ones must.
async fn check_agents(config: &Config, sandboxed: bool, findings: &mut Findings) {
    let configured = config.configured_agents();
    for name in &configured {
        findings.need(name, probe(name, config, sandboxed).await);
    }
    if configured.is_empty() {
        let mut any_works = false;
        for name in PREFERRED {
            let outcome = probe(name, config, sandboxed).await;
            any_works |= outcome.is_ok();
            print(name, outcome, "--");
        }
        if !any_works {
            findings.need(
                "agents",
                Err(eyre!("None is ready.\nhint: Set up one of the above; `sprintdeck demo` needs none.")),
            );
        }
    }
}

async fn probe(name: &str, config: &Config, sandboxed: bool) -> Result<String> {
    let definition = config.agent(name)?;
    let roles = Role::VARIANTS.iter().map(|role| config.role(*role));
    let model = roles.filter(|role| role.agent.as_deref() == Some(name)).find_map(|role| role.model);
    let (model, abilities) = agent::preflight(&definition, model, config)?;
    agent::probe(&definition, config, sandboxed).await?;
    let facts = [
        model,
        Some(format!("paid by: {}", abilities.payer)),
        (!abilities.meters_cost).then(|| "no live cost, so a time limit holds each step".to_owned()),
        (!abilities.steers_mid_turn).then(|| "may receive steering only between turns".to_owned()),
    ];
    Ok(facts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

async fn servers(config: &Config, role: Role, sandboxed: bool) -> Result<Option<String>> {
    let servers = config.mcp_servers(role)?;
    if servers.is_empty() {
        return Ok(None);
    }
    let start =
        async |sandbox: &Sandbox| Ok(mcp::Servers::start(&servers, &[], sandbox).await?.specs().len());
    let tools = trial(mcp::grants(&servers), config, sandboxed, start).await?;
    Ok(Some(count(tools, "tool")))
}
