//! `run` and `demo`: everything is checked before a run exists, let alone spends.

use std::{
    fs,
    path::{self, PathBuf},
    process::ExitCode,
};

use color_eyre::eyre::{Report, Result, ensure};

use super::{
    bad_input,
    engine::Presence,
    free_text,
    roles::{CastArgs, require_price},
    terminal,
};
use crate::{
    demo,
    host::{self, Engine},
    run::{
        Budget, Evaluation, GatePolicies, GatePolicy, Limits, Mode, Planning, Role, Setup, TEXT_BYTES,
        check_text,
    },
    sandbox,
    settings::{
        Config, Paths, Prompts, SwitchChoices,
        criteria::{self, Resolved},
        read_text,
    },
    store::RunDir,
    tools::mcp,
    workspace::Origin,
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
    choices: Choices,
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
    presence: Presence,
}

#[derive(clap::Args, Default)]
struct Choices {
    /// The harness [default: sprints]
    #[arg(long)]
    mode: Option<Mode>,
    /// fullstack, frontend, software, a set that you saved, or a file [default: fullstack; frontend for design]
    #[arg(long, value_name = "NAME|FILE")]
    criteria: Option<String>,
    /// The most to spend, or none [default: 50]
    #[arg(long, value_name = "USD")]
    budget: Option<Budget>,
    /// Builds per sprint [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: Option<u32>,
    /// The project's own check, such as its tests, run before each grading
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// A config file to lay over your own
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    cast: CastArgs,
    #[command(flatten)]
    switches: SwitchArgs,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Switches, over the mode's")]
struct SwitchArgs {
    /// What the planner writes
    #[arg(long)]
    planner: Option<Planning>,
    /// Build in sprints
    #[arg(long, value_name = "on|off", value_parser = on_or_off)]
    sprints: Option<bool>,
    /// Agree a contract before building
    #[arg(long, value_name = "on|off", value_parser = on_or_off)]
    contract: Option<bool>,
    /// When the evaluator grades
    #[arg(long)]
    evaluator: Option<Evaluation>,
    /// Use every round, and deliver the best
    #[arg(long, value_name = "on|off", value_parser = on_or_off)]
    all_rounds: Option<bool>,
}

fn on_or_off(text: &str) -> Result<bool, &'static str> {
    match text {
        "on" | "true" => Ok(true),
        "off" | "false" => Ok(false),
        _ => Err("write on or off"),
    }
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

/// A run that has passed every check.
struct Order {
    setup: Setup,
    criteria: Resolved,
    config: Config,
}

pub async fn run(args: RunArgs, paths: &Paths) -> Result<ExitCode> {
    let order = async {
        let prompt = match &args.prompt_file {
            Some(file) => read_text(file, TEXT_BYTES as u64)?,
            None => args.prompt.unwrap_or_default(),
        };
        let config = Config::load(paths, args.choices.config.as_deref())?;
        Order::check(prompt.trim(), args.dir, &args.common, args.choices, config, paths).await
    };
    order.await.map_err(bad_input)?.place(&args.common.presence, paths).await
}

/// The demo is the same for everyone, so the user's config has no say in its set-up.
pub async fn demo(args: DemoArgs, paths: &Paths) -> Result<ExitCode> {
    let order = async {
        let dir = args
            .dir
            .unwrap_or_else(|| paths.data.join(format!("demos/moon-{:05}", fastrand::u32(..100_000))));
        let choices = Choices {
            criteria: Some(demo::CRITERIA.to_owned()),
            cast: CastArgs::of("demo", demo::model(args.fast)),
            ..Choices::default()
        };
        Config::load(paths, None)?;
        let mut order =
            Order::check(demo::PROMPT, dir, &args.common, choices, Config::default(), paths).await?;
        ensure!(order.setup.project.fresh, "the demo needs a new or empty folder");
        order.setup.demo = true;
        Ok(order)
    };
    order.await.map_err(bad_input::<Report>)?.place(&args.common.presence, paths).await
}

impl Order {
    async fn check(
        prompt: &str,
        dir: PathBuf,
        common: &Common,
        choices: Choices,
        config: Config,
        paths: &Paths,
    ) -> Result<Self> {
        check_text("the prompt", prompt).map_err(Report::msg)?;
        let mode = choices.mode.or(config.mode).unwrap_or(Mode::Sprints);
        let SwitchArgs { planner, sprints, contract, evaluator, all_rounds } = choices.switches;
        let switches = SwitchChoices { planner, sprints, contract, evaluator, all_rounds }
            .over(config.switches.over(mode.switches()));
        let cast = choices.cast.cast(&config, &switches)?;
        let budget = choices.budget.or(config.budget).unwrap_or_default();
        Role::ALL.iter().try_for_each(|role| require_price(&cast[*role], budget, &config, paths))?;

        let chosen = choices.criteria.as_deref().or(config.criteria.as_deref());
        let criteria = criteria::resolve(paths, chosen.unwrap_or(criteria::default_for(mode)))?;
        Prompts::load(paths)?;
        let Origin { project, dirty } = Origin::inspect(&dir).await?;
        if criteria.criteria.browser && !switches.is_bare() {
            mcp::browser_server(&config)?;
        }
        if !common.no_sandbox {
            sandbox::support().require()?;
        }
        if common.presence.wants_screen() {
            terminal::require_screen("pass --headless or --detach")?;
        }
        let check = choices.check.or(config.check.clone()).filter(|command| !command.trim().is_empty());
        ensure!(
            check.as_ref().is_none_or(|command| Engine::secrets(&config).redact(command) == *command),
            "the check command holds a secret from your environment, which cannot be stored. \
             Name its variable in pass_env, and write $NAME in the command"
        );
        let unless_told = if common.presence.headless { GatePolicy::Never } else { GatePolicy::Always };
        let setup = Setup {
            id: String::new(),
            prompt: prompt.to_owned(),
            project,
            mode,
            switches,
            cast,
            limits: Limits {
                max_rounds: choices.max_rounds.unwrap_or(config.limits.max_rounds),
                ..config.limits
            },
            budget,
            gates: common
                .gates
                .map_or_else(|| config.gates.over(GatePolicies::all(unless_told)), GatePolicies::all),
            criteria_file: PathBuf::new(),
            config_file: choices.config.map(path::absolute).transpose()?,
            check,
            sandbox: !common.no_sandbox,
            left_changes: dirty,
            demo: false,
            forked_from: None,
        };
        Ok(Self { setup, criteria, config })
    }

    async fn place(self, presence: &Presence, paths: &Paths) -> Result<ExitCode> {
        let run = RunDir::create(&paths.data)?;
        let created = self.criteria.install(&run.criteria()).and_then(|criteria_file| {
            let setup = Setup { id: run.id().to_owned(), criteria_file, ..self.setup };
            host::create(&run, setup, self.criteria.criteria, &Engine::secrets(&self.config))
        });
        let lock = created.inspect_err(|_| drop(fs::remove_dir_all(run.path())))?;
        presence.launch(paths, run, lock).await
    }
}
