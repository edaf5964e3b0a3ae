//! `show`: a run's documents, for a person at a terminal and as JSON anywhere else.

use std::io::IsTerminal;

use clap::ValueEnum;
use color_eyre::eyre::Result;

use super::{
    bad_input,
    target::{InSprint, Target},
    terminal::{say, say_json, say_table},
};
use crate::{
    run::{Decision, Planned, Row, SavedCheck, Sign, State, Step, StepKind, text::one_line, words::clip},
    settings::Paths,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Document {
    Spec,
    Plan,
    Contract,
    Build,
    Verdict,
    Findings,
    Checks,
}

#[derive(clap::Args)]
pub struct Args {
    /// [default: what the open gate shows, or else the latest verdict]
    document: Option<Document>,
    /// For scripts, and the default when the output is piped. The spec is always Markdown
    #[arg(long)]
    json: bool,
    /// For a person, even when the output is piped
    #[arg(long, conflicts_with = "json")]
    text: bool,
    #[command(flatten)]
    sprint: InSprint,
    #[command(flatten)]
    target: Target,
}

pub fn missing(document: &str) -> color_eyre::Report {
    bad_input(format!("this run has no {document} yet"))
}

pub fn planned(state: &State) -> Result<&Planned> {
    state.planned().ok_or_else(|| missing("plan"))
}

pub fn run(args: &Args, paths: &Paths) -> Result<()> {
    // The process ends next, and freeing a long run's state would be a tenth of its work.
    let state = std::mem::ManuallyDrop::new(args.sprint.load(&args.target.to_read(paths)?)?);
    let at_gate = state.front_gate().and_then(|gate| state.step(gate.step)).map(Step::kind);
    let document = args.document.unwrap_or(match at_gate {
        Some(StepKind::Plan) => Document::Plan,
        Some(StepKind::Propose | StepKind::Review) => Document::Contract,
        Some(StepKind::Build) => Document::Build,
        _ => Document::Verdict,
    });
    let is_for_person =
        args.text || (!args.json && (args.document.is_none() || std::io::stdout().is_terminal()));
    let latest = |name, wanted: fn(&Step) -> bool| {
        state.active_path().rfind(|step| step.output.is_some() && wanted(step)).ok_or_else(|| missing(name))
    };
    let (build, grading) = (
        || latest("build", |step| step.built().is_some()),
        || state.standing_grading().ok_or_else(|| missing("verdict")),
    );
    let decision = |step: &Step| state.decision(step).iter().for_each(print_decision);
    match (document, is_for_person) {
        (Document::Spec, _) => say(planned(&state)?.spec.trim_end()),
        (Document::Plan, false) => say_json(&planned(&state)?.plan)?,
        (Document::Contract, false) => say_json(state.contract().ok_or_else(|| missing("contract"))?)?,
        (Document::Build, false) => say_json(&build()?.built())?,
        (Document::Verdict, false) => say_json(&state.verdict(grading()?))?,
        (Document::Findings, false) => say_json(&state.findings())?,
        (Document::Checks, false) => say_json(&state.saved_checks())?,
        (Document::Plan, true) => print_decision(
            &state.plan_decision(latest("plan", |step| step.planned().is_some())?).unwrap_or_default(),
        ),
        (Document::Contract, true) => print_decision(
            &state
                .contract_decision(latest("contract", |step| step.contract().is_some())?)
                .unwrap_or_default(),
        ),
        (Document::Build, true) => decision(build()?),
        (Document::Verdict, true) => decision(grading()?),
        (Document::Findings, true) => print_rows(&state.finding_rows(), "There are no findings."),
        (Document::Checks, true) => print_checks(&state.saved_checks()),
    }
    Ok(())
}

fn print_decision(decision: &Decision) {
    let stamp = decision.passed.map(|passed| if passed { "PASS" } else { "FAIL" }.to_owned());
    let summary: Vec<_> = stamp.into_iter().chain(decision.summary.iter().cloned()).collect();
    say(format!("The {}: {}\n", one_line(&decision.title), summary.join(" · ")));
    print_rows(&decision.rows, "");
}

/// The list, and then the details of what is wrong or has changed.
fn print_rows(rows: &[Row], if_none: &str) {
    let cells = |row: &Row| {
        let tags = if row.tags.is_empty() { String::new() } else { format!(" ({})", row.tags.join(", ")) };
        vec![format!("{} {}", row.sign.symbol(), row.kind), row.id.clone(), format!("{}{tags}", row.text)]
    };
    if rows.is_empty() {
        say(if_none)
    } else {
        say_table(&rows.iter().map(cells).collect::<Vec<_>>())
    }
    let is_wanted = |row: &&Row| {
        !row.details.is_empty()
            && !matches!(row.sign, Sign::Holds)
            && !matches!(row.kind, "folded" | "sprint")
    };
    for row in rows.iter().filter(is_wanted) {
        say(format!("\n{}", row.line()));
        let details = row.details.iter().map(ToString::to_string).chain(row.proof.iter().cloned());
        details.for_each(|detail| say(format!("    {}", detail.trim().replace('\n', "\n    "))));
    }
}

fn print_checks(checks: &[SavedCheck]) {
    let row = |check: &SavedCheck| {
        let result = if check.passes { "passes" } else { "FAILS" }.to_owned();
        vec![check.id.to_string(), result, check.subject.id().to_owned(), clip(&check.title, 100)]
    };
    let heading = ["CHECK", "LAST", "FOR", "WHAT"].map(str::to_owned).into();
    say_table(&[heading].into_iter().chain(checks.iter().map(row)).collect::<Vec<_>>());
}
