//! `fork`.

use std::{fs, path::PathBuf, process::ExitCode};

use color_eyre::eyre::{Result, WrapErr};

use super::{bad_input, engine::Presence, target::Target, timeline::handoff};
use crate::{
    host,
    run::{Budget, Command, GatePolicies, GatePolicy, Project, Setup, State, decide},
    settings::Paths,
    store::{self, RunDir},
    workspace::Origin,
};

#[derive(clap::Args)]
pub struct Args {
    /// The handoff to start from: a commit or a step's number, from `timeline`
    #[arg(long, value_name = "COMMIT")]
    at: String,
    /// A new or empty folder for the result [default: a branch of its own in the same project]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// The fork's own budget [default: as large as the run's]
    #[arg(long, value_name = "USD")]
    budget: Option<Budget>,
    /// When to wait for you [default: as the run does; none with --headless]
    #[arg(long, value_name = "POLICY")]
    gates: Option<GatePolicy>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    presence: Presence,
}

pub async fn run(args: Args, paths: &Paths) -> Result<ExitCode> {
    let source = args.target.to_read(paths)?;
    let state = store::load(&source)?;
    let at = handoff(&state, &args.at)?.id;
    decide(&state, &Command::Rewind { to: at }).map_err(bad_input)?;
    let gates = args.gates.or(args.presence.headless.then_some(GatePolicy::Never));
    let mut setup = Setup {
        project: project(&args, &state).await.map_err(bad_input)?,
        budget: args.budget.unwrap_or(state.setup.budget),
        gates: gates.map_or(state.setup.gates, GatePolicies::all),
        forked_from: Some(source.id().to_owned()),
        left_changes: false,
        ..state.setup.clone()
    };
    let run = RunDir::create(&paths.data)?;
    let forked = async {
        setup.id = run.id().to_owned();
        if setup.criteria_file == source.criteria() {
            setup.criteria_file = run.criteria();
            fs::copy(source.criteria(), run.criteria()).wrap_err("cannot copy the run's criteria")?;
        }
        host::fork(&run, setup, &source, &state, at).await
    };
    let lock = forked.await.inspect_err(|_| drop(fs::remove_dir_all(run.path())))?;
    args.presence.launch(paths, run, lock).await
}

async fn project(args: &Args, source: &State) -> Result<Project> {
    let old = source.setup.project.clone();
    let Some(dir) = &args.dir else {
        return Ok(Project { fresh: old.fresh && source.delivery.is_none(), ..old });
    };
    let new = Origin::inspect(dir).await?.project;
    color_eyre::eyre::ensure!(new.fresh, "{} is not a new or empty folder", dir.display());
    Ok(Project { subfolder: old.subfolder, ..new })
}
