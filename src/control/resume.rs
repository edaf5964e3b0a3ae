//! Resuming a run.

use std::{path::PathBuf, time::Duration};

use color_eyre::eyre::Result;
use tokio::time::Instant;

use super::{RoleChoices, accept::AcceptChoices, bad_input};
use crate::{
    host::EngineMode,
    link::{self, Follower},
    run::{Budget, Command, GatePolicies, GatePolicy, OperatorAction, Setup, decide},
    settings::Paths,
    store::RunDir,
};

#[derive(clap::Args, Default)]
pub struct ResumeChoices {
    /// A new budget for the whole run, or none
    #[arg(long, value_name = "USD")]
    pub budget: Option<Budget>,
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
    #[command(flatten)]
    cast: RoleChoices,
}

impl ResumeChoices {
    pub fn accepting_all_failures() -> Self {
        Self { accept: AcceptChoices::all(), ..Self::default() }
    }

    pub fn moves_project(&self) -> bool {
        self.dir.is_some()
    }

    /// The run as it stands, and the commands that apply these choices and then send `last`.
    pub async fn commands(
        &self,
        paths: &Paths,
        run: &RunDir,
        last: Command,
    ) -> Result<(Follower, Vec<Command>)> {
        link::settle(run).await;
        let mut follower = Follower::open(run.clone())?;
        if !EngineMode::Headless.stays_for(&follower.state) {
            // An engine on its way out would take the command with its old environment.
            wait_until_engine_leaves(run, Duration::from_millis(500)).await;
            follower = Follower::open(run.clone())?;
        }
        let (state, Self { budget, max_rounds, gates, dir, accept, cast }) = (&follower.state, self);
        match last {
            Command::Resume => state
                .actions(None, follower.engine_alive)
                .check(OperatorAction::Resume)
                .map(drop)
                .map_err(bad_input)?,
            _ => decide(state, &last).map(drop).map_err(bad_input)?,
        }
        let mut commands = Vec::from_iter(accept.command());
        commands.iter().try_for_each(|command| decide(state, command).map(drop)).map_err(bad_input)?;
        if let Some(dir) = dir {
            commands.push(super::result::move_project(state, dir).await?);
        }
        let setup = Setup { budget: budget.unwrap_or(state.setup.budget), ..state.setup.clone() };
        commands.extend(cast.commands(&setup, paths).map_err(bad_input)?);
        commands.push(Command::SetLimits { budget: *budget, rounds: *max_rounds, resume: false });
        commands.extend(gates.map(|policy| Command::SetGates { gates: GatePolicies::all(policy) }));
        commands.push(last);
        Ok((follower, commands))
    }
}

/// Resumes it in the background.
pub async fn resume(paths: &Paths, run: &RunDir, choices: &ResumeChoices) -> Result<()> {
    for command in choices.commands(paths, run, Command::Resume).await?.1 {
        link::send(run, command).await?;
    }
    Ok(())
}

/// Waits for at most `patience`.
pub async fn wait_until_engine_leaves(run: &RunDir, patience: Duration) {
    let deadline = Instant::now() + patience;
    while run.has_engine() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
