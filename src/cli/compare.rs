//! `compare`.

use std::path::PathBuf;

use color_eyre::eyre::{OptionExt, Result, ensure, eyre};
use futures_util::future::join_all;

use super::{
    audits::{agrees_to_spend, audit_and_wait},
    bad_input,
    report::save,
    terminal::{say, say_json, say_table, warn},
};
use crate::{
    control::{RoleChoices, require_price},
    report::{Comparison, Conditions},
    run::{Audit, Role, RoleConfig, State, Usd},
    settings::{Config, Paths, criteria},
    store::{self, RunDir},
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck compare b7k2 x9qd
  sprintdeck compare b7k2 x9qd --grade --agent codex --out comparison.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The runs' ids, or any unique start of each
    #[arg(value_name = "RUN", required = true, num_args = 2..)]
    runs: Vec<String>,
    /// For scripts
    #[arg(long)]
    json: bool,
    /// Also write the comparison as an HTML page
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    grading: Grading,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Blind grading, on the first run's terms unless these say otherwise")]
struct Grading {
    /// Have one evaluator grade each final commit, without knowing which run made it
    #[arg(long)]
    grade: bool,
    /// The criteria to grade on
    #[arg(long, value_name = "NAME|FILE", requires = "grade")]
    criteria: Option<String>,
    /// The evaluator's agent
    #[arg(long, value_name = "NAME", requires = "grade")]
    agent: Option<String>,
    /// The evaluator's model
    #[arg(long, value_name = "ID", requires = "grade")]
    model: Option<String>,
    /// Grade against the prompt alone, since a spec favours the run that was built from it
    #[arg(long, requires = "grade")]
    no_spec: bool,
    /// Do not ask before spending
    #[arg(long, short, requires = "grade")]
    yes: bool,
}

type Runs = [(RunDir, State)];

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let mut runs = load(&args.runs, paths).map_err(bad_input)?;
    if args.grading.grade {
        let audits = args.grading.audits(&runs, paths).map_err(bad_input)?;
        let likely = audits.first().and_then(|audit| likely_cost(&runs, &audit.evaluator, runs.len()));
        if !agrees_to_spend(runs.len(), likely, args.grading.yes)? {
            return Ok(());
        }
        let gradings = runs.iter().zip(audits).map(|((run, _), audit)| audit_and_wait(run, vec![audit]));
        join_all(gradings).await.into_iter().try_for_each(|graded| graded.map(drop))?;
        runs = load(&args.runs, paths)?;
    }
    let comparison = Comparison::of(&runs);
    if args.json {
        say_json(&comparison)?;
    } else {
        say_table(&comparison.table());
        comparison.notes().into_iter().for_each(say);
    }
    if let Some(file) = &args.out {
        save(file, &comparison.page()?)?;
        warn(format!("Wrote {}", file.display()));
    }
    Ok(())
}

fn load(ids: &[String], paths: &Paths) -> Result<Vec<(RunDir, State)>> {
    let mut runs = Vec::new();
    for id in ids {
        let run = store::find(&paths.data, Some(id))?;
        ensure!(runs.iter().all(|(other, _)| *other != run), "run {} is named twice", run.id());
        let state = store::load(&run)?;
        runs.push((run, state));
    }
    Ok(runs)
}

impl Grading {
    /// One for each run. Everything is checked first, so that no run is paid for needlessly.
    fn audits(&self, runs: &Runs, paths: &Paths) -> Result<Vec<Audit>> {
        let (first_run, first) = runs.first().ok_or_eyre("there is no run to grade")?;
        let mut criteria = match &self.criteria {
            Some(choice) => criteria::resolve(paths, choice)?.criteria,
            None => first.criteria().clone(),
        };
        // A lesson describes one run's code, and the score that it deserves.
        let lessons: Vec<_> = runs.iter().flat_map(|(_, state)| &state.lessons).collect();
        criteria.examples.retain(|example| lessons.iter().all(|lesson| lesson.example != *example));
        let conditions = Conditions {
            prompt: first.prompts(),
            planned: first.planned().filter(|_| !self.no_spec).cloned(),
            criteria,
            evaluator: self.evaluator(first, paths)?,
        };
        let audit = |(run, state): &(RunDir, State)| {
            let id = run.id();
            let working = run.has_engine() && state.is_active();
            ensure!(!working, "run {id} is live, so it has no final commit\nhint: Wait for it, or pause it.");
            let config = Config::of_run(paths, &state.setup)?;
            require_price(&conditions.evaluator, state.setup.budget, &config, paths)?;
            require_funds(state, &conditions.evaluator, likely_cost(runs, &conditions.evaluator, 1))?;
            conditions.audit(state).ok_or_else(|| eyre!("run {id} has no commit to grade"))
        };
        let audits = runs.iter().map(audit).collect::<Result<_>>()?;
        let basis = if conditions.planned.is_some() { "prompt and spec" } else { "prompt" };
        warn(format!(
            "Each final commit is graded on {}, against the {basis} of run {}.",
            conditions.criteria.name,
            first_run.id()
        ));
        Ok(audits)
    }

    fn evaluator(&self, first: &State, paths: &Paths) -> Result<RoleConfig> {
        let own = &first.setup.cast.evaluator;
        if self.agent.is_none() && self.model.is_none() {
            return Ok(own.clone());
        }
        let mut cast = RoleChoices::default();
        (cast.agent, cast.model) = (self.agent.clone().or(Some(own.agent.clone())), self.model.clone());
        cast.role_config(&Config::of_run(paths, &first.setup)?, Role::Evaluator)
    }
}

fn require_funds(state: &State, evaluator: &RoleConfig, likely: Option<Usd>) -> Result<()> {
    let notional = evaluator.abilities.payer.is_notional();
    let Some(left) = state.budget_left(notional) else { return Ok(()) };
    ensure!(
        left > likely.unwrap_or_default(),
        "run {0} has {left} of its budget left, too little for a grading\n\
         hint: Raise it with: sprintdeck budget USD --run {0}",
        state.setup.id
    );
    Ok(())
}

/// Going by what the same model's gradings have cost in these runs.
fn likely_cost(runs: &Runs, evaluator: &RoleConfig, gradings: usize) -> Option<Usd> {
    let alike = runs.iter().filter(|(_, state)| state.setup.cast.evaluator.model == evaluator.model);
    alike.filter_map(|(_, state)| state.likely_cost(gradings)).max()
}
