//! Starting a run. Everything is checked before it exists, let alone spends.

use std::{
    path::{self, Path, PathBuf},
    sync::Arc,
};

use color_eyre::eyre::{Report, Result, bail, ensure};

use super::{
    NewRun, RoleChoices,
    accept::AcceptChoices,
    bad_input,
    inputs::{CheckedInputs, InputChoices},
    one_of, require_price, roles,
};
use crate::{
    demo,
    host::Engine,
    run::{
        Budget, Evaluation, Event, GatePolicies, GatePolicy, Limits, Mode, Planning, Role, Setup, Switches,
        check_text, without_secrets,
    },
    sandbox,
    settings::{
        Config, NetworkAccess, Paths, Prompts, SwitchChoices,
        criteria::{self, Resolved},
        team::{TeamConfig, Trust},
    },
    store::RunDir,
    tools::mcp,
    workspace::Origin,
};

#[derive(clap::Args, Default)]
pub struct RunChoices {
    /// The harness [default: sprints]
    #[arg(long, value_parser = one_of::<Mode>())]
    pub mode: Option<Mode>,
    /// fullstack, frontend, game, software, terminal, a set that you saved, or a file [default: what suits the project]
    #[arg(long, value_name = "NAME|FILE")]
    pub criteria: Option<String>,
    /// The most to spend, or none [default: 50]
    #[arg(long, value_name = "USD")]
    pub budget: Option<Budget>,
    /// Builds per sprint [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_rounds: Option<u32>,
    /// Sprints built at once, where the plan allows it [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=Limits::MOST_PARALLEL.into()))]
    parallel: Option<u32>,
    /// Build each round this many ways at once, and keep the best [default: 1, and one for each rival]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=Limits::MOST_ATTEMPTS.into()))]
    attempts: Option<u32>,
    /// Another generator, which makes some of the attempts; may be repeated
    #[arg(long, value_name = "AGENT[:MODEL]")]
    rival: Vec<String>,
    /// The generator for a sprint that fails twice or stalls
    #[arg(long, value_name = "AGENT[:MODEL]")]
    escalate: Option<String>,
    /// A model that the app being built may call, on the run's budget, or none [default: none]
    #[arg(long, value_name = "AGENT[:MODEL]")]
    app_model: Option<String>,
    /// The project's own check, such as its tests, run before each grading
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    #[command(flatten)]
    accept: AcceptChoices,
    /// A host or local port that agents may reach, beyond the package registries; may be repeated
    #[arg(long, value_name = "HOST")]
    allow: Vec<crate::run::Host>,
    /// A config file that overrides your own
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub cast: RoleChoices,
    #[command(flatten)]
    pub inputs: InputChoices,
    #[command(flatten)]
    switches: SwitchArgs,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Overrides of the mode's switches")]
struct SwitchArgs {
    /// What the planner writes
    #[arg(long, value_parser = one_of::<Planning>())]
    planner: Option<Planning>,
    /// Build in sprints
    #[arg(long, value_name = "on|off", value_parser = on_or_off)]
    sprints: Option<bool>,
    /// Agree a contract before building
    #[arg(long, value_name = "on|off", value_parser = on_or_off)]
    contract: Option<bool>,
    /// When the evaluator grades
    #[arg(long, value_parser = one_of::<Evaluation>())]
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

/// The choices that the demo shares with a real run.
#[derive(Clone, Copy)]
pub struct Supervision {
    pub gates: Option<GatePolicy>,
    pub sandbox: bool,
    /// Nobody watches, so the gates ask nobody unless they are told to.
    pub headless: bool,
}

impl Default for Supervision {
    fn default() -> Self {
        Self { gates: None, sandbox: true, headless: false }
    }
}

/// A run that has passed every check, and does not exist yet.
pub struct CheckedRun {
    prompt: String,
    setup: Setup,
    criteria: Resolved,
    config: Config,
    inputs: CheckedInputs,
}

impl CheckedRun {
    pub async fn new(
        paths: &Paths,
        prompt: &str,
        dir: &Path,
        choices: RunChoices,
        supervision: Supervision,
    ) -> Result<Self> {
        let (team, notice) = team_config(paths, dir, choices.config.as_deref()).map_err(bad_input)?;
        let config =
            Config::layered(paths, team.as_ref().map(|team| team.config.clone()), choices.config.as_deref())
                .map_err(bad_input)?;
        Self::check(prompt.trim(), dir, supervision, choices, (config, team, notice), paths)
            .await
            .map_err(bad_input)
    }

    /// The demo is the same for everyone, so the user's config has no say in its set-up.
    pub async fn demo(
        paths: &Paths,
        dir: Option<PathBuf>,
        fast: bool,
        supervision: Supervision,
    ) -> Result<Self> {
        let dir =
            dir.unwrap_or_else(|| paths.data.join(format!("demos/moon-{:05}", fastrand::u32(..100_000))));
        let choices = RunChoices {
            criteria: Some(demo::CRITERIA.to_owned()),
            cast: RoleChoices::of("demo", demo::model(fast)),
            ..RunChoices::default()
        };
        Config::load(paths, None).map_err(bad_input)?;
        let mut checked = Self::check(demo::PROMPT, &dir, supervision, choices, Default::default(), paths)
            .await
            .map_err(bad_input)?;
        if !checked.setup.project.fresh {
            return Err(bad_input("the demo needs a new or empty folder"));
        }
        checked.setup.demo = true;
        Ok(checked)
    }

    /// One step that tries an agent. What the config says about projects and the harness does not apply.
    pub async fn trial(paths: &Paths, prompt: &str, dir: &Path, choices: RunChoices) -> Result<Self> {
        let choices = RunChoices { mode: Some(Mode::Solo), criteria: Some("software".to_owned()), ..choices };
        Self::without_project(paths, prompt, dir, choices).await
    }

    pub(super) async fn without_project(
        paths: &Paths,
        prompt: &str,
        dir: &Path,
        choices: RunChoices,
    ) -> Result<Self> {
        let mut config = Config::load(paths, choices.config.as_deref())?;
        (config.check, config.setup, config.switches, config.app_model) = Default::default();
        let supervision = Supervision { gates: Some(GatePolicy::Never), ..Supervision::default() };
        Self::check(prompt, dir, supervision, choices, (config, None, None), paths).await
    }

    async fn check(
        prompt: &str,
        dir: &Path,
        supervision: Supervision,
        choices: RunChoices,
        (config, team, team_notice): (Config, Option<TeamConfig>, Option<String>),
        paths: &Paths,
    ) -> Result<Self> {
        check_text("the prompt", prompt).map_err(Report::msg)?;
        // The trial of the sandbox is the slowest check, so the others run meanwhile.
        let support = supervision.sandbox.then(|| tokio::task::spawn_blocking(sandbox::support));
        let mode = choices.mode.or(config.mode).unwrap_or(Mode::Sprints);
        let SwitchArgs { planner, sprints, contract, evaluator, all_rounds } = choices.switches;
        let switches = SwitchChoices { planner, sprints, contract, evaluator, all_rounds }
            .over(config.switches.over(mode.switches()))
            .made_consistent();
        let cast = choices.cast.cast(&config, &switches)?;
        let budget = choices.budget.or(config.budget).unwrap_or_default();
        let generator = |choice: &String| choices.cast.other_generator(&config, choice);
        let rivals = choices.rival.iter().map(generator).collect::<Result<Vec<_>>>()?;
        let escalation = choices.escalate.as_ref().map(generator).transpose()?;
        let app_model = roles::app_model(choices.app_model.as_deref(), &config)?;
        let attempts = attempts(choices.attempts, rivals.len() as u32, &config, &switches)?;

        Prompts::load(paths)?;
        let origin = Origin::inspect(dir).await?;
        let mut inputs = choices.inputs.check(&origin, &config, &switches).await?;
        inputs.inputs.notices.extend(team_notice);
        inputs.inputs.team_config = team.as_ref().map(|team| team.config.text.clone());
        let criteria = match choices.criteria.as_deref().or(config.criteria.as_deref()) {
            // The run gets the text that was trusted, whatever becomes of the file.
            Some(chosen) => {
                match team.and_then(|team| team.criteria).filter(|own| own.path == Path::new(chosen)) {
                    Some(own) => Resolved::copy_of(own)?,
                    None => criteria::resolve(paths, chosen)?,
                }
            }
            None => {
                let (name, reason) = criteria::default_for(mode, origin.is_web_app().await?, prompt);
                let notice =
                    |reason| format!("The criteria are {name}, since {reason}. --criteria chooses others.");
                inputs.inputs.notices.extend(reason.filter(|_| switches.uses(Role::Evaluator)).map(notice));
                criteria::resolve(paths, name)?
            }
        };
        let Origin { project, unmerged, .. } = origin;
        if criteria.criteria.browser {
            mcp::find_browser(&config)?;
        }
        let mut sandbox_gaps = Vec::new();
        if let Some(support) = support {
            let support = support.await?;
            support.require()?;
            let open = (config.sandbox.network == NetworkAccess::Open)
                .then_some("reaching any host, since the network is open");
            sandbox_gaps.extend(open.into_iter().chain(support.gaps).map(str::to_owned));
        }
        let check = choices.check.or(config.check.clone()).filter(|command| !command.trim().is_empty());
        ensure!(
            check
                .iter()
                .chain(&inputs.inputs.setup_command)
                .all(|command| Engine::secrets(&config, None).redact(command) == *command),
            "the check or set-up command holds a secret from your environment, which cannot be stored\n\
             hint: Name its variable in pass_env, and write $NAME in the command."
        );
        ensure!(
            check.is_some() || choices.accept.command().is_none(),
            "there is no check whose failures could be accepted\nhint: Name one with --check."
        );
        let unless_told = if supervision.headless { GatePolicy::Never } else { GatePolicy::Always };
        let setup = Setup {
            id: String::new(),
            project,
            mode,
            switches,
            cast,
            rivals,
            escalation,
            app_model,
            limits: Limits {
                attempts,
                max_rounds: choices.max_rounds.unwrap_or(config.limits.max_rounds),
                parallel: choices.parallel.unwrap_or(config.limits.parallel),
                ..config.limits
            },
            budget,
            gates: supervision
                .gates
                .map_or_else(|| config.gates.over(GatePolicies::all(unless_told)), GatePolicies::all),
            criteria_file: PathBuf::new(),
            config_file: choices.config.map(path::absolute).transpose()?,
            check,
            accepted_failures: choices.accept.accepted(),
            sandbox: supervision.sandbox,
            sandbox_gaps,
            allowed_hosts: choices.allow,
            inputs: Arc::new(inputs.inputs.clone()),
            unmerged,
            demo: false,
            forked_from: None,
        };
        setup.agents().try_for_each(|agent| require_price(agent, budget, &config, paths))?;
        Ok(Self { prompt: prompt.to_owned(), setup, criteria, config, inputs })
    }

    /// With no `id`, it gets a random one.
    pub async fn create(self, paths: &Paths, id: Option<&str>) -> Result<NewRun> {
        self.create_and(paths, id, async |_, _| Ok(Vec::new())).await
    }

    /// `more` may add to the run's folder, and gives events for its first record.
    pub(super) async fn create_and(
        self,
        paths: &Paths,
        id: Option<&str>,
        more: impl AsyncFnOnce(&RunDir, &Setup) -> Result<Vec<Event>>,
    ) -> Result<NewRun> {
        NewRun::create(paths, id, async |run| {
            self.inputs.keep(run, &self.setup.project.root)?;
            let criteria_file = run.relative(self.criteria.install(&run.criteria())?);
            let setup = Setup { id: run.id().to_owned(), criteria_file, ..self.setup };
            let more = more(run, &setup).await?;
            let events = [Event::creation(setup, self.criteria.criteria, self.prompt), more].concat();
            Ok(vec![without_secrets(events, &Engine::secrets(&self.config, Some(run)))?])
        })
        .await
    }
}

/// The project's own config if it counts, and what to tell the user of it.
fn team_config(
    paths: &Paths,
    dir: &Path,
    explicit: Option<&Path>,
) -> Result<(Option<TeamConfig>, Option<String>)> {
    let named = explicit.and_then(|file| file.canonicalize().ok());
    let Some(file) = TeamConfig::locate(dir).filter(|file| file.canonicalize().ok() != named) else {
        return Ok((None, None));
    };
    let (trust, team) = TeamConfig::trust_in(paths, &file)?;
    let file = file.display();
    let notice = match trust {
        Trust::Never => {
            format!("{file} is not used, since you have not trusted it. `sprintdeck trust` shows it.")
        }
        // To continue without it could drop the team's check.
        Trust::Changed => bail!(
            "{file} or its criteria have changed since you trusted them\nhint: See them with `sprintdeck trust`, or add --revoke there to continue without."
        ),
        Trust::Trusted => format!("It uses {file}."),
    };
    Ok((team, Some(notice)))
}

/// The config's number holds only in the modes that can use it.
fn attempts(given: Option<u32>, rivals: u32, config: &Config, switches: &Switches) -> Result<u32> {
    let can_choose = switches.uses(Role::Evaluator) && !switches.has_checklist();
    let attempts = given.unwrap_or(if can_choose { config.limits.attempts } else { 1 }.max(rivals + 1));
    ensure!(
        rivals < attempts,
        "{attempts} attempts are too few for the generator and its rivals\nhint: Raise --attempts."
    );
    ensure!(attempts <= Limits::MOST_ATTEMPTS, "a round has at most {} attempts", Limits::MOST_ATTEMPTS);
    ensure!(
        attempts == 1 || can_choose,
        "several attempts need an evaluator to choose among them, and no checklist\n\
         hint: Use the mode sprints, marathon or design."
    );
    Ok(attempts)
}
