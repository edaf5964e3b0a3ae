//! `run` and `demo`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use color_eyre::eyre::Result;

use super::{bad_input, engine::LaunchArgs, free_text, progress::exit_code, terminal};
use crate::{
    control::{CheckedRun, ResumeChoices, RunChoices, Supervision},
    host::Engine,
    link::{self, Follower},
    run::{Budget, Command, GatePolicy, Phase, TEXT_BYTES},
    settings::{Config, Paths, read_text},
    store::RunDir,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck run \"Build a tile-map editor\" --dir tiles --budget 100
  sprintdeck run \"Add CSV export\" --setup \"npm install\" --check \"npm test\" --copy .env
  sprintdeck run \"A site for a night museum\" --dir museum --mode design --max-rounds 15 --detach

Exit codes with --headless:
  0  passed or finished
  1  error
  2  bad usage or input
  3  ended without passing
  4  paused until a person acts";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    /// What to build, in a sentence or a few
    #[arg(required_unless_present_any = ["prompt_file", "spec", "plan"], allow_hyphen_values = true, value_parser = free_text)]
    prompt: Option<String>,
    /// Read the prompt from a file, or with - from standard input
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// The project: a git repository, or a new or empty folder
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Name the run. If one has this id already, resume it instead, as a restarted job would want
    #[arg(long, value_parser = run_id)]
    id: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    choices: RunChoices,
}

// The flags that `demo` shares with `run`.
#[derive(clap::Args)]
struct Common {
    /// When to wait for you: all, failures, none, or a time such as 10m [default: all; none with --headless]
    #[arg(long, value_name = "POLICY")]
    gates: Option<GatePolicy>,
    /// Let agents run with all of your own rights
    #[arg(long)]
    no_sandbox: bool,
    #[command(flatten)]
    launch_args: LaunchArgs,
}

#[derive(clap::Args)]
pub struct DemoArgs {
    /// Where to leave the program: a new or empty folder [default: one in sprintdeck's data folder]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Play it without the pauses that make it readable
    #[arg(long)]
    fast: bool,
    #[command(flatten)]
    common: Common,
}

/// It names a folder and a branch.
fn run_id(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    match is_plain && (1..=64).contains(&text.len()) && !text.starts_with('-') {
        true => Ok(text.to_owned()),
        false => {
            Err("an id is 1 to 64 letters, digits, dashes and underscores, and does not begin with a dash")
        }
    }
}

pub fn read_prompt(text: Option<String>, file: Option<&Path>) -> Result<String> {
    match file {
        Some(file) if file == "-" => terminal::read_input(TEXT_BYTES as u64),
        Some(file) => read_text(file, TEXT_BYTES as u64).map_err(bad_input),
        None => Ok(text.unwrap_or_default()),
    }
}

/// Only a higher budget is taken from the flags, so that a restart neither refills the budget nor undoes a raise.
async fn run_again(run: RunDir, prompt: &str, args: &RunArgs, paths: &Paths) -> Result<ExitCode> {
    link::settle(&run).await;
    let follower = Follower::open(run.clone())?;
    let (state, id) = (&follower.state, run.id());
    let secrets = Engine::secrets(&Config::of_run(paths, &state.setup).map_err(bad_input)?, Some(&run));
    if state.requests[0].prompt != secrets.redact(prompt.trim()) {
        return Err(bad_input(format!(
            "run {id} exists, with another prompt\nhint: Choose another id, or ask it for more with: sprintdeck continue --run {id} TEXT"
        )));
    }
    if state.has_ended() {
        terminal::say(terminal::exit_summary(state, follower.engine_alive).join("\n"));
        return Ok(exit_code(follower.phase()));
    }
    if matches!(follower.phase(), Phase::Running | Phase::Waiting) {
        return args.common.launch_args.continue_run(paths, follower, Vec::new()).await;
    }
    let mut choices = ResumeChoices::default();
    let is_higher =
        |new: &Budget| state.setup.budget.cap.is_some_and(|old| new.cap.is_none_or(|new| new > old));
    choices.budget = args.choices.budget.filter(is_higher);
    let (follower, commands) = choices.commands(paths, &run, Command::Resume).await?;
    args.common.launch_args.continue_run(paths, follower, commands).await
}

pub async fn run(args: RunArgs, paths: &Paths) -> Result<ExitCode> {
    let prompt = read_prompt(
        args.prompt.clone().or(args.choices.inputs.implied_prompt().map(str::to_owned)),
        args.prompt_file.as_deref(),
    )?;
    let named = args.id.as_ref().map(|id| RunDir::at(RunDir::all_in(&paths.data).join(id)));
    if let Some(run) = named.filter(|run| run.journal().exists()) {
        return run_again(run, &prompt, &args, paths).await;
    }
    let checked = CheckedRun::new(paths, &prompt, &args.dir, args.choices, args.common.supervision()).await?;
    args.common.start(checked, args.id.as_deref(), paths).await
}

pub async fn demo(args: DemoArgs, paths: &Paths) -> Result<ExitCode> {
    let checked = CheckedRun::demo(paths, args.dir, args.fast, args.common.supervision()).await?;
    args.common.start(checked, None, paths).await
}

impl Common {
    fn supervision(&self) -> Supervision {
        Supervision { gates: self.gates, sandbox: !self.no_sandbox, headless: self.launch_args.headless }
    }

    async fn start(&self, checked: CheckedRun, id: Option<&str>, paths: &Paths) -> Result<ExitCode> {
        if self.launch_args.wants_screen() {
            terminal::require_screen("Pass --headless or --detach.")?;
        }
        self.launch_args.launch(paths, checked.create(paths, id).await?).await
    }
}
