//! Runs the calls of a reply, in order, and sees that each gets exactly one answer.

use std::time::Duration;

use color_eyre::eyre::Result;
use serde_json::json;
use tokio::time::Instant;

use super::work::Work;
use crate::{
    agent::Halt,
    model::{Answer, Call, Image},
    run::{Activity, ToolResult},
    tools::{Change, END_TURN, Site, ToolOutput, abridge, subject},
};

impl Work<'_> {
    pub async fn run_calls(&mut self) -> Result<(), Halt> {
        while let Some(call) = self.conversation.window.unanswered.front().cloned() {
            self.turn.checkpoint()?;
            if call.name == END_TURN {
                self.end_turn(call.id)?;
                continue;
            }
            let subject = call.input.as_ref().map(subject).unwrap_or_default();
            self.conversation.start_call()?;
            self.turn.show(Activity::ToolStarted { id: &call.id, name: &call.name, subject: &subject });
            let began = Instant::now();
            match self.execute(&call).await {
                Ok(outcome) => self.conclude(&call, outcome, began.elapsed())?,
                Err(halt) => return self.abandon_calls().map_err(Halt::from).and(Err(halt)),
            }
            if self.conversation.window.unanswered.is_empty()
                && let Some(times) = self.repeats.end_round(&call.name, &subject, self.turn)?
            {
                self.tell("repeating", json!({"times": times}))?;
            }
        }
        Ok(())
    }

    /// The model must see any failure first, and the result of any call that it put after this one.
    fn end_turn(&mut self, id: String) -> Result<()> {
        let window = &self.conversation.window;
        let refusal = match (window.has_failed_call, window.unanswered.len()) {
            (true, _) => Some("Your turn continues, because an earlier call of this reply failed."),
            (false, 1) => None,
            (false, _) => Some("Your turn continues, because this was not the last call of the reply."),
        };
        let text = refusal.unwrap_or("Your turn has ended.").to_owned();
        self.conversation.answer(Answer { id, ok: refusal.is_none(), text, images: Vec::new() })
    }

    /// Answers every open call without running it. One that had begun is never run again.
    pub fn abandon_calls(&mut self) -> Result<()> {
        while let Some(id) = self.conversation.window.unanswered.front().map(|call| call.id.clone()) {
            let started = self.conversation.window.started;
            let text = self.words("interrupted", json!({"started": started}))?;
            if started {
                let result = ToolResult::Output(&text);
                self.turn.show(Activity::ToolFinished { id: &id, ok: false, took: Duration::ZERO, result });
            }
            self.conversation.answer(Answer { id, text, ..Answer::default() })?;
        }
        Ok(())
    }

    async fn execute(&mut self, call: &Call) -> Result<ToolOutput, Halt> {
        let input = match &call.input {
            Ok(input) => input,
            Err(why) => {
                return Ok(ToolOutput::failed(format!(
                    "The arguments are not a JSON object, so nothing was done: {why}"
                )));
            }
        };
        let turn = self.turn;
        let site = Site { sandbox: &turn.sandbox, redact: &|text| turn.redact(text).into_owned() };
        let running = async {
            tokio::select! {
                outcome = self.toolbox.run(&call.name, input, site) => Ok(outcome),
                halt = turn.aborted() => Err(halt),
            }
        };
        self.model.with_cache_alive(self.conversation, &turn.meter, running).await
    }

    fn conclude(&mut self, call: &Call, mut outcome: ToolOutput, took: Duration) -> Result<()> {
        let pictures: Vec<_> = outcome.pictures.iter().map(|picture| &picture.bytes).collect();
        self.repeats.add((&call.name, &call.input, &outcome.text, pictures));
        let result = match &outcome.change {
            Some(Change { path, before, after }) => ToolResult::Edit { path, before, after },
            None => ToolResult::Output(&outcome.text),
        };
        self.turn.show(Activity::ToolFinished { id: &call.id, ok: outcome.ok, took, result });
        // A third of a small window is the most that one result may take.
        let room = usize::try_from(self.model.info.window).unwrap_or(usize::MAX);
        if outcome.text.len() > room {
            outcome.text = abridge(&outcome.text, room, "cut to fit your context; ask for less at a time");
        }
        let images = self.keep_pictures(&mut outcome)?;
        if outcome.used_browser {
            self.turn.browser_used()?;
        }
        self.conversation.answer(Answer { id: call.id.clone(), ok: outcome.ok, text: outcome.text, images })
    }

    /// Files each picture as evidence, tells the model its name, and returns what the model can be shown.
    fn keep_pictures(&self, outcome: &mut ToolOutput) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        for picture in std::mem::take(&mut outcome.pictures) {
            let name = self.turn.screenshot(&picture.bytes, picture.extension())?;
            let unseen = if self.model.info.images { "" } else { "; you cannot see images" };
            outcome.note(&format!(
                "image of {}, kept as evidence under the name {name}{unseen}",
                picture.describe()
            ));
            if self.model.info.images {
                images.extend(picture.for_model());
            }
        }
        Ok(images)
    }
}
