//! `resume`.

use std::process::ExitCode;

use color_eyre::eyre::Result;

use super::{
    engine::{self, LaunchArgs},
    progress,
    target::Target,
    terminal,
};
use crate::{
    control::{self, ResumeChoices},
    host::EngineMode,
    link::{self, Follower},
    settings::Paths,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    choices: ResumeChoices,
    #[command(flatten)]
    launch_args: LaunchArgs,
}

pub async fn run(args: Args, paths: &Paths) -> Result<ExitCode> {
    let run = args.target.to_change(paths)?;
    if !args.launch_args.headless {
        control::resume(&run, &args.choices).await?;
        return args.launch_args.watch(paths, run).await;
    }
    let (mut follower, commands) = control::resume_commands(&run, &args.choices).await?;
    if let Some(lock) = run.lock()? {
        follower.engine_alive = true;
        let view = follower.state.view(true);
        let place = view
            .gate
            .map_or_else(|| format!(": {}", view.progress_line()), |gate| format!(" its {} gate", gate.kind));
        terminal::say(format!("Run {}\nIt stands at{place}.", run.id()));
        return engine::headless(paths, follower, lock, Some(&commands)).await;
    }
    for command in commands {
        link::send(&run, command).await?;
    }
    progress::follow(Follower::open(run)?, |state| EngineMode::Headless.stays_for(state)).await
}
