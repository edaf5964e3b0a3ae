//! `status` and `list`.

use color_eyre::eyre::Result;

use super::{
    target::Target,
    terminal::{say, say_json, say_table, warn},
};
use crate::{
    control,
    run::{
        Estimate, LaneView, OperatorAction, Phase, VerdictView, View,
        words::{between, clip, error_text, short, span},
    },
    settings::Paths,
    store::{self, JournalReader},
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

pub async fn status(args: &StatusArgs, paths: &Paths) -> Result<()> {
    let run = args.target.to_read(paths)?;
    let view = store::view(&run)?;
    let uncovered = match view.actions.check(OperatorAction::Sync) {
        Ok(_) => control::uncovered(&JournalReader::open(&run.journal())?.begin()?.setup, &view).await?,
        Err(_) => None,
    };
    if args.json {
        let mut json = serde_json::to_value(&view)?;
        json["uncovered"] = uncovered.into();
        return say_json(&json);
    }
    let gate = view.gate.map(|gate| format!(", at the {} gate", gate.kind)).unwrap_or_default();
    let delivered =
        |delivery: &crate::run::Delivery| format!("{} on {}", short(&delivery.commit), delivery.branch);
    let refused: Vec<_> = view.refused_hosts.iter().map(ToString::to_string).collect();
    let rows = [
        ("Run", Some(format!("{}  {}", view.id, view.title))),
        ("State", Some(format!("{}{gate}", view.state))),
        ("Now", Some(view.situation.clone())),
        ("Hint", view.hint().map(str::to_owned)),
        ("Approving", view.actions.check(OperatorAction::Approve).ok().map(str::to_owned)),
        ("Answer", view.gate.map(|_| answers(&view))),
        ("Progress", Some(format!("{}, in {} mode", view.progress_line(), view.mode))),
        ("Sprints", (!view.lanes.is_empty()).then(|| lanes(&view))),
        ("Cost", Some(cost(&view))),
        ("Forecast", view.estimate.as_ref().map(|estimate| forecast(estimate, &view))),
        ("Verdict", view.verdict.as_ref().map(verdict)),
        ("Proof", view.proof.map(|proof| proof.to_string())),
        (
            "Criteria",
            view.criteria_fault
                .as_ref()
                .map(|fault| format!("v{} stays in force: {fault}", view.criteria_version)),
        ),
        ("Check", (!view.check_notes.is_empty()).then(|| view.check_notes.join(" "))),
        (
            "Refused",
            (!refused.is_empty())
                .then(|| format!("{}. To let one through: sprintdeck allow HOST", refused.join(", "))),
        ),
        ("Steering", (view.steering_queued > 0).then(|| format!("{} queued", view.steering_queued))),
        ("Queued", (!view.queued.is_empty()).then(|| clip(&view.queued.join(" / "), 200))),
        ("Project", Some(view.dir.display().to_string())),
        ("Delivered", view.delivery.as_ref().map(delivered)),
        ("Since", uncovered.map(|line| format!("{line}. To take that in: sprintdeck sync"))),
    ];
    say_table(
        &rows.into_iter().filter_map(|(name, value)| Some(vec![name.to_owned(), value?])).collect::<Vec<_>>(),
    );
    Ok(())
}

fn lanes(view: &View) -> String {
    let lane = |lane: &LaneView| {
        let gate = view.gates.iter().find(|gate| gate.lane == lane.id);
        let flag = gate.map(|gate| format!(" (--gate {})", gate.id)).unwrap_or_default();
        format!("{}: {}{flag}", lane.sprint, lane.status)
    };
    view.lanes.iter().map(lane).collect::<Vec<_>>().join("; ")
}

fn answers(view: &View) -> String {
    let commands = view.actions.suggested.iter().filter_map(|action| {
        Some(match action {
            OperatorAction::Approve => "approve",
            OperatorAction::Reprompt => "reprompt TEXT",
            OperatorAction::Override => "override",
            OperatorAction::Regrade => "regrade",
            OperatorAction::EditSpec => "edit spec",
            OperatorAction::EditPlan => "edit plan",
            OperatorAction::EditContract => "edit contract",
            OperatorAction::Diff => "diff",
            OperatorAction::Try => "try",
            OperatorAction::Ask => "ask TEXT",
            OperatorAction::Shell => "shell",
            _ => return None,
        })
    });
    format!("sprintdeck show | {}", commands.collect::<Vec<_>>().join(" | "))
}

fn cost(view: &View) -> String {
    let cap = view.cap_usd.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let parts = view.cost.parts().map(|(usd, kind)| format!(", {usd} {kind}"));
    format!("{}{cap}{}", view.cost, parts.collect::<String>())
}

fn forecast(estimate: &Estimate, view: &View) -> String {
    let end = (view.state == Phase::Running)
        .then(|| format!("; done around {}", estimate.clock(jiff::Timestamp::now())));
    estimate.line(view.cap_usd) + &end.unwrap_or_default()
}

fn verdict(verdict: &VerdictView) -> String {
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
    let unreadable = |(run, view): (store::RunDir, Result<View>)| {
        view.inspect_err(|error| warn(format!("run {} cannot be read: {}", run.id(), error_text(error)))).ok()
    };
    let views: Vec<_> = store::views(&paths.data).into_iter().filter_map(unreadable).collect();
    if args.json {
        return say_json(&views);
    }
    if views.is_empty() {
        say("There are no runs yet. Try: sprintdeck demo");
        return Ok(());
    }
    let now = jiff::Timestamp::now();
    let row = |run: &View| {
        let score =
            run.verdict.as_ref().map(|verdict| format!("{:.1}", verdict.weighted)).unwrap_or_default();
        let started = format!("{} ago", span(between(run.created, now)));
        vec![
            run.id.clone(),
            run.state.to_string(),
            run.progress_line(),
            score,
            run.cost.to_string(),
            started,
            run.title.clone(),
        ]
    };
    let heading = ["ID", "STATE", "PROGRESS", "SCORE", "COST", "STARTED", "TITLE"].map(str::to_owned).into();
    say_table(&[heading].into_iter().chain(views.iter().map(row)).collect::<Vec<_>>());
    Ok(())
}
