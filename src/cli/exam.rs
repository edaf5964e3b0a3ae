//! `calibrate --exam`: what does the evaluator find in apps whose faults are known?

use std::time::Duration;

use color_eyre::eyre::{Result, eyre};

use super::{
    audits::{agrees_to_spend, audit_and_wait},
    bad_input,
    target::Target,
    terminal::{is_interactive, say, say_json, warn},
};
use crate::{
    control::{CheckedExam, ExamChoices, require_price, wait_until_engine_leaves},
    exam::{ExamPlan, Results},
    link::{self, Follower},
    run::{
        Command, RoleConfig, rough_cost_of_gradings,
        words::{error_text, split_hint},
    },
    settings::{Config, Paths},
    store::{self, RunDir},
};

const ENGINE_LEAVES_WITHIN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "The exam")]
pub struct Args {
    /// Grade small apps with planted faults instead; with --run, continue that exam and report it
    #[arg(long)]
    pub exam: bool,
    #[command(flatten)]
    choices: ExamChoices,
    /// Start each grading when the last has ended [default: three at once]
    #[arg(long, requires = "exam")]
    one_at_a_time: bool,
    /// Do only this many of the gradings that are left; 0 only reports
    #[arg(long, value_name = "N", requires = "exam")]
    next: Option<usize>,
    /// Also name the held-out faults, and what was said of their builds
    #[arg(long, requires = "exam")]
    show_held_out: bool,
}

#[derive(Clone, Copy)]
pub struct Manner {
    pub yes: bool,
    pub json: bool,
}

pub async fn run(args: &Args, target: &Target, manner: Manner, paths: &Paths) -> Result<()> {
    let run = match target.is_named() {
        true => args.reopen(target.to_read(paths)?, manner, paths).await?,
        false => args.create(manner, paths).await?,
    };
    let Some(run) = run else {
        warn("Nothing was spent.");
        return Ok(());
    };
    let plan = ExamPlan::load(&run)?;
    let graded = args.grade(&run, &plan).await;
    warn("Matching what was reported to the faults. This runs the evaluator's checks, and costs nothing.");
    let results = Results::of(paths, &run, &store::load(&run)?, &plan, args.show_held_out).await?;
    if manner.json {
        say_json(&results)?
    } else {
        say(results)
    }
    graded.map_err(|error| {
        let text = error_text(&error);
        let (what, hint) = split_hint(&text);
        let advice = hint.map(|hint| format!("{hint} ")).unwrap_or_default();
        eyre!(
            "{what}\nhint: {advice}To do the rest: sprintdeck calibrate --exam --run {} [--budget USD]",
            run.id()
        )
    })
}

impl Args {
    async fn create(&self, manner: Manner, paths: &Paths) -> Result<Option<RunDir>> {
        let exam = CheckedExam::new(paths, &self.choices).await.map_err(bad_input)?;
        if !self.is_agreed(exam.gradings(), &exam.evaluator, &exam.config, manner)? {
            return Ok(None);
        }
        let run = exam.create(paths).await?;
        warn(format!("If this is cut short, continue with: sprintdeck calibrate --exam --run {}", run.id()));
        Ok(Some(run))
    }

    async fn reopen(&self, run: RunDir, manner: Manner, paths: &Paths) -> Result<Option<RunDir>> {
        let plan = ExamPlan::load(&run).map_err(bad_input)?;
        let mut follower = Follower::open(run.clone())?;
        while follower.engine_alive && follower.state.pending_audits().next().is_some() {
            follower.changed(|_, _| {}).await?;
        }
        // Only a new engine reads this command's environment.
        wait_until_engine_leaves(&run, ENGINE_LEAVES_WITHIN).await;
        let (setup, left) = (&follower.state.setup, plan.ungraded(&follower.state).len());
        let (config, evaluator) = (Config::of_run(paths, setup).map_err(bad_input)?, &setup.cast.evaluator);
        require_price(evaluator, self.choices.budget.unwrap_or(setup.budget), &config, paths)
            .map_err(bad_input)?;
        if !self.is_agreed(left, evaluator, &config, manner)? {
            return Ok(None);
        }
        if let budget @ Some(_) = self.choices.budget {
            link::send(&run, Command::SetLimits { budget, rounds: None, resume: false }).await?;
        }
        Ok(Some(run))
    }

    fn is_agreed(
        &self,
        left: usize,
        evaluator: &RoleConfig,
        config: &Config,
        manner: Manner,
    ) -> Result<bool> {
        let gradings = left.min(self.next.unwrap_or(left));
        if gradings == 0 {
            return Ok(true);
        }
        warn(format!("The evaluator is {evaluator}, paid by: {}.", evaluator.abilities.payer));
        let price = evaluator.model.as_ref().and_then(|model| config.model(model).price(0));
        let agreed = agrees_to_spend(
            gradings,
            price.map(|price| rough_cost_of_gradings(gradings, price.output)),
            manner.yes,
        )?;
        match manner.yes || is_interactive() {
            true => Ok(agreed),
            false => {
                Err(bad_input("the exam spends money, and there is no terminal to ask at\nhint: Pass --yes."))
            }
        }
    }

    async fn grade(&self, run: &RunDir, plan: &ExamPlan) -> Result<()> {
        let mut left = plan.ungraded(&store::load(run)?);
        // An evaluator can see its step's number, which must not tell the kind of build.
        fastrand::shuffle(&mut left);
        left.truncate(self.next.unwrap_or(usize::MAX));
        for builds in left.chunks(if self.one_at_a_time { 1 } else { usize::MAX }) {
            warn(format!("Grading {}.", Vec::from_iter(builds.iter().map(|build| build.name())).join(", ")));
            audit_and_wait(run, builds.iter().map(|build| build.audit.clone()).collect()).await?;
        }
        Ok(())
    }
}
