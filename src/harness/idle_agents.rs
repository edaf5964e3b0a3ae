//! Which conversation a step belongs to, and the generator's rest between steps.

use std::sync::{Mutex, PoisonError};

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{
    agent::{Agent, Meter},
    run::{Planning, Role, State, Step, StepKind},
};

/// The generator keeps one conversation, as do a plan's drafts and a sprint's reviews. Every grading is fresh.
/// A rewind or a reset begins a new one, since the old one remembers what is no longer so.
pub fn session(state: &State, step: &Step) -> String {
    let subject = |step: &Step| match step.kind() {
        StepKind::Plan => "planner".to_owned(),
        StepKind::Propose | StepKind::Build if lasts(state, step) => "generator".to_owned(),
        StepKind::Review => format!("review{}", step.task.sprint),
        kind => format!("{kind}{}", step.id),
    };
    let name = subject(step);
    let resets: u32 = state
        .steps
        .iter()
        .filter(|other| other.resets > 0 && subject(other) == name)
        .map(|other| other.resets)
        .sum();
    let rewinds = if step.kind() == StepKind::Audit { 0 } else { state.rewinds };
    format!("{name}-{rewinds}-{resets}")
}

/// Whether the conversation goes on in later steps, and so is worth keeping warm.
pub fn lasts(state: &State, step: &Step) -> bool {
    step.kind().role() == Role::Generator && state.setup.switches.planner != Planning::Checklist
}

#[derive(Default)]
pub struct IdleAgents {
    resting: Mutex<Option<Resting>>,
}

struct Resting {
    session: String,
    needed_again: CancellationToken,
    agent: JoinHandle<Box<dyn Agent>>,
}

impl IdleAgents {
    pub fn rest(&self, session: String, mut agent: Box<dyn Agent>, meter: Meter) {
        let needed_again = CancellationToken::new();
        let token = needed_again.clone();
        let agent = tokio::spawn(async move {
            agent.keep_cache_alive(&meter, &token).await;
            agent
        });
        *self.resting.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(Resting { session, needed_again, agent });
    }

    /// The resting agent, with the name of its session.
    pub async fn recall(&self) -> Option<(String, Box<dyn Agent>)> {
        let resting = self.resting.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        resting.needed_again.cancel();
        Some((resting.session, resting.agent.await.ok()?))
    }
}
