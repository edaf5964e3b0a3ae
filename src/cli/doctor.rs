//! `doctor`: checks all that a run needs without spending anything, and says how to fix what fails.

use std::{
    collections::BTreeSet,
    env::consts::{ARCH, OS},
    path::PathBuf,
    process::ExitCode,
};

use color_eyre::eyre::{Result, ensure, eyre};
use tokio::process::Command;

use strum::VariantArray;

use super::{doctor_live, doctor_report::Findings};
use crate::{
    agent,
    control::{PREFERRED, RoleChoices, require_price},
    run::{Payer, Role, RoleConfig, words::count},
    sandbox::{self, Grants, Launch, Sandbox},
    settings::{Config, Paths, fallback_choice},
    tools::{mcp, program::trial},
};

#[derive(clap::Args)]
pub struct Args {
    /// A config file that overrides your own
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    live: doctor_live::Args,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<ExitCode> {
    args.live.require_way_to_consent()?;
    let loaded = Config::load(paths, args.config.as_deref());
    let config = loaded.as_ref().cloned().unwrap_or_default();
    let mut findings = Findings::new(&config);
    findings.mention("version", Ok(format!("sprintdeck {} on {OS} {ARCH}", env!("CARGO_PKG_VERSION"))));
    let file = args.config.clone().unwrap_or_else(|| paths.config_file());
    let absent = if file.exists() { "" } else { " (not there, so the defaults apply)" };
    findings.need("config", loaded.map(|_| format!("{}{absent}", file.display())));
    findings.need("git", git().await);
    findings.need("sandbox", confinement().await);

    let sandboxed = sandbox::support().require().is_ok();
    check_agents(&config, paths, sandboxed, &mut findings).await;
    for role in Role::VARIANTS {
        if let Some(outcome) = servers(&config, *role, sandboxed).await.transpose() {
            findings.need("mcp", outcome.map(|detail| format!("{detail} for the {role}")));
        }
    }
    let browser = mcp::check_browser(&config, sandboxed).await;
    findings.need("browser", browser.map(|path| format!("{} loaded a page", path.display())));
    if args.live.live
        && let Err(error) = doctor_live::check(&args.live, paths, args.config.as_deref(), &mut findings).await
    {
        findings.need("step", Err(error));
    }
    Ok(findings.exit_code())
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

/// Those that a run would use must work, and so must those that the config defines.
async fn check_agents(config: &Config, paths: &Paths, sandboxed: bool, findings: &mut Findings) {
    let needed = needed_agents(config);
    for (name, model) in &needed {
        findings.need(name, probe(name, model.clone(), config, paths, sandboxed).await);
    }
    if config.configured_agents().is_empty() {
        for name in PREFERRED.into_iter().filter(|name| needed.iter().all(|(other, _)| other != name)) {
            findings.mention(name, probe(name, None, config, paths, sandboxed).await);
        }
        if usual_agent(config, Role::Generator).is_none() {
            findings.need(
                "agents",
                Err(eyre!("None is ready.\nhint: Set up one of the above; `sprintdeck demo` needs none.")),
            );
        }
    }
}

/// Each with the model that it is asked for.
fn needed_agents(config: &Config) -> BTreeSet<(String, Option<String>)> {
    let mut needed = BTreeSet::new();
    for role in Role::VARIANTS {
        let settings = config.role(*role);
        let agent = settings.agent.or_else(|| usual_agent(config, *role));
        let fallback = settings.fallback.as_deref().and_then(fallback_choice);
        for (name, model) in agent.map(|name| (name, settings.model)).into_iter().chain(fallback) {
            let model = model.or_else(|| config.agent(&name).ok()?.model);
            needed.insert((name, model));
        }
    }
    for name in config.configured_agents() {
        if needed.iter().all(|(other, _)| *other != name) {
            needed.insert((name, None));
        }
    }
    needed
}

/// The one that a run takes for the role, if any is set up.
fn usual_agent(config: &Config, role: Role) -> Option<String> {
    RoleChoices::without_fallback().role_config(config, role).ok().map(|chosen| chosen.agent)
}

async fn probe(
    name: &str,
    model: Option<String>,
    config: &Config,
    paths: &Paths,
    sandboxed: bool,
) -> Result<String> {
    let definition = config.agent(name)?;
    let (model, abilities) = agent::preflight(&definition, model, config)?;
    agent::probe(&definition, model.as_deref(), config, sandboxed).await?;
    let role_config = RoleConfig::new(name, model.clone(), abilities);
    require_price(&role_config, config.budget.unwrap_or_default(), config, paths)?;
    let facts = [
        model,
        Some(format!("paid by: {}", abilities.payer)),
        (abilities.payer == Payer::ApiKey).then(|| "only --live proves that it has credit".to_owned()),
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
