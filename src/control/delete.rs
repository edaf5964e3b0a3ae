//! Deleting a run.

use color_eyre::eyre::{Result, WrapErr};

use super::bad_input;
use crate::{
    run::OperatorAction,
    sandbox::remove_tree,
    store::{self, RunDir},
};

/// What deleting a run would lose, as a sentence, or why it cannot be deleted.
pub fn deletion_warning(run: &RunDir) -> Result<String> {
    let id = run.id();
    match store::view(run) {
        Ok(view) => match view.actions.check(OperatorAction::Delete) {
            Ok(effect) => Ok(format!("Run {id} ({}) {effect}.", view.title)),
            Err(why) => Err(bad_input(why)),
        },
        Err(_) => Ok(format!("Run {id} cannot be read, so it may have undelivered work.")),
    }
}

pub fn delete(run: &RunDir) -> Result<()> {
    let _lock = run.lock()?.ok_or_else(|| bad_input(format!("an engine has just taken run {}", run.id())))?;
    remove_tree(run.path()).wrap_err_with(|| format!("cannot delete {}", run.path().display()))
}
