//! `timeline`, and the commands that act on its handoffs.

use color_eyre::eyre::Result;
use serde_json::json;

use super::{
    bad_input,
    target::Target,
    terminal::tell,
    terminal::{say, say_json, say_table},
};
use crate::{
    link::Follower,
    run::{
        Command, State, Step,
        words::{clip, short, span},
    },
    settings::Paths,
    store, workspace,
};

#[derive(clap::Args)]
pub struct ListArgs {
    /// For scripts, with exact amounts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct DiffArgs {
    /// A step's number or a commit [default: where the latest round began]
    from: Option<String>,
    /// A step's number or a commit [default: the end of that round or, with FROM, where the run stands]
    to: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct RewindArgs {
    /// The handoff whose gate to open again: a step's number or a commit, from `timeline`
    #[arg(value_name = "STEP|COMMIT")]
    to: String,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct PickArgs {
    /// The round to deliver in place of the best one
    round: u32,
    #[command(flatten)]
    target: Target,
}

pub fn list(args: &ListArgs, paths: &Paths) -> Result<()> {
    let state = store::load(&args.target.to_read(paths)?)?;
    let best = state.best_rounds();
    if args.json {
        let entry = |step: &Step| {
            json!({
                "step": step.id, "kind": step.kind_name(), "sprint": step.sprint_number, "round": step.task.round,
                "commit": step.commit, "finished": step.output.is_some(), "rewound": step.rewound,
                "best": best.contains(&step.id), "cost_usd": step.cost.known(), "seconds": step.worked.as_secs(),
                "approach": step.built().and_then(|built| built.report.approach), "verdict": state.verdict(step),
            })
        };
        return say_json(&state.steps.iter().map(entry).collect::<Vec<_>>());
    }
    let row = |step: &Step| {
        let result = match state.verdict(step) {
            Some(verdict) => format!(
                "{} {:.1}: {}",
                if verdict.passed { "pass" } else { "fail" },
                verdict.weighted,
                verdict.score_line()
            ),
            None => clip(&state.handoff_line(step).unwrap_or_else(|| "unfinished".to_owned()), 80),
        };
        let mark = if step.rewound {
            "(rewound) "
        } else if best.contains(&step.id) {
            "(best) "
        } else {
            ""
        };
        let commit = short(&step.commit).to_owned();
        vec![
            step.id.to_string(),
            step.label(),
            commit,
            step.cost.to_string(),
            span(step.worked),
            format!("{mark}{result}"),
        ]
    };
    let heading = ["STEP", "TASK", "COMMIT", "COST", "TIME", "RESULT"].map(str::to_owned).into();
    say_table(&[heading].into_iter().chain(state.steps.iter().map(row)).collect::<Vec<_>>());
    Ok(())
}

/// A step by its number, or the last handoff with a gate at a commit, those on the active path first.
pub fn handoff<'a>(state: &'a State, name: &str) -> Result<&'a Step> {
    let at_commit = |step: &&Step| {
        let mut names = [&step.commit, state.as_delivered(&step.commit)].into_iter();
        name.len() >= 4
            && names.any(|commit| commit.starts_with(&name.to_lowercase()))
            && state.gate_after(step).is_some()
    };
    let candidates: Vec<_> =
        state.active_path().rev().chain(state.steps.iter().rev()).filter(at_commit).collect();
    if candidates.iter().any(|step| step.commit != candidates[0].commit) {
        return Err(bad_input(format!("{name} is the start of several commits\nhint: Give more of it.")));
    }
    // Later steps inherit a commit, but it is the build or its grading that people mean.
    let made_it = candidates
        .iter()
        .find(|step| step.grading().is_some() || step.built().is_some_and(|built| built.changed));
    let found = made_it.or(candidates.first()).copied().or_else(|| state.step(name.parse().ok()?));
    found.ok_or_else(|| {
        bad_input(format!(
            "{name:?} is no step or handed-over commit of this run\nhint: See `sprintdeck timeline`."
        ))
    })
}

pub async fn diff(args: &DiffArgs, paths: &Paths) -> Result<()> {
    let run = args.target.to_read(paths)?;
    let state = store::load(&run)?;
    let commit = |name: &Option<String>| {
        name.as_ref().map(|name| handoff(&state, name).map(|step| step.commit.as_str())).transpose()
    };
    let built = state.latest_build();
    let from = commit(&args.from)?.or_else(|| state.round_base(built?));
    let usual_to = if args.from.is_some() { state.commit() } else { built.map(|step| &*step.commit) };
    let (Some(from), Some(to)) = (from, commit(&args.to)?.or(usual_to)) else {
        return Err(bad_input("nothing has been built yet"));
    };
    say(workspace::diff(run.path(), from, to).await?.trim_end_matches('\n'));
    Ok(())
}

pub async fn rewind(args: &RewindArgs, paths: &Paths) -> Result<()> {
    let mut follower = Follower::open(args.target.to_change(paths)?)?;
    let step = handoff(&follower.state, &args.to)?;
    let (to, done) =
        (step.id, format!("The run is back at the gate after step {} ({}).", step.id, step.label()));
    tell(&mut follower, Command::Rewind { to }, &done).await
}

pub async fn pick(args: &PickArgs, paths: &Paths) -> Result<()> {
    let mut follower = Follower::open(args.target.to_change(paths)?)?;
    let state = &follower.state;
    let verdict = state
        .sprint()
        .into_iter()
        .flat_map(|sprint| state.rounds(sprint))
        .find(|verdict| verdict.round == args.round);
    let step = verdict.ok_or_else(|| bad_input(format!("round {} has not been graded", args.round)))?.step;
    tell(&mut follower, Command::Pick { step }, &format!("Round {} is the one to deliver.", args.round)).await
}
