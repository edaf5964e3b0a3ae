//! What a fallback promises.

use std::collections::HashSet;

use crate::run::*;

pub const SITUATIONS: &[&str] = &["a step finished by its fallback", "a pause after a fallback failed too"];
pub const AGENT: &str = "fallback";

/// The steps that have fallen back, and have been given to no other agent since.
#[derive(Default)]
pub struct Books(HashSet<StepId>);

impl Books {
    /// Returns the situation that `event` shows, if it is one of the above.
    pub fn check(&mut self, state: &State, event: &Event) -> Option<&'static str> {
        match event {
            Event::FellBack { step, agent, .. } => {
                let step = &state.steps[step.index()];
                assert!(step.is_open() && !step.is_extra(), "step {} was not one to take over", step.id);
                assert_eq!(step.agent.fallback.as_deref(), Some(agent), "nobody named this fallback");
                assert!(self.0.insert(step.id), "step {} fell back twice", step.id);
                None
            }
            Event::Escalated { step, .. } if state.steps[step.index()].is_open() => {
                self.0.remove(step);
                None
            }
            Event::Held(Hold { step, .. }) | Event::StepFinished { step, .. } => {
                // A hand edit's step starts in the same record.
                let step = state.step(*step)?;
                let is_fallbacks = step.agent.agent == AGENT && !step.is_extra();
                assert_eq!(is_fallbacks, self.0.contains(&step.id), "step {} has the wrong agent", step.id);
                (is_fallbacks && matches!(event, Event::StepFinished { .. })).then_some(SITUATIONS[0])
            }
            _ => None,
        }
    }

    /// `cast` takes a step back from its fallback only while the step stands still.
    pub fn after(&mut self, state: &State, record: &Record) {
        let Some(Event::CastSet { agent, .. }) = record.events.first() else { return };
        self.0.retain(|step| {
            let step = &state.steps[step.index()];
            *step.agent != *agent || state.is_lane_active(&state.lanes[step.lane.index()])
        });
    }

    /// What `halt` made of a failure of the agent of `step`.
    pub fn check_halt(&self, step: &Step, cause: PauseCause, events: &[Event]) -> Option<&'static str> {
        let may_fall_back = matches!(cause, PauseCause::Refusal | PauseCause::Outage) && !step.is_extra();
        let fell_back = matches!(events, [Event::FellBack { .. }]);
        assert_eq!(fell_back, may_fall_back && step.agent.fallback.is_some(), "{cause} led to {events:?}");
        let paused = matches!(events, [Event::Paused { .. }]);
        (may_fall_back && paused && self.0.contains(&step.id)).then_some(SITUATIONS[1])
    }
}
