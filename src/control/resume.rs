//! Resuming a run.

use std::{path::PathBuf, time::Duration};

use color_eyre::eyre::Result;
use tokio::time::Instant;

use super::{accept::AcceptChoices, bad_input};
use crate::{
    host::EngineMode,
    link::{self, Follower},
    run::{Budget, Command, GatePolicies, GatePolicy, OperatorAction, Project, decide},
    store::RunDir,
    workspace::Origin,
};

#[derive(clap::Args, Default)]
pub struct ResumeChoices {
    /// A new budget for the whole run, or none
    #[arg(long, value_name = "USD")]
    budget: Option<Budget>,
    /// A new limit of builds per sprint
    #[arg(long, value_name = "N")]
    max_rounds: Option<u32>,
    /// A new policy for every gate: all, failures, none, or a time such as 10m
    #[arg(long, value_name = "POLICY")]
    gates: Option<GatePolicy>,
    /// Where the project is now, if it has moved
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    accept: AcceptChoices,
}

impl ResumeChoices {
    pub fn accepting_all_failures() -> Self {
        Self { accept: AcceptChoices::all(), ..Self::default() }
    }
}

/// Resumes it in the background.
pub async fn resume(run: &RunDir, choices: &ResumeChoices) -> Result<()> {
    for command in resume_commands(run, choices).await?.1 {
        link::send(run, command).await?;
    }
    Ok(())
}

/// The run as it stands, and the commands that resume it.
pub async fn resume_commands(run: &RunDir, choices: &ResumeChoices) -> Result<(Follower, Vec<Command>)> {
    link::settle(run).await;
    let mut follower = Follower::open(run.clone())?;
    if !EngineMode::Headless.stays_for(&follower.state) {
        // An engine on its way out would take the command with its old environment.
        wait_until_engine_leaves(run, Duration::from_millis(500)).await;
        follower = Follower::open(run.clone())?;
    }
    let (state, ResumeChoices { budget, max_rounds, gates, dir, accept }) = (&follower.state, choices);
    state.actions(None, follower.engine_alive).check(OperatorAction::Resume).map_err(bad_input)?;
    let mut commands = Vec::from_iter(accept.command());
    commands.iter().try_for_each(|command| decide(state, command).map(drop)).map_err(bad_input)?;
    if let Some(dir) = dir {
        let root = Origin::inspect(dir).await.map_err(bad_input)?.project.root;
        commands.push(Command::MoveProject { project: Project { root, ..state.setup.project.clone() } });
    }
    commands.push(Command::SetLimits { budget: *budget, rounds: *max_rounds, resume: false });
    commands.extend(gates.map(|policy| Command::SetGates { gates: GatePolicies::all(policy) }));
    commands.push(Command::Resume);
    Ok((follower, commands))
}

/// Waits for at most `patience`.
pub async fn wait_until_engine_leaves(run: &RunDir, patience: Duration) {
    let deadline = Instant::now() + patience;
    while run.has_engine() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
