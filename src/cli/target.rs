//! Which run a command means.

use color_eyre::eyre::Result;

use super::{bad_input, terminal::warn};
use crate::{
    link::Follower,
    run::State,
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
    pub fn is_named(&self) -> bool {
        self.run.is_some()
    }

    pub fn to_read(&self, paths: &Paths) -> Result<RunDir> {
        store::find(&paths.data, self.run.as_deref()).map_err(bad_input)
    }

    /// For a command that also suits a run that has ended. It never guesses among live runs, where a wrong
    /// guess would spend money or lose a decision.
    pub fn to_change(&self, paths: &Paths) -> Result<RunDir> {
        let mut live = self.live_runs(paths);
        // Telling whether a run has ended may take a fold of its journal.
        if live.len() > 1 {
            live.retain(is_unended);
        }
        only_one(live)?;
        self.to_read(paths)
    }

    /// For a command that acts on work under way, which a newer run that has ended must not catch.
    pub fn to_steer(&self, paths: &Paths) -> Result<RunDir> {
        let (latest, mut runs) = (self.to_read(paths)?, self.live_runs(paths));
        if runs.iter().all(|run| *run == latest) {
            return Ok(latest);
        }
        runs.retain(is_unended);
        if !runs.is_empty() && !runs.contains(&latest) && is_unended(&latest) {
            runs.push(latest.clone());
        }
        let run = only_one(runs)?.unwrap_or(latest.clone());
        if run != latest {
            warn(format!("Run {} is the only live one.", run.id()));
        }
        Ok(run)
    }

    /// The same run, with its journal read.
    pub fn open_to_steer(&self, paths: &Paths) -> Result<Follower> {
        Follower::open(self.to_steer(paths)?)
    }

    fn live_runs(&self, paths: &Paths) -> Vec<RunDir> {
        if self.run.is_none() { store::live_runs(&paths.data) } else { Vec::new() }
    }
}

fn is_unended(run: &RunDir) -> bool {
    store::view(run).is_ok_and(|view| view.ending.is_none())
}

fn only_one(mut runs: Vec<RunDir>) -> Result<Option<RunDir>> {
    if runs.len() > 1 {
        let ids: Vec<_> = runs.iter().map(RunDir::id).collect();
        return Err(bad_input(format!(
            "several runs are live ({})\nhint: Say which with --run ID.",
            ids.join(", ")
        )));
    }
    Ok(runs.pop())
}

// Chooses among the sprints that are under way at once.
#[derive(clap::Args)]
pub struct InSprint {
    /// The number of a sprint that is under way [default: the one that `status` is about]
    #[arg(long, value_name = "N")]
    sprint: Option<u32>,
}

impl InSprint {
    pub fn focus(&self, state: &mut State) -> Result<()> {
        if let Some(number) = self.sprint {
            let row = state.sprint_progress().into_iter().find(|row| row.number == number);
            let lane = row.and_then(|row| Some(row.lane?.id));
            state.focus = Some(lane.ok_or_else(|| bad_input(format!("sprint {number} is not under way")))?);
        }
        Ok(())
    }

    pub fn load(&self, run: &RunDir) -> Result<State> {
        let mut state = store::load(run)?;
        self.focus(&mut state).map(|()| state)
    }
}
