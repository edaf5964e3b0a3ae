//! What we say to one Claude Code process, and what we still wait for.
//!
//! A hook stops the program after each batch of tool calls, before its next request. That is where
//! the bill is brought up to date, and where a pause, the budget or a full context ends the turn.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use color_eyre::eyre::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    failure::ErrorSigns,
    ledger::CostLedger,
    wire::{ControlRequest, ControlResponse},
};
use crate::agent::external::{Attempt, Link, Progress};

/// Asking for the total also fetches a plan's usage, so it is done rarely where no cap depends on it.
const GENTLE_POLL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Process {
    pub session: String,
    pub on_plan: bool,
    /// Held back until the total of earlier processes is known.
    opening: Option<String>,
    /// Messages that have not reached the model yet, with where the steering in each ends.
    queued: HashMap<String, Option<usize>>,
    /// Hook calls that wait for the total.
    checkpoints: Vec<String>,
    asking_total: bool,
    asked_total: Option<Instant>,
    /// A result is not the end while a subagent works in the background.
    pub busy: bool,
    pub has_result: bool,
    /// The ids of those at work.
    pub subagents: HashSet<String>,
    pub ledger: CostLedger,
    pub error_signs: ErrorSigns,
}

impl Process {
    pub fn new(session: String, on_plan: bool) -> Self {
        Self { session, on_plan, ..Self::default() }
    }

    pub fn open(&mut self, link: &Link, text: String) {
        ask(
            link,
            json!({"subtype": "initialize", "hooks": {"PostToolBatch": [{"hookCallbackIds": ["checkpoint"]}]}}),
        );
        self.opening = Some(text);
        self.ask_total(link);
    }

    pub fn is_working(&self) -> bool {
        self.opening.is_none()
    }

    pub fn progress(&self) -> Progress {
        if self.has_result && !self.busy && self.queued.is_empty() {
            Progress::Done
        } else {
            Progress::Working
        }
    }

    pub fn say(&mut self, link: &Link, text: &str, steering: Option<usize>) {
        let id = Uuid::new_v4().to_string();
        // `client_composed` keeps a leading slash or an @path from being expanded.
        link.send(&json!({
            "type": "user",
            "uuid": id,
            "client_composed": true,
            "message": {"role": "user", "content": text},
        }));
        self.queued.insert(id, steering);
    }

    pub fn delivered(&mut self, id: &str, attempt: &mut Attempt) -> Result<()> {
        let Some(steering) = self.queued.remove(id) else { return Ok(()) };
        self.has_result = false;
        attempt.heard_in(&self.session)?;
        steering.map_or(Ok(()), |through| attempt.turn.steering_delivered(through))
    }

    pub fn answer(&mut self, link: &Link, id: &str, request: &ControlRequest, attempt: &mut Attempt) {
        match request {
            // The sandbox decides what a tool can do.
            ControlRequest::CanUseTool { input } => {
                reply(link, id, json!({"behavior": "allow", "updatedInput": input}))
            }
            ControlRequest::HookCallback {} => {
                self.checkpoints.push(id.to_owned());
                self.catch_up(link, attempt);
                self.pass_checkpoints(link, attempt);
            }
            ControlRequest::Unknown => link.send(&json!({
                "type": "control_response",
                "response": {"subtype": "error", "request_id": id, "error": "unsupported"},
            })),
        }
    }

    fn pass_checkpoints(&mut self, link: &Link, attempt: &mut Attempt) {
        if !self.asking_total && !self.checkpoints.is_empty() {
            attempt.checkpoint();
            self.checkpoints
                .drain(..)
                .for_each(|id| reply(link, &id, json!({"continue": !attempt.is_stopping()})));
        }
    }

    /// Asks for the total if it may have grown out of our sight.
    pub fn catch_up(&mut self, link: &Link, attempt: &Attempt) {
        let can_wait = attempt.turn.meter.left(attempt.notional).is_none() && self.on_plan;
        let too_soon = can_wait && self.asked_total.is_some_and(|asked| asked.elapsed() < GENTLE_POLL);
        if self.ledger.unseen && !self.ledger.is_streaming() && !self.asking_total && !too_soon {
            self.ask_total(link);
        }
    }

    fn ask_total(&mut self, link: &Link) {
        (self.ledger.unseen, self.asking_total, self.asked_total) = (false, true, Some(Instant::now()));
        ask(link, json!({"subtype": "get_usage", "skip_behaviors": true}));
    }

    pub fn on_total(&mut self, link: &Link, answer: ControlResponse, attempt: &mut Attempt) -> Result<()> {
        self.asking_total = false;
        self.ledger.unseen |= self.ledger.is_streaming();
        match answer.total() {
            Ok(total) => self.ledger.reconcile(&total, attempt)?,
            // The request is experimental, and the turn's result has the total too.
            Err(malformed) => attempt.report(&malformed),
        }
        if let Some(text) = self.opening.take() {
            self.say(link, &text, None);
        }
        self.pass_checkpoints(link, attempt);
        Ok(())
    }
}

/// No two requests of one subtype are open at once, so that serves as the id.
pub fn ask(link: &Link, request: Value) {
    link.send(&json!({"type": "control_request", "request_id": request["subtype"], "request": request}));
}

fn reply(link: &Link, id: &str, response: Value) {
    link.send(&json!({
        "type": "control_response",
        "response": {"subtype": "success", "request_id": id, "response": response},
    }));
}
