//! `shell`.

use std::ffi::OsString;

use color_eyre::eyre::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

use super::{
    answer::AtGate,
    terminal::{say, warn},
};
use crate::{control::GateShell, link::Follower, settings::Paths};

const EXAMPLES: &str = "\
Examples:
  sprintdeck shell
  sprintdeck shell -- npx prettier --write src";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Drop the changes that an earlier shell left at this gate
    #[arg(long, conflicts_with = "command")]
    discard: bool,
    #[command(flatten)]
    at: AtGate,
    /// What to run there in place of $SHELL, with your own rights
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let (Follower { run, state, .. }, gate) = args.at.find(paths)?;
    let shell = GateShell::open(paths, &run, &state, gate).await?;
    if args.discard {
        return shell.discard().await.map(say);
    }
    if args.command.is_empty() {
        warn(shell.greeting());
    }
    // Ctrl-C there is meant for what runs there.
    let _ignored = signal(SignalKind::interrupt())?;
    match shell.command(&args.command).status().await {
        // A shell's status is only that of the last thing typed in it.
        Ok(exit) if exit.success() || (args.command.is_empty() && exit.code().is_some()) => {
            shell.hand_in().await.map(say)
        }
        Ok(exit) => bail!("the command ended with {exit}. {}", shell.keep().await?),
        Err(error) => bail!("the command cannot be started: {error}. {}", shell.keep().await?),
    }
}
