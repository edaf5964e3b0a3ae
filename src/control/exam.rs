//! Creates the run of an exam for evaluators. It builds nothing, so it has ended from the start and has only audits.

use std::path::PathBuf;

use color_eyre::eyre::{OptionExt, Result, ensure};
use strum::VariantArray;

use super::{CheckedRun, RoleChoices, RunChoices, one_of};
use crate::{
    exam::{App, Build, BuildKind, ExamPlan},
    harness,
    run::{Budget, Criteria, Effort, Ending, Event, Mode, Outcome, RequestId, Role, RoleConfig},
    settings::{Config, Paths, criteria},
    store::RunDir,
};

const TITLE: &str = "Exam for the evaluator";

#[derive(clap::Args)]
#[group(requires = "exam")]
pub struct ExamChoices {
    /// web, game or cli, or one build such as web/sound; may be repeated [default: all]
    #[arg(long, value_name = "APP[/BUILD]", conflicts_with = "run")]
    only: Vec<String>,
    /// The evaluator's agent [default: as in a run]
    #[arg(long, value_name = "NAME", conflicts_with = "run")]
    agent: Option<String>,
    /// Its model
    #[arg(long, value_name = "ID", conflicts_with = "run")]
    model: Option<String>,
    /// How hard the model thinks
    #[arg(long, value_parser = one_of::<Effort>(), conflicts_with = "run")]
    effort: Option<Effort>,
    /// The criteria for every app [default: the set that suits each]
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "run")]
    criteria: Option<String>,
    /// A config file that overrides your own
    #[arg(long, value_name = "FILE", conflicts_with = "run")]
    config: Option<PathBuf>,
    /// The most to spend on the whole exam, or none [default: 50]
    #[arg(long, value_name = "USD")]
    pub budget: Option<Budget>,
}

/// An exam that has passed every check, and does not exist yet.
pub struct CheckedExam {
    run: CheckedRun,
    apps: Vec<ChosenApp>,
    pub evaluator: RoleConfig,
    pub config: Config,
}

struct ChosenApp {
    app: App,
    builds: Vec<BuildKind>,
    criteria: Criteria,
}

impl ExamChoices {
    fn apps(&self, paths: &Paths) -> Result<Vec<ChosenApp>> {
        let (apps, mut chosen) = (App::all()?, Vec::new());
        let is_meant =
            |name: &str, app: &App, kind| name == app.name || name == format!("{}/{kind}", app.name);
        for name in &self.only {
            ensure!(
                apps.iter().any(|app| BuildKind::VARIANTS.iter().any(|&kind| is_meant(name, app, kind))),
                "the exam has no {name:?}\nhint: Name one of {}, and add /sound, /tuning or /held-out for one build.",
                Vec::from_iter(apps.iter().map(|app| app.name)).join(", ")
            );
        }
        for app in apps {
            let mut builds = BuildKind::VARIANTS.to_vec();
            builds.retain(|&kind| {
                self.only.is_empty() || self.only.iter().any(|name| is_meant(name, &app, kind))
            });
            if builds.is_empty() {
                continue;
            }
            let criteria = criteria::resolve(paths, self.criteria_for(&app))?.criteria;
            ensure!(
                app.has_pages() || !criteria.browser,
                "these criteria need a browser, and the app {} has no pages\nhint: Choose the other apps with --only.",
                app.name
            );
            chosen.push(ChosenApp { app, builds, criteria });
        }
        Ok(chosen)
    }

    fn criteria_for(&self, app: &App) -> &str {
        self.criteria.as_deref().unwrap_or(app.criteria)
    }
}

impl CheckedExam {
    pub async fn new(paths: &Paths, choices: &ExamChoices) -> Result<Self> {
        let apps = choices.apps(paths)?;
        ensure!(
            which::which("node").is_ok(),
            "the exam's apps need Node.js\nhint: Install version 20.6 or later."
        );
        let config = Config::load(paths, choices.config.as_deref())?;
        // A fallback's findings would count for the agent that is examined.
        let mut cast = RoleChoices::without_fallback();
        (cast.agent, cast.model, cast.effort) =
            (choices.agent.clone(), choices.model.clone(), choices.effort);
        let evaluator = cast.role_config(&config, Role::Evaluator)?;
        // The other roles never work, and so must not need a set-up of their own.
        (cast.agent, cast.model) = (Some(evaluator.agent.clone()), evaluator.model.clone());

        // A run checks for a browser only if its own criteria need one.
        let neediest =
            apps.iter().max_by_key(|chosen| chosen.criteria.browser).ok_or_eyre("the exam has no app")?;
        let mut run = RunChoices::default();
        (run.mode, run.criteria) =
            (Some(Mode::Marathon), Some(choices.criteria_for(&neediest.app).to_owned()));
        (run.cast, run.budget, run.config) = (cast, choices.budget, choices.config.clone());
        // Nothing is ever delivered there.
        let project = paths.data.join("exam");
        Ok(Self {
            run: CheckedRun::without_project(paths, TITLE, &project, run).await?,
            apps,
            evaluator,
            config,
        })
    }

    pub fn gradings(&self) -> usize {
        self.apps.iter().map(|chosen| chosen.builds.len()).sum()
    }

    pub async fn create(self, paths: &Paths) -> Result<RunDir> {
        let created = self.run.create_and(paths, None, async |run, setup| {
            let workspace = harness::client_workspace(paths, run, setup, &self.config);
            let (commit, mut builds) = (workspace.prepare().await?, Vec::new());
            for ChosenApp { app, builds: kinds, criteria } in &self.apps {
                builds.extend(Build::store(&workspace, app, kinds, criteria, &self.evaluator).await?);
            }
            ExamPlan { builds }.save(run)?;
            let detail =
                format!("It is an exam. For its results: sprintdeck calibrate --exam --run {}", run.id());
            let ending = Ending { outcome: Outcome::Finished, detail };
            Ok(vec![Event::Prepared { commit }, Event::Ended { request: RequestId(1), ending }])
        });
        Ok(created.await?.run)
    }
}
