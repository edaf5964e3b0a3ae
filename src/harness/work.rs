//! Takes one step from its brief to a valid handoff.

use std::{sync::Arc, time::Duration};

use color_eyre::eyre::{Result, eyre};
use futures_util::future::OptionFuture;

use super::{
    Harness, answer, brief::Brief, checklist, collect::Expected, dialogue::Dialogue, exchange,
    grading::VerdictReader, replay::Suite,
};
use crate::{
    agent::{self, Agent, Halt, Meter, SessionConfig, Turn},
    checks::{self, OpenSandbox, Place},
    run::{
        Activity, Cue, Event, Output, Pause, PauseCause, Purpose, Role, RoleConfig, State, Step, StepId,
        StepKind, halt,
        words::{clip, count, error_text},
    },
    sandbox::Sandbox,
    settings::AgentConfig,
    tools::mcp::Browser,
    workspace::{Checkout, InputFiles, Screening, Workspace, file_changes, tree_id},
};

impl Harness {
    /// Returns when the step is finished, or early when it must begin again in a new conversation.
    pub(super) async fn work(&self, id: StepId) -> Result<(), Halt> {
        let step = self.step(id)?;
        let workspace = self.workspace_for(&step);

        match step.kind() {
            StepKind::Sync => return self.sync(&step, &workspace).await,
            StepKind::Merge => return self.merge(&step, &workspace).await,
            _ => {}
        }
        let checkout = match step.role() {
            _ if step.is_blind() => Checkout::Audit,
            Role::Evaluator => Checkout::Evaluator,
            Role::Planner | Role::Generator => Checkout::Generator,
        };
        // The step of a lane that was closed may still be ending in the same folder.
        let _lock = OptionFuture::from(
            (checkout != Checkout::Audit && step.kind() != StepKind::Replay)
                .then(|| workspace.lock(checkout)),
        )
        .await
        .transpose()?;
        // An audit's folder does not outlive this call.
        if (step.is_untouched() && step.kind() != StepKind::Replay) || checkout == Checkout::Audit {
            if checkout == Checkout::Generator {
                // Better to learn that the project has moved before the work than at its delivery.
                workspace.check_project(self.last_delivered().as_deref()).await?;
                if let Some(commit) = workspace.take_hand_edits().await? {
                    return Err(hand_edit_pause(&commit, &workspace));
                }
            }
            match self.recorder.read(|state| Some(state.compared_in(&step)?.map(|side| side.commit.clone())))
            {
                Some(commits) => workspace.checkout_pair(commits).await?,
                None => workspace.checkout(checkout, &step.commit).await?,
            }
            if checkout == Checkout::Generator && workspace.awaits_setup() {
                self.set_up_generator(&step, &workspace).await?;
            }
        }
        let output = match step.kind() {
            StepKind::Check => Some(self.check(&step, &workspace).await?),
            StepKind::Replay => Some(self.replay(&step, &workspace).await?),
            _ => {
                let is_graded = self.recorder.read(|state| state.setup.switches.uses(Role::Evaluator));
                let will_be_graded = is_graded && checkout == Checkout::Generator && step.side.is_none();
                if will_be_graded && !workspace.has(Checkout::Evaluator) {
                    self.ahead.ask(step.id);
                }
                self.run_agent(&step, &workspace, checkout).await?
            }
        };
        match output {
            Some(output) => self.hand_over(&step, &workspace, checkout, output).await,
            None => Ok(()),
        }
    }

    pub(super) fn workspace_for(&self, step: &Step) -> Workspace {
        let is_main =
            self.recorder.read(|state| matches!(state.lanes[step.lane.index()].purpose, Purpose::Main(_)));
        match step.attempt() {
            Some(number) => self.workspace().in_lane(&format!("{}-attempt-{number}", step.owner)),
            None if step.kind() == StepKind::Compare => self.workspace().at_top(),
            None if is_main || step.is_extra() => self.workspace(),
            None => self.workspace().in_lane(&step.lane.to_string()),
        }
    }

    pub(super) fn step(&self, id: StepId) -> Result<Step> {
        self.recorder.read(|state| state.step(id).cloned()).ok_or_else(|| eyre!("there is no step {id}"))
    }

    /// Commits the files, now that nothing runs in them, and records the step as finished. If they are refused, the
    /// step's next job tells its agent.
    async fn hand_over(
        &self,
        step: &Step,
        workspace: &Workspace,
        checkout: Checkout,
        mut output: Output,
    ) -> Result<(), Halt> {
        let resolves_conflicts = !self.recorder.read(|state| state.conflicts_for(step).is_empty());
        let message = self.commit_message(step, &output);
        let mut commit = step.commit.clone();
        if checkout == Checkout::Generator {
            let now = self.step(step.id)?;
            let told = if let Cue::Correction(told) = &now.cue { told } else { "" };
            let screening = Screening { secrets: self.recorder.secrets(), told };
            let say =
                |line: &str| self.open_transcript(step).map(|mut show| show(&[Activity::Notice(line)])).ok();
            let snapshot = match workspace.snapshot(&commit, &message, &screening).await? {
                Ok(snapshot) => snapshot,
                Err(faults) => {
                    return self.refuse(&now, faults, &workspace.workdir(checkout), |line| _ = say(line));
                }
            };
            snapshot.left_out.inspect(|line| _ = say(line));
            commit = match resolves_conflicts {
                true => workspace.replace_conflicted(&commit, &snapshot.commit, &message).await?,
                false => snapshot.commit,
            };
        }
        if let Output::Build(built) = &mut output {
            built.changed = commit != step.commit;
            let (run, base) = (
                self.recorder.run().path(),
                self.recorder.read(|state| state.round_base(step).map(str::to_owned)),
            );
            let (tree, files) = tokio::try_join!(
                tree_id(run, &commit),
                file_changes(run, base.as_ref().unwrap_or(&step.commit), &commit)
            )?;
            (built.tree, built.files) = (Some(tree), files);
        }
        if let Output::Grading(grading) = &mut output {
            self.recorder.read(|state| state.renumber_findings(step, Arc::make_mut(grading)));
        }
        self.finish_step(step, commit.clone(), output)?;
        if checkout == Checkout::Generator {
            workspace.mark_handed_over(&commit)?;
        }
        Ok(())
    }

    pub(super) fn finish_step(&self, step: &Step, commit: String, output: Output) -> Result<(), Halt> {
        let still_wanted = self.step(step.id)?.is_open();
        Ok(self.recorder.record(still_wanted.then_some(Event::StepFinished {
            step: step.id,
            commit,
            output,
        }))?)
    }

    fn commit_message(&self, step: &Step, output: &Output) -> String {
        let message = match output {
            Output::Build(built) => {
                let summary = crate::run::text::clean(built.report.summary.trim());
                let subject = clip(summary.lines().next().unwrap_or_default(), 72);
                let body = if subject == summary { String::new() } else { format!("{summary}\n\n") };
                format!("{subject}\n\n{body}Sprintdeck-Step: {}", step.label())
            }
            _ => format!("Save the files of step: {}", step.label()),
        };
        self.recorder.secrets().redact(&message).into_owned()
    }

    /// Gives the step's agent a sandbox for as long as it works.
    async fn run_agent(
        &self,
        step: &Step,
        workspace: &Workspace,
        checkout: Checkout,
    ) -> Result<Option<Output>, Halt> {
        let confirmed = self.payers.confirm(&step.agent).await;
        confirmed.map_err(|error| Halt::pause(PauseCause::Account, error_text(&error)))?;
        let definition = self.config.agent(&step.agent.agent)?;
        let (session, mut brief) =
            self.recorder.read(|state| (session(state, step), Brief::new(state, step, definition.kind)));
        if let Some(question) = &step.question {
            let about = self.step(question.about)?;
            let original = self.recorder.read(|state| self::session(state, &about));
            let run = self.recorder.run();
            answer::copy_conversation(&run.session(&original), &run.session(&session)).await?;
        }
        // The conversation continues in later steps, and so is worth keeping in the provider's cache.
        let lasts = step.role() == Role::Generator
            && step.side.is_none()
            && !step.is_extra()
            && self.recorder.read(State::generator_keeps_context);
        let rested = if lasts { self.idle.take(step.lane).await } else { None };
        let browser = match brief.browser && !matches!(step.kind(), StepKind::Plan | StepKind::Review) {
            true => Some(Browser::install(&self.config, workspace, checkout).await?),
            false => None,
        };
        let mut agent = match rested {
            Some((name, agent)) if name == session => agent,
            _ => agent::create(
                self.session_config(step, definition, &session, &mut brief, browser.as_ref()).await?,
            ),
        };
        let policy = match step.kind() {
            StepKind::Review => workspace.policy_for_reviews(),
            _ => workspace.policy(checkout),
        };
        let sandbox = self
            .app_sandboxes(step)
            .open(policy.with(agent.grants()).with(browser.as_ref().map(Browser::grants).unwrap_or_default()))
            .await?;
        OptionFuture::from(browser.as_ref().map(|browser| browser.enter(&sandbox))).await.transpose()?;
        self.install_checks(step, &brief, &sandbox, browser.as_ref()).await?;
        let turn = Turn::open(self.recorder.clone(), step, sandbox.clone())?;
        let working = async {
            let output = self.converse(agent.as_mut(), step, brief, &turn, (workspace, checkout)).await;
            agent.leave().await;
            output
        };
        let output = turn.while_flushing(self.within_time_limit(step, working)).await;
        sandbox.close().await;
        if lasts && !matches!(output, Ok(None)) {
            self.idle.keep(step.lane, session, agent, Meter::new(self.recorder.clone(), step.id));
        }
        output
    }

    /// The saved checks, and the commands that run them and control the app.
    async fn install_checks(
        &self,
        step: &Step,
        brief: &Brief,
        sandbox: &Sandbox,
        browser: Option<&Browser>,
    ) -> Result<()> {
        let mut suite = self.recorder.read(|state| Suite::of(state, state.saved_checks_at(step)));
        suite.files.retain(|_| step.audit.is_none());
        suite.settings.must_listen = brief.browser;
        let place = match step.kind() {
            StepKind::Grade => Place::WorkingFolder,
            StepKind::Build if brief.browser || !suite.files.is_empty() => Place::Copy,
            _ => return Ok(()),
        };
        checks::install(sandbox, &suite.files, suite.settings, place, browser).await
    }

    async fn session_config(
        &self,
        step: &Step,
        definition: AgentConfig,
        session: &str,
        brief: &mut Brief,
        browser: Option<&Browser>,
    ) -> Result<SessionConfig> {
        let (role, role_config) = (step.role(), RoleConfig::clone(&step.agent));
        let mut servers = self.config.mcp_servers(role)?;
        servers.extend(browser.map(Browser::server));
        brief.app_model = self.app_model_brief()?;
        let instructions;
        (instructions, brief.skills) = tokio::try_join!(self.instructions_for(step), self.skills_for(step))?;
        Ok(SessionConfig {
            role,
            definition,
            role_config,
            config: self.config.clone(),
            prompts: self.prompts.clone(),
            system: self.prompts.render(role.into_str(), &brief)?,
            instructions,
            session: self.recorder.run().session(session),
            output_folder: exchange::OUT,
            mcp: servers,
            limits: self.recorder.read(|state| state.setup.limits),
        })
    }

    /// No budget can hold an agent that reports no cost, so the clock does.
    async fn within_time_limit<T>(
        &self,
        step: &Step,
        work: impl Future<Output = Result<T, Halt>>,
    ) -> Result<T, Halt> {
        let mut work = std::pin::pin!(work);
        let minutes = self.recorder.read(|state| state.setup.limits.step_minutes);
        if !step.agent.abilities.meters_cost {
            let used = step.worked.saturating_sub(step.worked_before_resume);
            let left = Duration::from_secs(minutes.saturating_mul(60)).saturating_sub(used);
            if let Ok(done) = tokio::time::timeout(left, &mut work).await {
                return done;
            }
            let limit = count(minutes as usize, "minute");
            let detail = format!(
                "The step has run for {limit}, and its agent reports no cost.\nhint: Resume to give it as long again."
            );
            let pause = Pause::new(PauseCause::TimeLimit, detail);
            self.recorder.record(self.recorder.read(|state| halt(state, step.lane, pause)))?;
        }
        work.await
    }

    /// Lays out what the agent is to find, then talks with it.
    async fn converse(
        &self,
        agent: &mut dyn Agent,
        step: &Step,
        mut brief: Brief,
        turn: &Turn,
        place: (&Workspace, Checkout),
    ) -> Result<Option<Output>, Halt> {
        let say = |line: &str| turn.show(Activity::Notice(line));
        let is_first = |state: &State| state.lineage(step).skip(1).all(Step::is_baseline);
        if step.is_untouched() && !step.is_blind() && self.recorder.read(is_first) {
            self.recorder.read(State::preamble).iter().for_each(|line| say(line));
        }
        let mut verdict = None;
        if step.kind() == StepKind::Grade {
            let reader = tokio::select! {
                started = VerdictReader::start(self, place, turn, step, &brief) => started?,
                halt = turn.halted() => return Err(halt),
            };
            brief.app = verdict.insert(reader).app.clone();
        }
        if !step.is_blind() {
            brief.workplace = Some(self.workplace(step, &turn.sandbox).await?);
        }
        brief.serves |= turn.sandbox.open_file(checks::app::SCRIPT).await.is_ok();
        brief.add_rework(self.recorder.run().path(), &step.commit).await?;
        brief.write_files(&turn.sandbox, &InputFiles::of(self.recorder.run().path())).await?;
        if let Some(question) = &step.question {
            return self.answer(question, agent, turn).await.map(Some);
        }
        let expected = self.recorder.read(|state| Expected::new(state, step));
        if step.kind() == StepKind::Build && step.is_untouched() {
            checklist::write(&turn.sandbox, expected.inputs.checklist_file(), &expected.checklist).await?;
        }
        Dialogue { harness: self, step: step.id, agent, turn, brief: &brief, expected: &expected, verdict }
            .hold()
            .await
    }
}

/// The folder of a step's conversation. A rewind or a reset begins a new one, since the old one remembers
/// what is no longer so. What happens after the step does not change it.
fn session(state: &State, step: &Step) -> String {
    let together = state.steps.iter().filter(|other| other.conversation == step.conversation);
    let resets: u32 = together.filter(|other| other.id <= step.id).map(|other| other.resets).sum();
    format!("{}-{}-{resets}", step.conversation, step.rewinds_before)
}

fn hand_edit_pause(commit: &str, workspace: &Workspace) -> Halt {
    let message = format!(
        "Files in {} were changed by hand after the last handoff, and no build has those changes. They are kept as commit {commit}.\n\
         hint: Resume to continue without them. To have them graded, open `sprintdeck shell` at the next gate and run: git cherry-pick -n {commit}",
        workspace.workdir(Checkout::Generator).display()
    );
    Halt::pause(PauseCause::HandEdit, message)
}
