//! `calibrate`: has the evaluator come closer to the operator?

use color_eyre::eyre::Result;

use super::{
    audits::{agrees_to_spend, audit_and_wait},
    bad_input, exam,
    target::Target,
    terminal::{say, say_json, say_table},
};
use crate::{
    link,
    run::{Agreement, Command, decide},
    settings::Paths,
    store,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck calibrate
  sprintdeck calibrate --exam --model claude-sonnet-5-6
  sprintdeck calibrate --exam --run b7k2 --budget 60";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Do not ask before spending
    #[arg(long, short)]
    yes: bool,
    /// For scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    exam: exam::Args,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    if args.exam.exam {
        return exam::run(&args.exam, &args.target, exam::Manner { yes: args.yes, json: args.json }, paths)
            .await;
    }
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
