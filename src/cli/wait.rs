//! `wait`.

use std::{process::ExitCode, time::Duration};

use color_eyre::eyre::Result;

use super::{
    progress::exit_code,
    target::Target,
    terminal::{exit_summary, say, say_json},
};
use crate::{link::Follower, run::Phase, settings::Paths};

const EXIT_CODES: &str =
    "Exit codes: 0 passed or finished, 3 ended without passing, 4 it needs someone, 5 the time was up.";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// Give up after this many seconds
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Print what `status --json` does
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<ExitCode> {
    let mut follower = Follower::open(args.target.to_steer(paths)?)?;
    let waiting = async {
        while !(follower.state.has_ended() || follower.state.needs_operator(follower.engine_alive)) {
            follower.changed(|_, _| {}).await?;
        }
        Ok::<_, color_eyre::Report>(())
    };
    let limit = args.timeout.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
    let is_in_time = tokio::time::timeout(limit, waiting).await.ok().transpose()?.is_some();
    let view = follower.state.view(follower.engine_alive);
    match view.state {
        _ if args.json => say_json(&view)?,
        Phase::Running | Phase::Waiting => {
            say(format!("Run {} is {}. {}", view.id, view.state, view.full_situation()))
        }
        _ => say(exit_summary(&follower.state, follower.engine_alive).join("\n")),
    }
    Ok(if is_in_time { exit_code(view.state) } else { ExitCode::from(5) })
}
