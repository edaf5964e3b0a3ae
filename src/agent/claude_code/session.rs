//! What each message from Claude Code means for the turn.

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use async_trait::async_trait;
use color_eyre::eyre::{Result, eyre};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    account, failure,
    launch::launch,
    process::{Process, ask},
    show,
};
use crate::{
    agent::{
        Halt,
        external::{Attempt, Dialect, Link, Progress, Setback},
    },
    run::{PauseCause, Payer},
    sandbox::Launch,
    settings::AgentConfig,
};

#[derive(Default)]
pub struct ClaudeCode {
    /// Which files the step's sandbox was opened for.
    granted: Mutex<[Option<u64>; 2]>,
    /// The login was refused, and no reply has come since.
    was_refused: bool,
    process: Process,
}

#[async_trait]
impl Dialect for ClaudeCode {
    fn needs(&self, definition: &AgentConfig) -> Vec<PathBuf> {
        *self.granted.lock().unwrap_or_else(PoisonError::into_inner) = account::file_identities(definition);
        account::files(definition).into()
    }

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Launch, Halt> {
        let (definition, config) = (attempt.settings.definition.clone(), attempt.settings.config.clone());
        let asked = tokio::task::spawn_blocking(move || account::payer(&definition, &config)).await;
        let payer = asked
            .map_err(|error| eyre!(error))?
            .map_err(|error| Halt::pause(PauseCause::Account, format!("{error:#}")))?;
        if *self.granted.get_mut().unwrap_or_else(PoisonError::into_inner)
            != account::file_identities(&attempt.settings.definition)
        {
            return Err(Halt::StaleGrants);
        }
        attempt.notional = payer == Payer::Subscription;
        attempt.turn.meter.within_budget(attempt.notional)?;
        let session = attempt.session.clone().unwrap_or_else(|| Uuid::new_v4().to_string());
        self.process = Process::new(session, attempt.notional);
        Ok(launch(attempt, &self.process.session).await?)
    }

    fn open(&mut self, link: &Link, text: String, _: &mut Attempt) -> Result<()> {
        self.process.open(link, text);
        Ok(())
    }

    fn hear(&mut self, link: &Link, message: &Value, attempt: &mut Attempt) -> Result<Progress, Setback> {
        let process = &mut self.process;
        let from_subagent = message["parent_tool_use_id"].is_string();
        process.ledger.unseen |= from_subagent;
        match message["type"].as_str().unwrap_or_default() {
            "stream_event" if !from_subagent => {
                self.was_refused = false;
                show::stream_event(&message["event"], attempt.turn);
                process.ledger.hear_stream(&message["event"], attempt)?;
            }
            "assistant" => {
                process.clues.note_error(message);
                show::finished_blocks(message, attempt);
            }
            "user" if message["isReplay"] == true => process.delivered(&message["uuid"], attempt)?,
            "user" => show::tool_results(message, attempt)?,
            "command_lifecycle" if message["state"] == "started" => {
                process.delivered(&message["command_uuid"], attempt)?
            }
            "control_request" => process.answer(link, message, attempt),
            "control_response" if message["response"]["request_id"] == "get_usage" => {
                process.hear_total(link, &message["response"]["response"]["session"], attempt)?;
            }
            "rate_limit_event" => {
                process.clues.note_limit(&message["rate_limit_info"]);
                // Extra usage beyond a plan is paid for in real dollars.
                attempt.notional = process.on_plan && message["rate_limit_info"]["isUsingOverage"] != true;
            }
            "system" => self.hear_system(link, message, attempt)?,
            "result" => return self.hear_result(message, attempt),
            _ => {}
        }
        Ok(self.process.progress())
    }

    fn is_working(&self) -> bool {
        self.process.is_working()
    }

    fn steer(&mut self, link: &Link, text: String, through: usize, _: &mut Attempt) {
        self.process.say(link, &text, Some(through));
    }

    fn tick(&mut self, link: &Link, attempt: &mut Attempt) {
        // A subagent's replies come with no word of their cost.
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
    fn hear_system(&mut self, link: &Link, message: &Value, attempt: &mut Attempt) -> Result<()> {
        match message["subtype"].as_str().unwrap_or_default() {
            "init" => {
                let mut servers = message["mcp_servers"].as_array().into_iter().flatten();
                if let Some(server) = servers.find(|server| server["status"] == "failed") {
                    attempt.stop(eyre!(
                        "Claude Code could not start the MCP server {}. Run `sprintdeck doctor`.",
                        server["name"]
                    ));
                }
            }
            "session_state_changed" => self.process.busy = message["state"] != "idle",
            // Some requests, such as retries, follow no tool call and so no hook.
            "status" if message["status"] == "requesting" => attempt.checkpoint(),
            "api_retry" => {
                show::retry(message, attempt.turn);
                if message["error"] == "authentication_failed" {
                    attempt.stop(self.refused("the API answered 401"));
                }
                attempt.checkpoint();
            }
            "compact_boundary" => {
                attempt.turn.compacted(message["compact_metadata"]["pre_tokens"].as_u64().unwrap_or(0))?;
                self.process.ledger.unseen = true;
                self.process.say(link, attempt.task, None);
            }
            "task_started" if message["task_type"] != "local_bash" => {
                self.process.subagents.insert(message["task_id"].clone());
            }
            "task_notification" => {
                self.process.ledger.unseen |= self.process.subagents.remove(&message["task_id"])
            }
            _ => {}
        }
        Ok(())
    }

    fn hear_result(&mut self, result: &Value, attempt: &mut Attempt) -> Result<Progress, Setback> {
        if !self.is_working() && attempt.session.is_some() {
            return Err(attempt.session_lost(&failure::reason_in(result)));
        }
        self.process.ledger.close(attempt)?;
        self.process.ledger.reconcile(&result["total_cost_usd"], &result["modelUsage"], attempt)?;
        self.process.has_result = true;
        match self.process.clues.setback_in(result) {
            _ if attempt.is_stopping() => Ok(Progress::Done),
            Some(_) if self.process.clues.is_about_login() => Err(self.refused(&failure::reason_in(result))),
            Some(setback) => Err(setback),
            None => Ok(self.process.progress()),
        }
    }

    /// A plan's login may only have expired, and the next start renews it.
    fn refused(&mut self, reason: &str) -> Setback {
        match self.process.on_plan && !std::mem::replace(&mut self.was_refused, true) {
            true => Setback::Broken("must renew its login".to_owned()),
            false => failure::signed_out(reason),
        }
    }
}
