//! A question to the agent that did a step. It is metered, and changes nothing.

use std::sync::Arc;

use super::{Event, Lane, LaneId, Purpose, Question, State, Step, StepId, check_text};

impl State {
    /// The step that a question is about when it names none: the latest that an agent has finished.
    pub fn step_to_ask(&self) -> Option<&Step> {
        self.active_path()
            .rfind(|step| step.kind().has_agent() && step.output.is_some() && !step.is_by_hand())
    }

    pub(super) fn ask(&self, about: StepId, text: String) -> Result<Event, String> {
        check_text("the question", &text)?;
        let step = self.step(about).ok_or(format!("there is no step {about}"))?;
        let step = step.built().and_then(|built| self.step(built.attempt?)).unwrap_or(step);
        if step.output.is_none() {
            return Err(format!("step {about} has not finished\nhint: Steer its agent instead."));
        }
        if !step.had_agent() {
            return Err(format!("no agent did step {about} ({})", step.label()));
        }
        let question = Question { about: step.id, role: step.role(), text };
        Ok(Event::LaneOpened {
            lane: LaneId::next_in(&self.lanes),
            purpose: Purpose::Question(Arc::new(question)),
        })
    }

    /// `None` until it is there. The error says why none will come.
    pub fn answer_in<'a>(&'a self, lane: &'a Lane) -> Option<Result<&'a str, &'a str>> {
        self.head_of(lane).and_then(Step::answered).map(Ok).or(lane.dropped.as_deref().map(Err))
    }
}
