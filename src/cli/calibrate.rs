//! `calibrate`: has the evaluator come closer to the operator?

use color_eyre::eyre::{Result, bail};

use super::{
    bad_input,
    target::Target,
    terminal::{confirm, is_interactive, say, say_json, say_table, warn},
};
use crate::{
    link::{self, Follower},
    run::{Agreement, Audit, Command, Lane, State, Usd, decide, words::count},
    settings::Paths,
    store::{self, RunDir},
};

#[derive(clap::Args)]
pub struct Args {
    /// Do not ask before spending
    #[arg(long, short)]
    yes: bool,
    /// For scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_change(paths)?;
    link::send(&run, Command::ReloadCriteria).await?;
    let state = store::load(&run)?;
    let audits = state.calibration();
    decide(&state, &Command::Audit { audits: audits.clone() }).map_err(bad_input)?;
    if !agrees_to_spend(audits.len(), state.likely_cost(audits.len()), args.yes)? {
        return Ok(());
    }
    let (state, lanes) = audit_and_wait(&run, audits).await?;
    let result = state.calibration_result(&lanes);
    let cost = state.cost_of(|step| lanes.iter().any(|lane| lane.id == step.lane));
    if args.json {
        return say_json(
            &serde_json::json!({ "before": result.before, "after": result.after, "cost_usd": cost.known() }),
        );
    }
    let row = |name: &str, agreement: Agreement| {
        let error = agreement
            .mean_score_error
            .map_or("no score was overridden".to_owned(), |error| format!("{error:.2}"));
        vec![name.to_owned(), format!("{} of {}", agreement.agreed, agreement.cases), error]
    };
    let heading = ["", "AGREEMENT", "MEAN SCORE ERROR"].map(str::to_owned).into();
    say_table(&[heading, row("before", result.before), row("after", result.after)]);
    say(format!("It cost {cost}."));
    Ok(())
}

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
