//! `continue`.

use std::{path::PathBuf, process::ExitCode};

use color_eyre::eyre::Result;

use super::{free_text, resume, start::read_prompt, terminal::tell};
use crate::{
    link::{self, Follower},
    run::Command,
    settings::Paths,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck continue \"Make the grid darker, and add export to PNG\"
  sprintdeck continue --prompt-file next.md --budget 150 --headless";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    /// What to change or add. It is queued if the run has not ended
    #[arg(required_unless_present_any = ["prompt_file", "cancel"], allow_hyphen_values = true, value_parser = free_text)]
    prompt: Option<String>,
    /// Read the request from a file, or with - from standard input
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// Drop the requests that are queued
    #[arg(long, conflicts_with_all = ["prompt", "prompt_file"])]
    cancel: bool,
    #[command(flatten)]
    resume: resume::Args,
}

pub async fn run(args: Args, paths: &Paths) -> Result<ExitCode> {
    let resume::Args { target, launch_args, choices } = args.resume;
    let run = target.to_change(paths)?;
    if args.cancel {
        tell(&mut Follower::open(run)?, Command::CancelQueued, "The queue is empty.").await?;
        return Ok(ExitCode::SUCCESS);
    }
    let request = Command::Continue { prompt: read_prompt(args.prompt, args.prompt_file.as_deref())? };
    let (mut follower, mut commands) = choices.commands(paths, &run, request).await?;
    let is_followed = launch_args.headless && follower.engine_alive;
    if follower.state.has_ended() || is_followed {
        return launch_args.continue_run(paths, follower, commands).await;
    }
    let request = commands.pop();
    for command in commands {
        link::send(&run, command).await?;
    }
    if let Some(request) = request {
        tell(&mut follower, request, "Queued. It starts when the work under way has passed.").await?;
    }
    Ok(ExitCode::SUCCESS)
}
