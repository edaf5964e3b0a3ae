//! Deleting a run.

use std::thread;

use color_eyre::eyre::{Result, WrapErr};

use super::bad_input;
use crate::{
    run::OperatorAction,
    sandbox::remove_tree,
    store::{self, RunDir},
    workspace::Since,
};

/// What deleting a run would lose, as a sentence, or why it cannot be deleted.
pub async fn deletion_warning(run: &RunDir) -> Result<String> {
    let id = run.id();
    let Ok(state) = store::load(run) else {
        return Ok(format!("Run {id} cannot be read, so it may have undelivered work."));
    };
    let view = state.view(run.has_engine());
    let effect = view.actions.check(OperatorAction::Delete).map_err(bad_input)?;
    Ok(match &state.request().delivery {
        Some(delivery) if !Since::new(&state.setup, delivery).is_kept().await? => format!(
            "Run {id} ({}) may hold the only copy of its result: no branch or tag in {} has it. `sprintdeck deliver` puts it back.",
            view.title,
            state.setup.project.root.display()
        ),
        _ => format!("Run {id} ({}) {effect}.", view.title),
    })
}

pub fn delete(run: &RunDir) -> Result<()> {
    let _lock = run.lock()?.ok_or_else(|| bad_input(format!("an engine has just taken run {}", run.id())))?;
    // Removing mostly waits for the disk, so the folders go side by side. What fails here fails again below.
    thread::scope(|scope| {
        let entries = run.path().read_dir().into_iter().flatten().flatten();
        for folder in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            thread::Builder::new().spawn_scoped(scope, move || remove_tree(&folder.path())).ok();
        }
    });
    remove_tree(run.path()).wrap_err_with(|| format!("cannot delete {}", run.path().display()))
}
