//! Which run a command means.

use color_eyre::eyre::Result;

use super::bad_input;
use crate::{
    settings::Paths,
    store::{self, RunDir},
};

#[derive(clap::Args)]
pub struct Target {
    /// The run's id, or any unique start of it [default: the latest run]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

impl Target {
    pub fn to_read(&self, paths: &Paths) -> Result<RunDir> {
        store::find(&paths.data, self.run.as_deref()).map_err(bad_input)
    }

    /// Never guesses among live runs, where a wrong guess would spend money or lose a decision.
    pub fn to_change(&self, paths: &Paths) -> Result<RunDir> {
        let mut live = if self.run.is_none() { store::live_runs(&paths.data) } else { Vec::new() };
        if live.len() > 1 {
            live.retain(|run| store::summary(run).is_ok_and(|summary| summary.ending.is_none()));
        }
        if live.len() > 1 {
            let ids: Vec<_> = live.iter().map(RunDir::id).collect();
            return Err(bad_input(format!(
                "several runs are live ({}); say which with --run ID",
                ids.join(", ")
            )));
        }
        self.to_read(paths)
    }
}
