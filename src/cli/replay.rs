//! `replay`: the saved checks, run by hand or written out as a test suite.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use color_eyre::eyre::{Result, WrapErr};
use serde_json::json;

use super::{
    bad_input,
    target::Target,
    terminal::{say, say_json, warn},
    timeline::handoff,
};
use crate::{
    checks::{Runner, standalone_suite},
    harness::{Suite, client_workspace},
    host::Engine,
    run::{
        CheckResult, SavedCheck,
        text::one_line,
        words::{clip, count, short},
    },
    settings::{Config, Paths},
    store,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck replay
  sprintdeck replay --at 7
  sprintdeck replay --save tests/acceptance

Exit codes: 0 every check that has to pass does, 3 one does not.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A step's number or a commit, from `timeline` [default: where the run stands]
    #[arg(long, value_name = "STEP|COMMIT")]
    at: Option<String>,
    /// Write the checks into this new folder of your project instead, as a test suite that needs no sprintdeck
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["at", "json"])]
    save: Option<PathBuf>,
    /// For scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<ExitCode> {
    let run = args.target.to_read(paths)?;
    let state = store::load(&run)?;
    let mut suite = Suite::of(&state, state.saved_checks());
    if suite.checks.is_empty() {
        return Err(bad_input("this run has no saved checks\nhint: The evaluator leaves them as it grades."));
    }
    if let Some(folder) = &args.save {
        // One that is about an open minor finding would make the suite fail from the start.
        suite.checks.retain(|check| check.required);
        suite.files = state.check_files(&suite.checks);
        return save(&suite, folder).map(|()| ExitCode::SUCCESS);
    }
    let at = args.at.as_ref().map(|name| handoff(&state, name)).transpose()?;
    let commit = at.map(|step| step.commit.as_str()).or(state.commit()).unwrap_or_default();
    let config = Config::of_run(paths, &state.setup).map_err(bad_input)?;
    let workspace = client_workspace(paths, &run, &state.setup, &config);
    let runner = Runner::new(&workspace, &config, suite.settings);
    if state.setup.app_model.is_some() {
        warn(
            "The app gets no model here, since only a run's engine can meter it. Checks that need one will fail.",
        );
    }
    let (secrets, began) = (Engine::secrets(&config, Some(&run)), Instant::now());
    let is_required =
        |result: &CheckResult| suite.checks.iter().any(|check| check.id == result.file && check.required);
    let print = |check: &SavedCheck, result: &CheckResult| {
        let word = if result.passed {
            "pass"
        } else if is_required(result) {
            "FAIL"
        } else {
            "open"
        };
        let output: String =
            secrets.redact(&result.output).lines().map(|line| format!("\n      {line}")).collect();
        if !args.json {
            say(format!("{word}  {}  {}{output}", check.id, clip(&one_line(&check.title), 100)));
        }
    };
    let (mut results, app_error) = suite.replay(runner, commit, &BTreeSet::new(), print).await?;
    let app_error = app_error.map(|error| secrets.redact(&error).into_owned());
    let holds = app_error.is_none() && results.iter().all(|result| result.passed || !is_required(result));
    if args.json {
        results.iter_mut().for_each(|result| result.output = secrets.redact(&result.output).into_owned());
        say_json(&json!({"commit": commit, "passed": holds, "results": results, "app_error": app_error}))?;
    } else if let Some(error) = app_error {
        say(format!("The app does not start at {}. {error}", short(commit)));
    } else {
        let passed = results.iter().filter(|result| result.passed).count();
        let seconds = began.elapsed().as_secs_f64();
        say(format!(
            "{passed} of {} passed at {}, in {seconds:.1} s.",
            count(results.len(), "check"),
            short(commit)
        ));
    }
    Ok(ExitCode::from(if holds { 0 } else { 3 }))
}

fn save(suite: &Suite, folder: &Path) -> Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(bad_input(format!(
            "{} is not empty\nhint: Name a new folder, or remove this one.",
            folder.display()
        )));
    }
    for (name, text, is_program) in standalone_suite(&suite.files, suite.settings)? {
        let file = folder.join(name);
        let mode = fs::Permissions::from_mode(if is_program { 0o755 } else { 0o644 });
        let written =
            fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| fs::write(&file, text));
        written
            .and_then(|()| fs::set_permissions(&file, mode))
            .wrap_err_with(|| format!("cannot write {}", file.display()))?;
    }
    let checks: BTreeSet<_> = suite.checks.iter().map(|check| &check.id).collect();
    say(format!(
        "Wrote {}. Run them with: {}",
        count(checks.len(), "check"),
        folder.join("bin/check").display()
    ));
    Ok(())
}
