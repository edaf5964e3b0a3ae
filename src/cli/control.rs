//! The commands that act on a run in mid-step.

use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use strum::VariantArray;

use super::{
    free_text,
    target::{InSprint, Target},
    terminal::{exit_summary, say, say_table},
};
use crate::{
    control::{one_of, wait_until_engine_leaves},
    link::{self, Follower},
    run::{Addressee, Budget, Command, GateKind, GatePolicy, Preview, Role},
    settings::Paths,
    store::{self, RunDir},
};

/// Sends a command, and says so if the run will not act on it until it is resumed.
pub async fn tell(run: &RunDir, command: Command, done: &str) -> Result<()> {
    link::send(run, command).await?;
    match store::view(run)?.pause {
        Some(_) => say(format!("{done} The run waits for: sprintdeck resume --run {}", run.id())),
        None => say(done),
    }
    Ok(())
}

/// Returns once the agents are gone and their last request is booked.
pub async fn stop(target: &Target, paths: &Paths) -> Result<()> {
    let run = target.to_steer(paths)?;
    link::send(&run, Command::Stop).await?;
    wait_until_engine_leaves(&run, Duration::from_secs(15)).await;
    say(exit_summary(&store::load(&run)?, run.has_engine()).join("\n"));
    Ok(())
}

#[derive(clap::Args)]
pub struct SteerArgs {
    /// What to tell it. In a negotiation both sides receive it
    #[arg(allow_hyphen_values = true, value_parser = free_text)]
    text: String,
    /// Who receives it [default: the agent at work, or else the generator]
    #[arg(long, value_name = "ROLE", value_parser = one_of::<Role>())]
    to: Option<Role>,
    /// Cut short the reply or command under way
    #[arg(long)]
    interrupt: bool,
    #[command(flatten)]
    sprint: InSprint,
    #[command(flatten)]
    target: Target,
}

pub async fn steer(args: SteerArgs, paths: &Paths) -> Result<()> {
    let run = args.target.to_steer(paths)?;
    let usual = args.sprint.view(&run)?.steering_to;
    let to = args.to.map_or(usual, |role| Addressee { role, both_sides: false, ..usual });
    tell(
        &run,
        Command::Steer { to, text: args.text, interrupt: args.interrupt },
        &format!("Queued for {to}."),
    )
    .await
}

#[derive(clap::Args)]
pub struct BudgetArgs {
    /// The most that the whole run may cost, or none
    #[arg(value_name = "USD")]
    budget: Budget,
    #[command(flatten)]
    target: Target,
}

/// A run whose engine waits for money continues at once. One with no engine is left for `resume`,
/// whose caller chooses how it runs.
pub async fn budget(args: &BudgetArgs, paths: &Paths) -> Result<()> {
    let run = args.target.to_steer(paths)?;
    let done = args
        .budget
        .cap
        .map_or("The run has no budget now.".to_owned(), |cap| format!("The budget is {cap}."));
    tell(
        &run,
        Command::SetLimits { budget: Some(args.budget), rounds: None, resume: run.has_engine() },
        &done,
    )
    .await
}

#[derive(clap::Args)]
pub struct GatesArgs {
    /// all, failures, none, or a time such as 10m after which the gate approves itself
    policy: Option<GatePolicy>,
    /// Change only this gate
    #[arg(long, value_name = "GATE", requires = "policy", value_parser = one_of::<GateKind>())]
    only: Option<GateKind>,
    #[command(flatten)]
    target: Target,
}

pub async fn gates(args: &GatesArgs, paths: &Paths) -> Result<()> {
    let run =
        if args.policy.is_some() { args.target.to_steer(paths)? } else { args.target.to_read(paths)? };
    let mut gates = store::load(&run)?.setup.gates;
    if let Some(policy) = args.policy {
        for kind in GateKind::VARIANTS.iter().filter(|kind| args.only.is_none_or(|only| only == **kind)) {
            *gates.get_mut(*kind) = policy;
        }
        link::send(&run, Command::SetGates { gates }).await?;
    }
    say_table(
        &GateKind::VARIANTS
            .iter()
            .map(|kind| vec![kind.to_string(), gates.get(*kind).to_string()])
            .collect::<Vec<_>>(),
    );
    Ok(())
}

#[derive(clap::Args)]
pub struct TryArgs {
    /// End the app. It also ends when the gate closes
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn try_app(args: &TryArgs, paths: &Paths) -> Result<()> {
    let run = args.target.to_steer(paths)?;
    link::send(&run, Command::Preview { on: !args.stop }).await?;
    if args.stop {
        return Ok(());
    }
    let mut follower = Follower::open(run)?;
    let gate = follower.state.oldest_gate().map(|gate| gate.id);
    while follower.engine_alive && gate.is_some() && follower.state.oldest_gate().map(|gate| gate.id) == gate
    {
        match &follower.live.preview {
            Some(Preview::Ready { folder, url }) => {
                url.iter().for_each(|url| say(format!("The app is at {url} until the gate closes.")));
                say(format!("A checkout to try is in {}", folder.display()));
                return Ok(());
            }
            Some(Preview::Failed { log }) => bail!("the app did not start. {log}"),
            Some(Preview::Starting) | None => follower.changed(|_, _| {}).await?,
        }
    }
    bail!("the app was ended before it had started. {}", follower.state.situation())
}
