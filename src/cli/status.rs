//! `status` and `list`.

use color_eyre::eyre::Result;

use super::{
    target::Target,
    terminal::{say, say_json, say_table, warn},
};
use crate::{
    run::{
        GateKind, Summary, Usd, VerdictSummary,
        words::{between, short, span},
    },
    settings::Paths,
    store,
};

#[derive(clap::Args)]
pub struct StatusArgs {
    /// For scripts, with exact amounts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// An array of what `status --json` prints
    #[arg(long)]
    json: bool,
}

pub fn status(args: &StatusArgs, paths: &Paths) -> Result<()> {
    let summary = store::summary(&args.target.to_read(paths)?)?;
    if args.json {
        return say_json(&summary);
    }
    let gate = summary.gate.map(|gate| format!(", at the {} gate", gate.kind)).unwrap_or_default();
    let delivered =
        |delivery: &crate::run::Delivery| format!("{} on {}", short(&delivery.commit), delivery.branch);
    let rows = [
        ("Run", Some(format!("{}  {}", summary.id, summary.title))),
        ("State", Some(format!("{}{gate}", summary.state))),
        ("Now", Some(summary.situation.clone())),
        ("Answer", summary.gate.map(|gate| answers(gate.kind).to_owned())),
        ("Progress", Some(format!("{}, in {} mode", summary.progress(), summary.mode))),
        ("Cost", Some(cost(&summary))),
        ("Verdict", summary.verdicts.last().map(verdict)),
        (
            "Criteria",
            summary
                .criteria_fault
                .as_ref()
                .map(|fault| format!("v{} stays in force: {fault}", summary.criteria_version)),
        ),
        ("Steering", (summary.steering_queued > 0).then(|| format!("{} queued", summary.steering_queued))),
        ("Project", Some(summary.dir.display().to_string())),
        ("Delivered", summary.delivery.as_ref().map(delivered)),
    ];
    say_table(
        &rows.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?])).collect::<Vec<_>>(),
    );
    Ok(())
}

fn answers(gate: GateKind) -> &'static str {
    match gate {
        GateKind::Plan => "sprintdeck approve | reprompt TEXT | edit spec | edit plan",
        GateKind::Contract => "sprintdeck approve | reprompt TEXT | edit contract",
        GateKind::Build => "sprintdeck approve | reprompt TEXT | diff | try",
        GateKind::Verdict => "sprintdeck approve | override | regrade | reprompt TEXT | show verdict",
    }
}

fn cost(summary: &Summary) -> String {
    let cap = summary.budget_usd.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let parts = [(summary.cost.estimated, "estimated"), (summary.cost.notional, "notional")];
    let parts = parts.iter().filter(|(usd, _)| *usd > Usd::ZERO).map(|(usd, kind)| format!(", {usd} {kind}"));
    format!("{}{cap}{}", summary.cost, parts.collect::<String>())
}

fn verdict(verdict: &VerdictSummary) -> String {
    let scores: Vec<_> = verdict.scores.iter().map(|(id, score)| format!("{id} {score}")).collect();
    let marks = [(verdict.overridden, ", overridden"), (verdict.stale, ", stale")];
    let marks: String = marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| *mark).collect();
    let word = if verdict.passed { "pass" } else { "fail" };
    format!(
        "{word} at {} under criteria v{}{marks}: {}",
        short(&verdict.commit),
        verdict.criteria_version,
        scores.join(", ")
    )
}

pub fn list(args: &ListArgs, paths: &Paths) -> Result<()> {
    let unreadable = |(run, summary): (store::RunDir, Result<Summary>)| {
        summary.inspect_err(|error| warn(format!("run {} cannot be read: {error:#}", run.id()))).ok()
    };
    let summaries: Vec<_> = store::summaries(&paths.data).into_iter().filter_map(unreadable).collect();
    if args.json {
        return say_json(&summaries);
    }
    if summaries.is_empty() {
        say("There are no runs yet. Try: sprintdeck demo");
        return Ok(());
    }
    let now = jiff::Timestamp::now();
    let row = |run: &Summary| {
        let score = run.verdicts.last().map(|verdict| format!("{:.1}", verdict.weighted)).unwrap_or_default();
        let started = format!("{} ago", span(between(run.created, now)));
        vec![
            run.id.clone(),
            run.state.to_string(),
            run.progress(),
            score,
            run.cost.to_string(),
            started,
            run.title.clone(),
        ]
    };
    let heading = ["ID", "STATE", "PROGRESS", "SCORE", "COST", "STARTED", "TITLE"].map(str::to_owned).into();
    say_table(&[heading].into_iter().chain(summaries.iter().map(row)).collect::<Vec<_>>());
    Ok(())
}
