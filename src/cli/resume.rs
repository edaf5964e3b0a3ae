//! `resume`.

use std::process::ExitCode;

use color_eyre::eyre::Result;

use super::{engine::LaunchArgs, target::Target};
use crate::{control::ResumeChoices, run::Command, settings::Paths};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub launch_args: LaunchArgs,
    #[command(flatten)]
    pub choices: ResumeChoices,
}

pub async fn run(args: Args, paths: &Paths) -> Result<ExitCode> {
    let run = args.target.to_change(paths)?;
    let (follower, commands) = args.choices.commands(paths, &run, Command::Resume).await?;
    args.launch_args.continue_run(paths, follower, commands).await
}
