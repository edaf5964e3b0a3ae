//! `run` and `demo`.

use std::{path::PathBuf, process::ExitCode};

use color_eyre::eyre::Result;

use super::{bad_input, engine::LaunchArgs, free_text, terminal};
use crate::{
    control::{CheckedRun, RunChoices, Supervision},
    run::{GatePolicy, TEXT_BYTES},
    settings::{Paths, read_text},
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck run \"Build a tile-map editor\" --dir tiles --budget 100
  sprintdeck run \"Add CSV export\" --criteria software --check \"cargo test\" --gates failures
  sprintdeck run \"A site for a night museum\" --dir museum --mode design --max-rounds 15 --detach

Exit codes with --headless: 0 passed or finished, 1 error, 2 bad usage or input, 3 ended without passing,
4 paused until a person acts.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    /// What to build, in a sentence or a few
    #[arg(required_unless_present = "prompt_file", allow_hyphen_values = true, value_parser = free_text)]
    prompt: Option<String>,
    /// Read the prompt from a file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,
    /// The project: a git repository, or a new or empty folder
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    choices: RunChoices,
}

/// The flags that `demo` shares with `run`.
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

pub async fn run(args: RunArgs, paths: &Paths) -> Result<ExitCode> {
    let prompt = match &args.prompt_file {
        Some(file) => read_text(file, TEXT_BYTES as u64).map_err(bad_input)?,
        None => args.prompt.unwrap_or_default(),
    };
    let checked = CheckedRun::new(paths, &prompt, &args.dir, args.choices, args.common.supervision()).await?;
    args.common.start(checked, paths).await
}

pub async fn demo(args: DemoArgs, paths: &Paths) -> Result<ExitCode> {
    let checked = CheckedRun::demo(paths, args.dir, args.fast, args.common.supervision()).await?;
    args.common.start(checked, paths).await
}

impl Common {
    fn supervision(&self) -> Supervision {
        Supervision { gates: self.gates, sandbox: !self.no_sandbox, headless: self.launch_args.headless }
    }

    async fn start(&self, checked: CheckedRun, paths: &Paths) -> Result<ExitCode> {
        if self.launch_args.wants_screen() {
            terminal::require_screen("Pass --headless or --detach.")?;
        }
        self.launch_args.launch(paths, checked.create(paths).await?).await
    }
}
