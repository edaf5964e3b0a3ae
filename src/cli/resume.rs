//! `resume`.

use std::{path::PathBuf, process::ExitCode, time::Duration};

use color_eyre::eyre::Result;

use super::{
    bad_input,
    control::engine_left,
    engine::{self, Presence},
    progress,
    target::Target,
    terminal,
};
use crate::{
    agent::preflight,
    host::EngineMode,
    link::{self, Follower},
    run::{Budget, Command, GatePolicies, GatePolicy, Project, Role, State, decide},
    settings::{Config, Paths},
    workspace::Origin,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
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
    presence: Presence,
}

pub async fn run(args: Args, paths: &Paths) -> Result<ExitCode> {
    let run = args.target.to_change(paths)?;
    link::settle(&run).await;
    let mut follower = Follower::open(run.clone())?;
    if !EngineMode::Headless.stays_for(&follower.state) {
        // An engine on its way out would take the command with its old environment.
        engine_left(&run, Duration::from_millis(500)).await;
        follower = Follower::open(run.clone())?;
    }
    let state = &follower.state;
    if state.is_active() && follower.engine_alive {
        return Err(bad_input(format!(
            "run {0} is already going; watch it with: sprintdeck attach --run {0}",
            run.id()
        )));
    }
    if !state.is_active() {
        decide(state, &Command::Resume).map_err(bad_input)?;
    }
    if !follower.engine_alive {
        require_agents(state, paths).map_err(bad_input)?;
    }
    let commands = args.commands(state).await?;
    if args.presence.headless
        && let Some(lock) = run.lock()?
    {
        follower.engine_alive = true;
        terminal::say(format!("Run {}\n{}", run.id(), state_of_play(&follower.state)));
        return engine::headless(paths, follower, lock, Some(&commands)).await;
    }
    for command in commands {
        link::send(&run, command).await?;
    }
    if args.presence.headless {
        return progress::follow(Follower::open(run)?, |state| EngineMode::Headless.stays_for(state)).await;
    }
    args.presence.watch(paths, run).await
}

fn state_of_play(state: &State) -> String {
    match state.gate {
        Some(gate) => format!("It stands at its {} gate.", gate.kind),
        None => format!("It stands at: {}.", state.summary().progress()),
    }
}

/// A missing key is better heard of here than in a run that pauses again at once.
fn require_agents(state: &State, paths: &Paths) -> Result<()> {
    let config = Config::load(paths, state.setup.config_file.as_deref())?;
    let mut role_configs: Vec<_> = Role::ALL.iter().map(|role| &state.setup.cast[*role]).collect();
    role_configs.dedup();
    role_configs.into_iter().try_for_each(|role_config| {
        let (_, now) = preflight(&config.agent(&role_config.agent)?, role_config.model.clone(), &config)?;
        let (was, now) = (role_config.abilities.payer, now.payer);
        color_eyre::eyre::ensure!(
            was == now,
            "{} was paid by {was} in this run, and would now be by {now}",
            role_config.agent
        );
        Ok(())
    })
}

impl Args {
    async fn commands(&self, state: &State) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        if let Some(dir) = &self.dir {
            let root = Origin::inspect(dir).await.map_err(bad_input)?.project.root;
            commands.push(Command::MoveProject { project: Project { root, ..state.setup.project.clone() } });
        }
        commands.extend(self.budget.map(|budget| Command::SetBudget { budget }));
        commands.extend(self.max_rounds.map(|rounds| Command::SetMaxRounds { rounds }));
        commands.extend(self.gates.map(|policy| Command::SetGates { gates: GatePolicies::all(policy) }));
        commands.push(Command::Resume);
        Ok(commands)
    }
}
