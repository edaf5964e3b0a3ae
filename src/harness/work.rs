//! Takes one step from its brief to a valid handoff.

use std::time::Duration;

use color_eyre::eyre::{Result, eyre};

use super::{
    Harness,
    app::{self, App},
    brief::Brief,
    checklist,
    collect::{self, Expected},
    crew,
};
use crate::{
    agent::{self, Agent, Halt, Hire, Message, Meter, Turn},
    run::{
        Activity, Casting, ContextPolicy, Cue, Event, Output, Pause, PauseCause, Role, Step, StepId,
        StepKind,
        words::{clip, count},
    },
    sandbox::Sandbox,
    workspace::{Seat, Workspace},
};

/// How many handoffs in a row may be refused before a person is asked.
const HANDOFF_TRIES: u32 = 3;

impl Harness {
    /// Returns when the step is finished, or early when it must begin again in a new conversation.
    pub(super) async fn work(&self, id: StepId) -> Result<(), Halt> {
        let (step, workspace) = (self.step(id)?, self.workspace());
        let seat = match (step.kind(), step.kind().role()) {
            (StepKind::Audit, _) => Seat::Audit,
            (_, Role::Evaluator) => Seat::Evaluator,
            _ => Seat::Generator,
        };
        // An audit's folder does not outlast this call.
        if step.is_untouched() || seat == Seat::Audit {
            let delivered =
                self.recorder.read(|state| state.delivery.clone()).map(|delivery| delivery.commit);
            if seat == Seat::Generator {
                workspace.check_project(delivered.as_deref()).await?;
            }
            workspace.checkout(seat, &step.commit).await?;
            workspace.reset_exchange(seat).await?;
        }
        let output = match step.kind() {
            StepKind::Check => Some(self.check(&step, &workspace).await?),
            _ => self.employ(&step, &workspace, seat).await?,
        };
        match output {
            Some(output) => self.hand_over(&step, &workspace, seat, output).await,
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
        seat: Seat,
        mut output: Output,
    ) -> Result<(), Halt> {
        let commit = match seat {
            Seat::Generator => workspace.snapshot(&step.commit, &self.commit_message(step, &output)).await?,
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
                format!("{subject}\n\n{body}Sprintdeck-Step: {}", step.task)
            }
            _ => format!("Save the files of step: {}", step.task),
        };
        self.recorder.secrets().redact(&message).into_owned()
    }

    /// Gives the step's agent a sandbox for as long as it works.
    async fn employ(&self, step: &Step, workspace: &Workspace, seat: Seat) -> Result<Option<Output>, Halt> {
        let (session, lasts) =
            self.recorder.read(|state| (crew::session(state, step), crew::lasts(state, step)));
        let brief = self.recorder.read(|state| Brief::new(state, step));
        let rested = if lasts { self.crew.recall().await } else { None };
        let mut agent = match rested {
            Some((name, agent)) if name == session => agent,
            _ => agent::hire(self.hire(step, &session, &brief)?),
        };
        let sandbox = Sandbox::open(workspace.policy(seat).with(agent.grants())).await?;
        let turn = Turn::open(self.recorder.clone(), step.id, sandbox.clone())?;
        let working = async {
            let preamble = self.recorder.read(|state| {
                match state.steps.iter().find(|step| step.kind() != StepKind::Check) {
                    Some(first) if first.id == step.id && step.is_untouched() => state.preamble(),
                    _ => Vec::new(),
                }
            });
            preamble.iter().for_each(|line| turn.show(Activity::Notice(line)));
            let output = self.converse(agent.as_mut(), step, brief, &turn).await;
            agent.leave(&turn).await;
            output
        };
        let output = turn.attend(self.within_time_limit(step, working)).await;
        sandbox.close().await;
        if lasts && !matches!(output, Ok(None)) {
            self.crew.rest(session, agent, Meter::new(self.recorder.clone(), step.id));
        }
        output
    }

    fn casting(&self, step: &Step) -> Casting {
        self.recorder.read(|state| match state.audit_of(step.id) {
            Some(audit) => audit.evaluator.clone(),
            None => state.setup.cast[step.kind().role()].clone(),
        })
    }

    fn hire(&self, step: &Step, session: &str, brief: &Brief) -> Result<Hire> {
        let (role, casting) = (step.kind().role(), self.casting(step));
        let mut servers = self.config.mcp_servers(role)?;
        if brief.browser && !matches!(step.kind(), StepKind::Plan | StepKind::Review) {
            servers.reserve(1); // BROWSER
        }
        Ok(Hire {
            role,
            definition: self.config.agent(&casting.agent)?,
            casting,
            config: self.config.clone(),
            prompts: self.prompts.clone(),
            system: self.prompts.render(role.name(), brief)?,
            session: self.recorder.run().session(session),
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
        if !self.casting(step).abilities.meters_cost {
            if let Ok(done) =
                tokio::time::timeout(Duration::from_secs(minutes.saturating_mul(60)), &mut work).await
            {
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

    /// Cues the agent until its files are valid. `None` means that its context was reset.
    async fn converse(
        &self,
        agent: &mut dyn Agent,
        step: &Step,
        mut brief: Brief,
        turn: &Turn,
    ) -> Result<Option<Output>, Halt> {
        let (app, _running) = match step.kind() {
            StepKind::Grade | StepKind::Audit => self.start_app(turn, brief.browser).await?,
            _ => (App::NoScript, None),
        };
        brief.app = app;
        brief.write_files(&turn.sandbox).await?;
        let expected = self.recorder.read(|state| Expected::new(state, step, &brief));
        if step.kind() == StepKind::Build && step.is_untouched() {
            checklist::write(&turn.sandbox, &expected.checklist).await?;
        }
        let task = self.prompts.render(brief.template(), &brief)?;
        // The operator may have mended a refused handoff by hand during the pause.
        let mut needs_turn = !matches!(step.cue, Cue::Correction(_)) || step.cue_heard || step.rejections > 0;
        loop {
            if needs_turn && !self.cue(agent, &self.step(step.id)?, &task, &brief, turn).await? {
                continue;
            }
            let step = self.step(step.id)?;
            let collected = match step.cue {
                Cue::Notes(_) => collect::notes(&turn.sandbox).await.map(Err),
                _ => collect::output(&turn.sandbox, &step, &expected).await.map(Ok),
            };
            match collected {
                Ok(Ok(output)) => return Ok(Some(output)),
                Ok(Err(notes)) => return self.reset(&step, notes, turn).map(|()| None),
                Err(error) if needs_turn => self.refuse(&step, error, turn).await?,
                Err(_) => needs_turn = true,
            }
        }
    }

    async fn start_app(
        &self,
        turn: &Turn,
        must_listen: bool,
    ) -> Result<(App, Option<super::script::Script>), Halt> {
        let limit = self.recorder.read(|state| Duration::from_secs(state.setup.limits.command_seconds));
        let started = tokio::select! {
            started = app::start(&turn.sandbox, must_listen, limit, |line| turn.show(Activity::Notice(line))) => started?,
            halt = turn.halted() => return Err(halt),
        };
        Ok(started)
    }

    /// One turn. `false` means that the cue has changed and there is nothing to collect yet.
    async fn cue(
        &self,
        agent: &mut dyn Agent,
        step: &Step,
        task: &str,
        brief: &Brief,
        turn: &Turn,
    ) -> Result<bool, Halt> {
        let render = |name, error: Option<&str>, notes: Option<&str>| {
            self.prompts.render(name, serde_json::json!({ "files": brief.files_to_write(), "task": task, "error": error, "notes": notes }))
        };
        let text = match &step.cue {
            Cue::Notes(error) => render("notes", error.as_deref(), None)?,
            _ if step.cue_heard => render("resume", None, None)?,
            Cue::Brief => task.to_owned(),
            Cue::Correction(error) => render("correction", Some(error), None)?,
            Cue::Takeover(notes) => render("takeover", None, Some(notes))?,
        };
        turn.checkpoint()?;
        turn.show(if step.cue_heard { Activity::Notice("Resumed") } else { Activity::Brief(&text) });
        let natural_break = step.is_untouched() && brief.history.opens_sprint;
        match agent
            .turn(&Message { text, task: task.to_owned(), resuming: step.cue_heard, natural_break }, turn)
            .await
        {
            Err(Halt::ContextFull) => {
                Ok(self.recorder.record([Event::ContextFilled { step: step.id }]).map(|()| false)?)
            }
            ended => ended.map(|()| true),
        }
    }

    fn reset(&self, step: &Step, notes: String, turn: &Turn) -> Result<(), Halt> {
        let tokens = self.recorder.live().borrow().context.map_or(0, |context| context.tokens);
        turn.show(Activity::Notice(&format!(
            "Context reset at {tokens} tokens; a fresh agent takes over from handoff.md"
        )));
        let cut =
            Event::ContextCut { step: step.id, policy: ContextPolicy::Reset, tokens, notes: Some(notes) };
        Ok(self.recorder.record([cut])?)
    }

    async fn refuse(&self, step: &Step, error: String, turn: &Turn) -> Result<(), Halt> {
        turn.show(Activity::Notice(&format!("Handoff refused: {error}")));
        self.recorder.record([Event::HandoffRejected { step: step.id, error: error.clone() }])?;
        if step.rejections + 1 < HANDOFF_TRIES {
            return Ok(());
        }
        let folder = turn.sandbox.workdir().join(collect::OUT);
        let role = step.kind().role();
        Err(Halt::pause(
            PauseCause::Handoff,
            format!(
                "The {role}'s handoff was refused {HANDOFF_TRIES} times: {error}. What it wrote is kept in {}. \
                 Mend it there or steer the {role}, then resume.",
                folder.display()
            ),
        ))
    }
}
