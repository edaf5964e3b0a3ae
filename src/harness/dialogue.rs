//! What the harness says to an agent in one step, until its files are valid.

use std::path::Path;

use color_eyre::eyre::Result;
use serde_json::json;

use super::{
    Harness,
    brief::Brief,
    collect::{self, Expected},
    exchange::{self, HANDOFF_TRIES},
    grading::VerdictReader,
};
use crate::{
    agent::{Agent, Halt, Message, Turn},
    run::{Activity, ContextPolicy, Cue, Event, Output, PauseCause, Step, StepId},
};

pub struct Dialogue<'a> {
    pub harness: &'a Harness,
    pub step: StepId,
    pub agent: &'a mut dyn Agent,
    pub turn: &'a Turn,
    pub brief: &'a Brief,
    pub expected: &'a Expected,
    /// For a grading.
    pub verdict: Option<VerdictReader<'a>>,
}

impl Dialogue<'_> {
    /// `None` means that the context was reset, and the step continues in a new conversation.
    pub async fn hold(mut self) -> Result<Option<Output>, Halt> {
        let sandbox = &self.turn.sandbox;
        let step = self.harness.step(self.step)?;
        // The operator may have fixed a refused handoff by hand during the pause.
        if matches!(step.cue, Cue::Correction(_))
            && !step.cue_heard
            && step.rejections == 0
            && let Ok(output) = self.read_handoff(&step).await?
        {
            return Ok(Some(output));
        }
        loop {
            match self.cue().await {
                Err(Halt::ContextFull) => {
                    self.record(Event::ContextFilled { step: self.step })?;
                    continue;
                }
                ended => ended?,
            }
            let step = self.harness.step(self.step)?;
            let error = match step.cue {
                Cue::Notes(_) => match collect::notes(sandbox).await {
                    Ok(notes) => return Ok(self.reset(&step, notes).map(|()| None)?),
                    Err(error) => error,
                },
                _ => match self.read_handoff(&step).await? {
                    Ok(output) => return Ok(Some(output)),
                    Err(error) => error,
                },
            };
            self.harness
                .refuse(&step, error, sandbox.workdir(), |line| self.turn.show(Activity::Notice(line)))?;
        }
    }

    /// The inner error is the agent's to fix.
    async fn read_handoff(&mut self, step: &Step) -> Result<Result<Output, String>, Halt> {
        let Some(verdict) = &mut self.verdict else {
            return Ok(collect::output(&self.turn.sandbox, step, self.expected).await);
        };
        tokio::select! {
            read = verdict.read(step, self.brief) => Ok(read?.map(|grading| Output::Grading(grading.into()))),
            halt = self.turn.aborted() => Err(halt),
        }
    }

    fn record(&self, event: Event) -> Result<()> {
        self.harness.recorder.record([event])
    }

    /// Says what the step's cue calls for, and lets the agent take its turn.
    async fn cue(&mut self) -> Result<(), Halt> {
        let step = self.harness.step(self.step)?;
        let (text, whole) = self.words(&step)?;
        self.turn.checkpoint()?;
        self.turn.show(if step.cue_heard { Activity::Notice("Resumed") } else { Activity::Brief(&text) });
        let natural_break = step.is_untouched() && self.brief.history.opens_sprint;
        self.agent.turn(&Message { text, whole, resuming: step.cue_heard, natural_break }, self.turn).await
    }

    /// What the cue calls for, and the same for an agent that remembers nothing.
    fn words(&self, step: &Step) -> Result<(String, String)> {
        let prompts = &self.harness.prompts;
        let (files, task) = (self.brief.files_to_write(), self.brief.whole(prompts)?);
        let twice = |text: String| (text.clone(), text);
        Ok(match &step.cue {
            Cue::Notes(error) => twice(prompts.render("notes", json!({ "error": error }))?),
            _ if step.cue_heard => (self.brief.resuming(prompts)?, task),
            Cue::Brief => (self.brief.opening(prompts)?, task),
            Cue::Correction(error) => {
                let text = prompts.render("correction", json!({ "files": files, "error": error }))?;
                let whole = format!("{task}\n\n{text}");
                (text, whole)
            }
            Cue::Takeover(notes) => {
                let orders: Vec<_> = self.harness.recorder.read(|state| {
                    let heard = state.steering.iter().filter(|steering| steering.heard_in.contains(&step.id));
                    heard.map(|steering| steering.text.clone()).collect()
                });
                twice(prompts.render("takeover", json!({ "task": task, "notes": notes, "orders": orders }))?)
            }
        })
    }

    fn reset(&self, step: &Step, notes: String) -> Result<()> {
        let tokens = self
            .harness
            .recorder
            .live()
            .borrow()
            .contexts
            .get(&step.lane)
            .map_or(0, |context| context.tokens);
        let notice = format!("Context reset at {tokens} tokens; a fresh agent takes over from handoff.md");
        self.turn.show(Activity::Notice(&notice));
        self.record(Event::ContextCut {
            step: self.step,
            policy: ContextPolicy::Reset,
            tokens,
            notes: Some(notes),
        })
    }
}

impl Harness {
    /// Sends a handoff back to the agent that works in `workdir`, or pauses if that has been tried enough.
    pub(super) fn refuse(
        &self,
        step: &Step,
        error: String,
        workdir: &Path,
        say: impl Fn(&str),
    ) -> Result<(), Halt> {
        say(&format!("Handoff refused: {error}"));
        self.recorder.record([Event::HandoffRejected { step: step.id, error: error.clone() }])?;
        if step.rejections + 1 < HANDOFF_TRIES {
            return Ok(());
        }
        let (role, folder) = (step.role(), workdir.join(exchange::OUT));
        let detail = format!(
            "The {role}'s handoff was refused {HANDOFF_TRIES} times: {error}. What it wrote is kept in {}.\n\
             hint: Fix it there or steer the {role}, then resume.",
            folder.display()
        );
        Err(Halt::pause(PauseCause::Handoff, detail))
    }
}
