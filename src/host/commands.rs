//! Carries out the operator's commands, and changes to the criteria file.

use std::sync::Arc;

use color_eyre::eyre::Result;

use crate::{
    harness::Harness,
    link::IncomingCommand,
    run::{
        Command, Event, Refusal, State, decide,
        words::{error_line, error_text},
    },
    settings::criteria,
    store::Recorder,
};

pub struct Commands {
    pub recorder: Recorder,
    pub harness: Arc<Harness>,
}

impl Commands {
    /// The client is answered once the command is on the disk, which no lane waits for.
    pub async fn answer(self, incoming: IncomingCommand) {
        let handled = self.handle(&incoming.command).await;
        tracing::info!(accepted = handled.is_ok(), "command");
        incoming.answer(handled.and(self.recorder.sync().await));
    }

    pub async fn handle(&self, command: &Command) -> Result<()> {
        if let Command::Answer { gate, .. } | Command::Override { gate, .. } = command {
            self.harness.check_no_hand_edits(*gate).await?;
        }
        if *command == Command::Stop && self.harness.is_previewing() && self.recorder.read(State::has_ended) {
            self.harness.preview(None);
            return Ok(());
        }
        let decided = || self.recorder.read(|state| decide(state, command)).map_err(Refusal);
        let mut events = decided()?;
        let resumes =
            events.iter().any(|event| matches!(event, Event::Resumed { .. } | Event::Requested { .. }));
        // A missing key is better reported now than in a run that pauses again at once.
        let mut agents = Vec::new();
        if resumes {
            self.recorder.read(|state| agents.extend(state.setup.agents().cloned()));
        }
        if let Command::Cast { agent, .. } = command {
            agents.push(agent.clone());
        }
        for agent in &agents {
            self.harness.payers.confirm(agent).await.map_err(|error| Refusal(error_text(&error)))?;
        }
        if !agents.is_empty() {
            // The run has moved on meanwhile.
            events = decided()?;
        }
        if resumes {
            self.reload_criteria()?;
        }
        match command {
            Command::ReloadCriteria | Command::Rewind { .. } => self.reload_criteria()?,
            Command::Preview { step } => self.harness.preview(*step),
            Command::Allow { hosts } => self.harness.allow(hosts),
            _ => {}
        }
        self.recorder.record(events)
    }

    /// A broken save leaves the last good version in force.
    pub fn reload_criteria(&self) -> Result<()> {
        let event = self.recorder.read(|state| match criteria::load(&state.setup.criteria_file) {
            Ok(criteria) if criteria != *state.criteria() => Some(Event::CriteriaChanged { criteria }),
            loaded => {
                let error = loaded.err().map(|error| error_line(&error));
                (error != state.criteria_fault).then_some(Event::CriteriaFault { error })
            }
        });
        self.recorder.record(event)
    }
}
