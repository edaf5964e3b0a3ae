//! `sync` and `deliver`.

use std::{path::PathBuf, process::ExitCode};

use color_eyre::eyre::Result;

use super::{resume, target::Target, terminal::say};
use crate::{
    control,
    run::{Command, words::short},
    settings::Paths,
    workspace::Since,
};

#[derive(clap::Args)]
pub struct DeliverArgs {
    /// Where the project is now [default: where it was]
    #[arg(long)]
    dir: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

pub async fn sync(args: resume::Args, paths: &Paths) -> Result<ExitCode> {
    let run = args.target.to_change(paths)?;
    let (follower, commands) = args.choices.commands(paths, &run, Command::Sync).await?;
    let state = &follower.state;
    if let Some(delivery) = state.request().delivery.as_ref().filter(|_| !args.choices.moves_project()) {
        let since = Since::new(&state.setup, delivery);
        let is_as_delivered = since.branch_tip().await?.as_ref() == Some(&delivery.commit);
        if is_as_delivered && since.uncovered().await?.is_none() {
            say("There is nothing to take in: the result covers your branch as it is.");
            return Ok(ExitCode::SUCCESS);
        }
    }
    args.launch_args.continue_run(paths, follower, commands).await
}

pub async fn deliver(args: &DeliverArgs, paths: &Paths) -> Result<()> {
    let delivery = control::deliver_again(&args.target.to_change(paths)?, args.dir.as_deref()).await?;
    say(format!("Delivered {} to {}.", short(&delivery.commit), delivery.branch));
    delivery.note.into_iter().for_each(say);
    Ok(())
}
