//! Reads an evaluator's verdict, and tests it: its new checks are run, and its own conduct is looked at.

use std::collections::{HashMap, HashSet};

use color_eyre::eyre::{Result, WrapErr};

use super::{
    Harness,
    app_model::AppSandboxes,
    brief::Brief,
    collect::ask_once,
    evidence,
    exchange::{self, HANDOFF_TRIES, OUT},
};
use crate::{
    agent::Turn,
    checks::{
        self, Runner, Settings,
        app::{self, App},
    },
    run::{
        Activity, Assessment, CheckFile, CheckId, Claim, Grading, GradingTask, Step, Trial, Trials,
        all_valid, both_valid,
        words::{clip, count},
    },
    workspace::{ChangedFile, Checkout, Workspace},
};

const NO_BROWSER: &str =
    "these criteria need the app to be used in the browser, and no browser tool has worked on a page yet";
const NOTHING_RUN: &str = "you have not run the product, and reading it is no evidence; try each item, then write the verdict again";

/// The inner error is worded for the evaluator to act on. The outer one is a fault of this machine.
type Read<T> = Result<Result<T, String>>;

pub struct VerdictReader<'a> {
    harness: &'a Harness,
    workspace: &'a Workspace,
    /// Where an exam's checks are tried, since they could read the other builds in the run's commit store.
    isolated: Option<Workspace>,
    sandboxes: AppSandboxes<'a>,
    checkout: Checkout,
    turn: &'a Turn,
    task: GradingTask,
    settings: Settings,
    pub app: App,
    /// The tracked files that starting the app rewrote, which is not the evaluator's doing.
    rewritten: Vec<ChangedFile>,
    /// So that a corrected handoff pays only for the checks that it changed.
    tried: HashMap<CheckId, (String, Trial)>,
    helpers: Vec<CheckFile>,
}

impl<'a> VerdictReader<'a> {
    /// Starts the app for the grading.
    pub async fn start(
        harness: &'a Harness,
        (workspace, checkout): (&'a Workspace, Checkout),
        turn: &'a Turn,
        step: &Step,
        brief: &Brief,
    ) -> Result<Self> {
        let settings = Settings::new(brief.browser, harness.command_limit());
        let changed = async |look: bool| match look {
            true => workspace.changed_tracked_files(checkout, &step.commit).await,
            false => Ok(Vec::new()),
        };
        let is_set_up = harness.recorder.read(|state| state.setup.inputs.setup_command.is_some());
        let earlier = changed(!step.is_untouched()).await?;
        let app = app::start(&turn.sandbox, settings, |line| turn.show(Activity::Notice(line))).await?;
        let mut rewritten = changed(is_set_up || !matches!(app, App::NoScript)).await?;
        rewritten.retain(|file| !earlier.contains(file));
        let (task, tried, helpers) = (brief.grading.clone(), HashMap::new(), Vec::new());
        let sandboxes = harness.app_sandboxes(step);
        let isolated = match step.is_exam() {
            true => Some(harness.workspace().in_lane(&step.lane.to_string()).with_only(&step.commit).await?),
            false => None,
        };
        Ok(Self {
            harness,
            workspace,
            isolated,
            sandboxes,
            checkout,
            turn,
            task,
            settings,
            app,
            rewritten,
            tried,
            helpers,
        })
    }

    pub async fn read(&mut self, step: &Step, brief: &Brief) -> Read<Grading> {
        let validate = |assessment: &Assessment| self.task.validate(assessment, &brief.criteria);
        let assessment = exchange::json(&self.turn.sandbox, &format!("{OUT}/verdict.json"), validate).await;
        let transcript = self.turn.transcript_path();
        let commands = tokio::task::spawn_blocking(|| evidence::commands_run(&transcript?)).await?;
        let commands = commands.wrap_err("cannot read the transcript")?;
        let failed_start = self.app.finding();
        let lacks_browser = brief.criteria.browser && !step.used_browser && failed_start.is_none();
        // These are the evaluator's mistakes, so it gets a chance before the generator pays for them.
        let browsed = if lacks_browser { ask_once(step, NO_BROWSER.to_owned()) } else { Ok(()) };
        let mut assessment = match assessment {
            Ok(assessment) => assessment,
            Err(error) => {
                return Ok(Err([error].into_iter().chain(browsed.err()).collect::<Vec<_>>().join("\n")));
            }
        };
        for finding in &mut assessment.findings {
            finding.screenshot.take_if(|name| !step.screenshots.contains(name));
        }
        let blockers = failed_start.iter().map(|finding| finding.title.clone());
        let blockers = blockers.chain(lacks_browser.then(|| "No browser was used".to_owned())).collect();
        assessment.findings.splice(..0, failed_start.clone());
        self.harness.recorder.read(|state| {
            state.identify_findings(step, &mut assessment);
            let of_start = state
                .findings_at(step)
                .into_iter()
                .filter(|entry| entry.finding.title == app::DOES_NOT_START);
            assessment.fixed.extend(of_start.filter(|_| failed_start.is_none()).map(|entry| entry.id));
        });

        let trials = self.try_checks(step, &assessment, brief.browser).await?;
        let has_checks = trials.as_ref().is_ok_and(|trials| !trials.claims.is_empty());
        let ran_nothing = commands.is_empty() && !has_checks && failed_start.is_none() && !lacks_browser;
        let omissions =
            self.task.omissions(&assessment).into_iter().chain(ran_nothing.then(|| NOTHING_RUN.to_owned()));
        let lapses = all_valid(omissions.map(|omission| ask_once(step, omission)).chain([browsed]));
        let mut trials = match both_valid(trials, lapses) {
            Ok((trials, ())) => trials,
            Err(error) => return Ok(Err(error)),
        };
        trials.passed_before = self.passed_before(step, &trials).await?;

        let mut grading = self.task.conclude(assessment, trials);
        for (proof, item) in grading
            .proofs
            .iter_mut()
            .zip(&grading.assessment.items)
            .filter(|(proof, _)| proof.file.is_none() || proof.guard)
        {
            proof.commands = evidence::commands_behind(item, &commands);
        }
        grading.blockers = blockers;
        grading.void =
            self.changed_files(step).await?.or(ran_nothing.then(|| "The grading ran nothing".to_owned()));
        Ok(Ok(grading))
    }

    /// It is not sent back for this: all that it saw may have come from its own repair.
    async fn changed_files(&self, step: &Step) -> Result<Option<String>> {
        let mut changed = self.workspace.changed_tracked_files(self.checkout, &step.commit).await?;
        changed.retain(|file| !self.rewritten.contains(file));
        let names: Vec<_> = changed.iter().map(|file| &*file.path).collect();
        Ok((!names.is_empty())
            .then(|| format!("Tracked files changed during the grading: {}", clip(&names.join(", "), 200))))
    }

    /// A check that is at fault goes back, but never stops the run: at the last try it is left out instead.
    async fn try_checks(&mut self, step: &Step, assessment: &Assessment, has_browser: bool) -> Read<Trials> {
        let mut names = assessment
            .items
            .iter()
            .map(|item| &item.check)
            .chain(assessment.findings.iter().map(|found| &found.check));
        if (step.audit.is_some() && !step.is_exam()) || names.all(Option::is_none) {
            return Ok(Ok(Trials::default()));
        }
        let is_last_try = step.rejections + 1 >= HANDOFF_TRIES;
        let (claims, files) = match self.claims(step, assessment, has_browser).await {
            Ok(found) => found,
            Err(_) if is_last_try => Default::default(),
            Err(error) => return Ok(Err(error)),
        };
        let helpers: Vec<_> = files.iter().filter(|file| !checks::is_check(&file.file)).cloned().collect();
        if std::mem::replace(&mut self.helpers, helpers) != self.helpers {
            self.tried.clear();
        }
        let is_new = |file: &&CheckFile| {
            checks::is_check(&file.file)
                && self.tried.get(&file.file).is_none_or(|(source, _)| *source != file.source)
        };
        let new: Vec<_> = files.iter().filter(is_new).collect();
        if !new.is_empty() {
            let say = |line: &str| self.turn.show(Activity::Notice(line));
            say(&format!("Trying {} on a clean checkout", count(new.len(), "new check")));
            let paths: Vec<_> = new.iter().map(|file| file.file.clone()).collect();
            let trials = self.runner().trial(&step.commit, &files, &paths, say).await?;
            self.tried.extend(
                new.into_iter()
                    .zip(trials)
                    .map(|(file, trial)| (file.file.clone(), (file.source.clone(), trial))),
            );
        }
        let claims: Vec<_> =
            claims.into_iter().map(|claim| (claim.clone(), self.tried[&claim.file].1.clone())).collect();
        let borne_out = all_valid(
            claims.iter().filter(|_| !is_last_try).map(|(claim, trial)| claim.is_borne_out_by(trial)),
        );
        Ok(borne_out.map(|()| Trials { files, claims, passed_before: HashSet::new() }))
    }

    /// With the files of those checks, and the files that they share.
    async fn claims(
        &self,
        step: &Step,
        assessment: &Assessment,
        has_browser: bool,
    ) -> Result<(Vec<Claim>, Vec<CheckFile>), String> {
        let drafts = checks::read_drafts(&self.turn.sandbox, &format!("{OUT}/checks")).await?;
        let names = drafts.iter().map(|(name, _)| name.as_str());
        let can_run = |name: &&str| checks::is_check(name) && (has_browser || !checks::uses_browser(name));
        let claims = self.task.claims(assessment, &names.filter(can_run).collect::<Vec<_>>())?;
        let files =
            drafts.into_iter().map(|(name, source)| CheckFile { file: CheckId::new(step.id, &name), source });
        let is_wanted = |file: &CheckFile| {
            !checks::is_check(&file.file) || claims.iter().any(|claim| claim.file == file.file)
        };
        let files = files.filter(is_wanted).collect();
        Ok((claims, files))
    }

    async fn passed_before(&self, step: &Step, trials: &Trials) -> Result<HashSet<CheckId>> {
        let passing = trials.claims.iter().filter(|(_, trial)| *trial == Trial::Passes);
        let paths: HashSet<_> = passing.map(|(claim, _)| claim.file.clone()).collect();
        let base = self.harness.recorder.read(|state| state.work_base(step).map(str::to_owned));
        let Some(base) = base.filter(|_| !paths.is_empty() && !step.is_exam()) else {
            return Ok(HashSet::new());
        };
        self.turn.show(Activity::Notice("Trying them on the commit from before this work"));
        let ran = self.runner().run_once(&base, &trials.files, &Vec::from_iter(paths)).await?;
        Ok(ran.results.into_iter().filter(|result| result.passed).map(|result| result.file).collect())
    }

    fn runner(&self) -> Runner<'_> {
        self.sandboxes.runner(self.isolated.as_ref().unwrap_or(self.workspace), self.settings)
    }
}
