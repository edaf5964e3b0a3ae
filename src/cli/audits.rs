//! Asking for extra gradings, and waiting for them.

use color_eyre::eyre::{Result, bail};

use super::terminal::{confirm, is_interactive, warn};
use crate::{
    link::{self, Follower},
    run::{Audit, Command, Lane, State, Usd, words::count},
    store::{self, RunDir},
};

/// States the likely cost, and asks where there is someone to ask.
pub fn agrees_to_spend(gradings: usize, likely: Option<Usd>, yes: bool) -> Result<bool> {
    let cost = likely.map_or("is not known".to_owned(), |usd| format!("is about {usd}"));
    warn(format!("The likely cost of {} {cost}. It counts against the budget.", count(gradings, "grading")));
    Ok(yes || !is_interactive() || confirm("Go ahead?")?)
}

/// Has the run's engine do the audits, and returns their lanes with the state after them.
pub async fn audit_and_wait(run: &RunDir, audits: Vec<Audit>) -> Result<(State, Vec<Lane>)> {
    let (earlier, wanted) = (store::load(run)?.lanes.len(), audits.len());
    link::send(run, Command::Audit { audits }).await?;
    let mut follower = Follower::open(run.clone())?;
    loop {
        let lanes = follower.state.lanes.iter().skip(earlier).filter(|lane| lane.audit().is_some());
        let lanes: Vec<_> = lanes.take(wanted).cloned().collect();
        if let Some(reason) = lanes.iter().find_map(|lane| lane.dropped.as_ref()) {
            bail!("the gradings of run {} were cancelled. {reason}", run.id());
        }
        if lanes.iter().all(|lane| lane.closed) {
            return Ok((follower.state, lanes));
        }
        if !follower.engine_alive {
            bail!("the engine of run {} ended before the gradings did", run.id());
        }
        follower.changed(|_, _| {}).await?;
    }
}
