//! Starting a new run from a handoff of another.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use color_eyre::eyre::{OptionExt, Result, WrapErr, ensure};

use super::{NewRun, RoleChoices, bad_input};
use crate::{
    run::{Budget, Event, GatePolicies, GatePolicy, Inputs, Project, Setup, State, StepId, forked_history},
    sandbox::Policy,
    settings::Paths,
    store::{JournalReader, RunDir},
    workspace::{Origin, Workspace},
};

#[derive(clap::Args, Default)]
pub struct ForkChoices {
    /// A new or empty folder for the result [default: a branch of its own in the same project]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// The fork's own budget [default: as large as the run's]
    #[arg(long, value_name = "USD")]
    pub budget: Option<Budget>,
    /// When to wait for you [default: as the run does; none with --headless]
    #[arg(long, value_name = "POLICY")]
    pub gates: Option<GatePolicy>,
    #[command(flatten)]
    cast: RoleChoices,
}

/// A run that has the steps of `source` up to `at` and stands at that step's gate. The bill stays with `source`.
pub async fn fork(
    paths: &Paths,
    source: &RunDir,
    state: State,
    at: StepId,
    choices: ForkChoices,
) -> Result<NewRun> {
    state.handoff_with_gate(at).map_err(bad_input)?;
    let mut setup = Setup {
        project: project(choices.dir.as_deref(), &state).await.map_err(bad_input)?,
        budget: choices.budget.unwrap_or(state.setup.budget),
        gates: choices.gates.map_or(state.setup.gates, GatePolicies::all),
        forked_from: Some(source.id().to_owned()),
        inputs: Arc::new(Inputs { notices: Vec::new(), ..Inputs::clone(&state.setup.inputs) }),
        unmerged: Vec::new(),
        ..state.setup
    };
    for (role, agent) in choices.cast.changes(&setup, paths).map_err(bad_input)? {
        setup.cast[role] = agent;
    }
    NewRun::create(paths, None, async |run| {
        setup.id = run.id().to_owned();
        if setup.criteria_file == source.criteria() {
            fs::copy(source.criteria(), run.criteria()).wrap_err("cannot copy the run's criteria")?;
            setup.criteria_file = source.relative(setup.criteria_file);
        }
        let policy = Policy::new(run.path(), run.path());
        Workspace::new(run.path(), setup.project.clone(), run.id(), policy).adopt(source.path()).await?;
        let mut journal = JournalReader::open(&source.journal())?;
        let mut read = Ok(());
        let records = std::iter::from_fn(|| journal.next_record().map_err(|error| read = Err(error)).ok()?);
        let history = forked_history(records, &setup, at);
        read?;
        let history = history.ok_or_eyre("the run changed while it was read")?;
        // A step that another lane had not finished is done again.
        let mut kept: HashSet<_> =
            state.steps.iter().filter(|step| step.abandoned && step.id < at).map(|step| step.id).collect();
        for event in history.iter().flat_map(|record| &record.events) {
            if let Event::StepFinished { step, .. } = event {
                kept.insert(*step);
            }
        }
        copy_steps(&source.transcripts(), &run.transcripts(), &kept)?;
        copy_steps(&source.evidence(), &run.evidence(), &kept)?;
        Ok(history.into_iter().map(|record| record.events).collect())
    })
    .await
}

async fn project(dir: Option<&Path>, source: &State) -> Result<Project> {
    let old = source.setup.project.clone();
    let Some(dir) = dir else {
        return Ok(Project { fresh: old.fresh && source.request().delivery.is_none(), ..old });
    };
    let new = Origin::inspect(dir).await?.project;
    ensure!(new.fresh, "{} is not a new or empty folder", dir.display());
    Ok(Project { subfolder: old.subfolder, ..new })
}

/// Copies the files whose names begin with the number of one of `steps`.
fn copy_steps(from: &Path, to: &Path, steps: &HashSet<StepId>) -> Result<()> {
    for entry in fs::read_dir(from).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let step = name.to_str().and_then(|name| name.split(['.', '-']).next()?.parse::<StepId>().ok());
        if step.is_some_and(|step| steps.contains(&step)) {
            fs::create_dir_all(to)
                .and_then(|()| fs::copy(entry.path(), to.join(&name)))
                .wrap_err_with(|| format!("cannot copy {}", entry.path().display()))?;
        }
    }
    Ok(())
}
