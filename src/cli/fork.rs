//! `fork`.

use std::process::ExitCode;

use color_eyre::eyre::Result;

use super::{engine::LaunchArgs, target::Target, timeline::handoff};
use crate::{
    control::{self, ForkChoices},
    run::GatePolicy,
    settings::Paths,
    store,
};

#[derive(clap::Args)]
pub struct Args {
    /// The handoff to start from: a step's number or a commit, from `timeline`
    #[arg(long, value_name = "STEP|COMMIT")]
    at: String,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    launch_args: LaunchArgs,
    #[command(flatten)]
    choices: ForkChoices,
}

pub async fn run(mut args: Args, paths: &Paths) -> Result<ExitCode> {
    let source = args.target.to_read(paths)?;
    let state = store::load(&source)?;
    let at = handoff(&state, &args.at)?.id;
    args.choices.gates = args.choices.gates.or(args.launch_args.headless.then_some(GatePolicy::Never));
    args.launch_args.launch(paths, control::fork(paths, &source, state, at, args.choices).await?).await
}
