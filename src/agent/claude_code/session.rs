//! What each message from Claude Code means for the turn.

use async_trait::async_trait;
use color_eyre::eyre::{Result, eyre};
use serde_json::json;
use uuid::Uuid;

use super::{
    account, failure, launch, login,
    process::{Process, ask},
    show,
    wire::{self, Message, StreamEvent, System, TurnResult},
};
use crate::{
    agent::{
        Halt,
        external::{Attempt, AttemptError, Dialect, Link, LoginState, Malformed, Progress},
    },
    run::{PauseCause, Payer, words::error_text},
    sandbox::Launch,
};

#[derive(Default)]
pub struct ClaudeCode {
    login: LoginState,
    process: Process,
}

#[async_trait]
impl Dialect for ClaudeCode {
    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Launch, Halt> {
        let (definition, config) = (attempt.settings.definition.clone(), attempt.settings.config.clone());
        let refused = self.login.take_refused();
        let asked = tokio::task::spawn_blocking(move || account::payer(&definition, &config, refused)).await;
        let payer = asked
            .map_err(|error| eyre!(error))?
            .map_err(|error| Halt::pause(PauseCause::Account, error_text(&error)))?;
        attempt.notional = payer == Payer::Subscription;
        attempt.turn.meter.within_budget(attempt.notional)?;
        let session = attempt.session.clone().unwrap_or_else(|| Uuid::new_v4().to_string());
        self.process = Process::new(session, attempt.notional);
        let (definition, config) = (&attempt.settings.definition, &attempt.settings.config);
        let (program, token) = login::launch(definition, config, &attempt.turn.sandbox).await?;
        self.login.given = token;
        Ok(launch::for_turn(program, attempt, &self.process.session).await?)
    }

    fn open(&mut self, link: &Link, text: String, _: &mut Attempt) -> Result<()> {
        self.process.open(link, text);
        Ok(())
    }

    fn on_message(
        &mut self,
        link: &Link,
        line: &[u8],
        attempt: &mut Attempt,
    ) -> Result<Progress, AttemptError> {
        let process = &mut self.process;
        let message = match Message::decode(line) {
            Ok(message) => message,
            Err(malformed) if wire::is_essential(&malformed.kind) => return Err(attempt.reject(malformed)),
            Err(malformed) => {
                attempt.report(&malformed);
                // The running total has whatever cost the message held.
                process.ledger.unseen = true;
                return Ok(process.progress());
            }
        };
        let from_subagent = message.is_from_subagent();
        process.ledger.unseen |= from_subagent;
        match message {
            Message::StreamEvent { .. } if from_subagent => {}
            Message::StreamEvent { event, .. } => {
                self.login.note_accepted();
                if let StreamEvent::ContentBlockDelta { delta } = &event {
                    show::delta(delta, attempt.turn);
                }
                process.ledger.on_stream(&event, attempt)?;
            }
            Message::Assistant(assistant) => {
                process.error_signs.note_error(&assistant);
                show::finished_blocks(&assistant, attempt);
            }
            Message::User(user) => match user.uuid.as_ref().filter(|_| user.is_replay) {
                Some(id) => process.delivered(id, attempt)?,
                None => show::tool_results(&user, attempt)?,
            },
            Message::CommandLifecycle { command_uuid, state } if state == "started" => {
                process.delivered(&command_uuid, attempt)?
            }
            Message::ControlRequest { request_id, request } => {
                process.answer(link, &request_id, &request, attempt)
            }
            Message::ControlResponse { response } if response.request_id == "get_usage" => {
                process.on_total(link, response, attempt)?;
            }
            Message::RateLimitEvent { rate_limit_info } => {
                process.error_signs.note_limit(&rate_limit_info);
                // Extra usage beyond a plan is paid for in real dollars.
                attempt.notional = process.on_plan && rate_limit_info.is_using_overage != Some(true);
            }
            Message::System(system) => self.on_system(link, system, attempt)?,
            Message::Result(result) => return self.on_result(&result, attempt),
            Message::CommandLifecycle { .. } | Message::ControlResponse { .. } | Message::Unknown => {}
        }
        Ok(self.process.progress())
    }

    fn is_working(&self) -> bool {
        self.process.is_working()
    }

    fn steer(&mut self, link: &Link, text: String, through: usize, _: &mut Attempt) {
        self.process.say(link, &text, Some(through));
    }

    fn notify(&mut self, link: &Link, text: String) {
        self.process.say(link, &text, None);
    }

    fn tick(&mut self, link: &Link, attempt: &mut Attempt) {
        // A subagent's replies do not state their cost.
        self.process.ledger.unseen |= !self.process.subagents.is_empty();
        self.process.catch_up(link, attempt);
    }

    fn interrupt(&mut self, link: &Link) {
        ask(link, json!({"subtype": "interrupt", "cancel_queued": true}));
    }

    fn close(&mut self, attempt: &mut Attempt) -> Result<()> {
        self.process.ledger.close(attempt)
    }
}

impl ClaudeCode {
    fn on_system(&mut self, link: &Link, message: System, attempt: &mut Attempt) -> Result<()> {
        match message {
            System::Init { mcp_servers } => {
                if let Some(server) = mcp_servers.iter().find(|server| server.status == "failed") {
                    attempt.stop(eyre!(
                        "Claude Code could not start the MCP server {:?}.\nhint: Run `sprintdeck doctor`.",
                        server.name
                    ));
                }
            }
            System::SessionStateChanged { state } => self.process.busy = state != "idle",
            // Some requests, such as retries, follow no tool call and so no hook.
            System::Status { status } if status.as_deref() == Some("requesting") => attempt.checkpoint(),
            System::ApiRetry(retry) => {
                show::retry(&retry, attempt.turn);
                if retry.error.as_deref() == Some("authentication_failed") && !attempt.is_stopping() {
                    attempt.stop(self.refused("the API answered 401"));
                }
                attempt.checkpoint();
            }
            // The brief must be repeated even if the size cannot be read.
            System::CompactBoundary { compact_metadata } => {
                match compact_metadata.and_then(|compaction| compaction.pre_tokens) {
                    Some(tokens) => attempt.turn.compacted(tokens.0)?,
                    None => attempt.report(&Malformed::new("compact_boundary", "missing field `pre_tokens`")),
                }
                self.process.ledger.unseen = true;
                self.process.say(link, attempt.task, None);
            }
            System::TaskStarted { task_id, task_type } if task_type.as_deref() != Some("local_bash") => {
                self.process.subagents.insert(task_id);
            }
            System::TaskNotification { task_id } => {
                self.process.ledger.unseen |= self.process.subagents.remove(&task_id)
            }
            System::Status { .. } | System::TaskStarted { .. } | System::Unknown => {}
        }
        Ok(())
    }

    fn on_result(&mut self, result: &TurnResult, attempt: &mut Attempt) -> Result<Progress, AttemptError> {
        if !self.is_working() && attempt.session.is_some() {
            return Err(attempt.session_lost(&failure::reason_in(result)));
        }
        self.process.ledger.close(attempt)?;
        self.process.ledger.reconcile(&result.total, attempt)?;
        self.process.has_result = true;
        match self.process.error_signs.error_in(result) {
            _ if attempt.is_stopping() => Ok(Progress::Done),
            Some(_) if self.process.error_signs.is_about_login() => {
                Err(self.refused(&failure::reason_in(result)))
            }
            Some(failed) => Err(failed),
            None => Ok(self.process.progress()),
        }
    }

    /// The login may only have expired, and the next start renews it.
    fn refused(&mut self, reason: &str) -> AttemptError {
        match self.login.note_refusal() {
            true => AttemptError::must_renew_login(),
            false => failure::signed_out(reason),
        }
    }
}
