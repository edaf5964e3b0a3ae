//! Gives the user the files of any step.

use std::{io::ErrorKind, path::Path};

use color_eyre::eyre::{Result, WrapErr};

use super::bad_input;
use crate::{
    run::{Step, words::short},
    store::RunDir,
    workspace,
};

/// Says what it wrote.
pub async fn export(run: &RunDir, step: &Step, folder: &Path) -> Result<String> {
    if step.output.is_none() {
        return Err(bad_input(format!("step {} has handed nothing over", step.id)));
    }
    let is_free = folder
        .read_dir()
        .map_or_else(|error| error.kind() == ErrorKind::NotFound, |mut entries| entries.next().is_none());
    if !is_free {
        return Err(bad_input(format!("{} is not a new or empty folder", folder.display())));
    }
    workspace::export(run.path(), &step.commit, folder)
        .await
        .wrap_err_with(|| format!("cannot write {}", folder.display()))?;
    Ok(format!("Wrote the files of {} ({}) to {}.", short(&step.commit), step.label(), folder.display()))
}
