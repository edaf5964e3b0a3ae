//! Takes one step from its brief to a valid handoff.

use std::time::Duration;

use color_eyre::eyre::{Result, eyre};

use super::{Harness, app, brief::Brief, checklist, collect::Expected, dialogue::Dialogue, idle_agents};
use crate::{
    agent::{self, Agent, Halt, Meter, SessionConfig, Turn},
    run::{
        Activity, Event, Output, Pause, PauseCause, Role, RoleConfig, State, Step, StepId, StepKind,
        words::{clip, count},
    },
    sandbox::Sandbox,
    tools::mcp,
    workspace::{Checkout, Workspace},
};

impl Harness {
    /// Returns when the step is finished, or early when it must begin again in a new conversation.
    pub(super) async fn work(&self, id: StepId) -> Result<(), Halt> {
        let (step, workspace) = (self.step(id)?, self.workspace());
        let checkout = match (step.kind(), step.kind().role()) {
            (StepKind::Audit, _) => Checkout::Audit,
            (_, Role::Evaluator) => Checkout::Evaluator,
            _ => Checkout::Generator,
        };
        // An audit's folder does not outlast this call.
        if step.is_untouched() || checkout == Checkout::Audit {
            if checkout == Checkout::Generator {
                // Better to hear that the project has moved before the work than at its delivery.
                workspace.check_project(self.last_delivered().as_deref()).await?;
            }
            workspace.checkout(checkout, &step.commit).await?;
            workspace.reset_exchange(checkout).await?;
        }
        let output = match step.kind() {
            StepKind::Check => Some(self.check(&step, &workspace).await?),
            _ => self.run_agent(&step, &workspace, checkout).await?,
        };
        match output {
            Some(output) => self.hand_over(&step, &workspace, checkout, output).await,
            None => Ok(()),
        }
    }

    pub(super) fn step(&self, id: StepId) -> Result<Step> {
        self.recorder.read(|state| state.step(id).cloned()).ok_or_else(|| eyre!("there is no step {id}"))
    }

    /// Commits the files, now that nothing runs in them, and records the step as finished.
    async fn hand_over(
        &self,
        step: &Step,
        workspace: &Workspace,
        checkout: Checkout,
        mut output: Output,
    ) -> Result<(), Halt> {
        let commit = match checkout {
            Checkout::Generator => {
                workspace.snapshot(&step.commit, &self.commit_message(step, &output)).await?
            }
            _ => step.commit.clone(),
        };
        match &mut output {
            Output::Build(built) => built.changed = commit != step.commit,
            Output::Grading(grading) => {
                self.recorder.read(|state| state.identify_findings(&mut grading.assessment))
            }
            _ => {}
        }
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
        let (session, lasts) =
            self.recorder.read(|state| (idle_agents::session(state, step), idle_agents::lasts(state, step)));
        let brief = self.recorder.read(|state| Brief::new(state, step));
        let rested = if lasts { self.idle.recall().await } else { None };
        let mut agent = match rested {
            Some((name, agent)) if name == session => agent,
            _ => agent::create(self.session_config(step, &session, &brief)?),
        };
        let sandbox = Sandbox::open(workspace.policy(checkout).with(agent.grants())).await?;
        let turn = Turn::open(self.recorder.clone(), step.id, sandbox.clone())?;
        let working = async {
            let output = self.converse(agent.as_mut(), step, brief, &turn).await;
            agent.leave(&turn).await;
            output
        };
        let output = turn.while_flushing(self.within_time_limit(step, working)).await;
        sandbox.close().await;
        if lasts && !matches!(output, Ok(None)) {
            self.idle.rest(session, agent, Meter::new(self.recorder.clone(), step.id));
        }
        output
    }

    fn role_config(&self, step: &Step) -> RoleConfig {
        self.recorder.read(|state| match state.audit_of(step.id) {
            Some(audit) => audit.evaluator.clone(),
            None => state.setup.cast[step.kind().role()].clone(),
        })
    }

    fn session_config(&self, step: &Step, session: &str, brief: &Brief) -> Result<SessionConfig> {
        let (role, role_config) = (step.kind().role(), self.role_config(step));
        let mut servers = self.config.mcp_servers(role)?;
        if brief.browser && !matches!(step.kind(), StepKind::Plan | StepKind::Review) {
            servers.push(mcp::browser_server(&self.config)?);
        }
        Ok(SessionConfig {
            role,
            definition: self.config.agent(&role_config.agent)?,
            role_config,
            config: self.config.clone(),
            prompts: self.prompts.clone(),
            system: self.prompts.render(role.name(), brief)?,
            session: self.recorder.run().session(session),
            output_folder: super::collect::OUT,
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
        if !self.role_config(step).abilities.meters_cost {
            let used = step.worked.saturating_sub(step.worked_before_resume);
            let left = Duration::from_secs(minutes.saturating_mul(60)).saturating_sub(used);
            if let Ok(done) = tokio::time::timeout(left, &mut work).await {
                return done;
            }
            let limit = count(minutes as usize, "minute");
            let detail = format!(
                "The step has run for {limit}, and its agent reports no cost. Resume to give it as long again."
            );
            self.recorder.record([match step.kind() {
                StepKind::Audit => Event::AuditsDropped { reason: detail },
                _ => Event::Paused(Pause::new(PauseCause::TimeLimit, detail)),
            }])?;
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
    ) -> Result<Option<Output>, Halt> {
        let say = |line: &str| turn.show(Activity::Notice(line));
        let is_first = |state: &State| {
            state.lineage(step).skip(1).all(|earlier| earlier.task.sprint == 0 && earlier.checked().is_some())
        };
        if step.is_untouched() && step.kind() != StepKind::Audit && self.recorder.read(is_first) {
            self.recorder.read(State::preamble).iter().for_each(|line| say(line));
        }
        let mut _running = None;
        if matches!(step.kind(), StepKind::Grade | StepKind::Audit) {
            (brief.app, _running) = tokio::select! {
                started = app::start(&turn.sandbox, brief.browser, self.command_limit(), say) => started?,
                halt = turn.halted() => return Err(halt),
            };
        }
        brief.write_files(&turn.sandbox).await?;
        let expected = self.recorder.read(|state| Expected::new(state, step, &brief));
        if step.kind() == StepKind::Build && step.is_untouched() {
            checklist::write(&turn.sandbox, &expected.checklist).await?;
        }
        Dialogue { harness: self, step: step.id, agent, turn, brief: &brief, expected: &expected }
            .hold()
            .await
    }
}
