//! How a run's result stands in the user's repository now, and putting it there again.

use std::path::Path;

use color_eyre::eyre::Result;

use super::bad_input;
use crate::{
    harness, link,
    run::{Command, Delivery, Project, Setup, State, View, words::count},
    sandbox::Policy,
    store::{self, RunDir},
    workspace::{Origin, Since},
};

/// A sentence, if the user's branch has commits that the run's result was not proven with. `setup` may be as the
/// run began, since `view` says where the project is now.
pub async fn uncovered(setup: &Setup, view: &View) -> Result<Option<String>> {
    let root = view.dir.ancestors().nth(setup.project.subfolder.components().count()).unwrap_or(&view.dir);
    let setup =
        Setup { project: Project { root: root.to_owned(), ..setup.project.clone() }, ..setup.clone() };
    let Some(delivery) = &view.delivery else { return Ok(None) };
    let since = Since::new(&setup, delivery);
    Ok(since.uncovered().await?.map(|(branch, commits)| {
        format!("{branch} has {} that the result was not proven with", count(commits, "commit"))
    }))
}

pub(super) async fn move_project(state: &State, dir: &Path) -> Result<Command> {
    let root = Origin::inspect(dir).await.map_err(bad_input)?.project.root;
    Ok(Command::MoveProject { project: Project { root, ..state.setup.project.clone() } })
}

/// For a project that has lost the result, or was cloned anew at `dir`.
pub async fn deliver_again(run: &RunDir, dir: Option<&Path>) -> Result<Delivery> {
    let mut state = store::load(run)?;
    let last = state.request().delivery.clone().ok_or_else(|| bad_input("this run has delivered nothing"))?;
    let moved = match dir {
        Some(dir) => Some(move_project(&state, dir).await?),
        None => None,
    };
    if let Some(Command::MoveProject { project }) = &moved {
        state.setup.project = project.clone();
    }
    let workspace = harness::workspace(run, &state.setup, Policy::new(run.path(), run.path()));
    let delivery =
        Delivery { made_from: last.made_from, ..workspace.deliver(&last.commit, &[], None).await? };
    for command in moved.into_iter().chain([Command::Redelivered { delivery: delivery.clone() }]) {
        link::send(run, command).await?;
    }
    Ok(delivery)
}
