//! The exchange with one ACP process: a greeting, a session, its settings and one prompt.

use std::collections::{HashMap, VecDeque};

use async_trait::async_trait;
use color_eyre::eyre::Result;
use serde_json::{Value, json};

use super::{
    failure,
    handshake::{self, MethodCall},
    ledger::Ledger,
    login::LoginCopy,
    updates::ToolCalls,
};
use crate::{
    agent::{
        Halt,
        external::{self, Attempt, Dialect, Link, Progress, Setback},
    },
    run::{Activity, PauseCause},
    sandbox::Launch,
};

const METHOD_NOT_FOUND: i64 = -32601;

#[derive(Default)]
pub struct Acp {
    greeting: Value,
    session: String,
    /// What is still to be asked, one at a time, ending with the prompt.
    agenda: VecDeque<MethodCall>,
    opening: String,
    prompted: bool,
    /// What Codex said after its status turned to an error. It then ends the turn as if all were well.
    error: Option<String>,
    last_id: u64,
    awaited: HashMap<u64, Awaited>,
    calls: ToolCalls,
    ledger: Ledger,
    /// Outlives the process.
    login: LoginCopy,
}

enum Awaited {
    Greeting,
    Session,
    Choice,
    Prompt,
    Steering { through: usize },
}

#[async_trait]
impl Dialect for Acp {
    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Launch, Halt> {
        *self = Self { login: std::mem::take(&mut self.login), ..Self::default() };
        self.ledger.book_lost_turn(attempt)?;
        let (definition, config) = (&attempt.settings.definition, &attempt.settings.config);
        self.login.install(definition, config, &attempt.turn.sandbox).await?;
        Ok(external::launch(definition, config)?)
    }

    fn open(&mut self, link: &Link, text: String, attempt: &mut Attempt) -> Result<()> {
        // Version 1 has no system prompt.
        self.opening =
            if attempt.session.is_some() { text } else { format!("{}\n\n{text}", attempt.instructions()?) };
        self.ask(link, handshake::initialize(), Awaited::Greeting);
        Ok(())
    }

    fn hear(&mut self, link: &Link, message: &Value, attempt: &mut Attempt) -> Result<Progress, Setback> {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            // Loading a session replays its history, which is in the transcript already.
            Some("session/update") if self.prompted => self.hear_update(&params["update"], attempt)?,
            Some("session/request_permission") => {
                self.calls.hear(&params["toolCall"], attempt)?;
                link.send(
                    &json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": permit(params, attempt)}}),
                );
            }
            Some("_auth/status_update") => attempt.notional = params["authStatus"]["kind"] == "account",
            Some(_) if id.is_null() => {}
            Some(_) => link.send(&json!({
                "jsonrpc": "2.0",
                "id": id,
                "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"},
            })),
            None => {
                if let Some(awaited) = id.as_u64().and_then(|id| self.awaited.remove(&id)) {
                    self.hear_answer(link, awaited, message, attempt)?;
                }
            }
        }
        Ok(if self.awaited.is_empty() { Progress::Done } else { Progress::Working })
    }

    fn is_working(&self) -> bool {
        self.prompted
    }

    fn steer(&mut self, link: &Link, text: String, through: usize, attempt: &mut Attempt) {
        if self.greeting["_meta"]["steering"]["supported"] != true {
            return attempt.turn.show(Activity::Notice("This agent hears steering only when its turn ends"));
        }
        // Words that come too late must not start a turn that nobody waits for.
        let params =
            json!({"prompt": blocks(&text), "_meta": {"steering": {"idleBehavior": "promptRequired"}}});
        self.ask(link, ("_session/steering", params), Awaited::Steering { through });
    }

    /// ACP has no point at which an agent waits for its client, so any moment has to do.
    fn tick(&mut self, _: &Link, attempt: &mut Attempt) {
        if self.prompted {
            attempt.checkpoint();
        }
    }

    fn interrupt(&mut self, link: &Link) {
        link.send(
            &json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": self.session}}),
        );
    }

    fn close(&mut self, attempt: &mut Attempt) -> Result<()> {
        self.ledger.end_turn(&Value::Null, attempt)
    }
}

impl Acp {
    fn ask(&mut self, link: &Link, (method, mut params): MethodCall, awaited: Awaited) {
        if !self.session.is_empty() {
            params["sessionId"] = self.session.as_str().into();
        }
        self.last_id += 1;
        self.awaited.insert(self.last_id, awaited);
        link.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    fn hear_answer(
        &mut self,
        link: &Link,
        awaited: Awaited,
        message: &Value,
        attempt: &mut Attempt,
    ) -> Result<(), Setback> {
        let (result, definition) = (&message["result"], &attempt.settings.definition);
        match (awaited, message.get("error")) {
            (Awaited::Steering { through }, _) if result["outcome"] == "injected" => {
                Ok(attempt.turn.steering_delivered(through)?)
            }
            // Steering that is not taken stays queued, and opens the next turn.
            (Awaited::Steering { .. }, _) => Ok(()),
            (_, Some(error))
                if (failure::wants_login(error) || failure::is_unauthorized(&failure::describe(error)))
                    && self.login.note_refusal() =>
            {
                Err(failure::must_renew_login())
            }
            (Awaited::Prompt, Some(error)) => Err(failure::of_prompt(error, definition)),
            (Awaited::Session, Some(error)) if attempt.session.is_some() && !failure::wants_login(error) => {
                Err(attempt.session_lost(&failure::describe(error)))
            }
            (_, Some(error)) => Err(failure::of_set_up(error, definition)),
            (Awaited::Greeting, None) => Ok(self.hear_greeting(link, result, attempt)?),
            (Awaited::Session, None) => Ok(self.hear_session(link, result, attempt)?),
            (Awaited::Choice, None) => Ok(self.proceed(link, attempt)?),
            (Awaited::Prompt, None) => self.hear_end(result, attempt),
        }
    }

    fn hear_greeting(&mut self, link: &Link, greeting: &Value, attempt: &Attempt) -> Result<()> {
        handshake::check_version(greeting)?;
        self.greeting = greeting.clone();
        let (earlier, folder) = (attempt.session.as_deref(), attempt.turn.sandbox.workdir());
        self.ask(
            link,
            handshake::open_session(earlier, greeting, folder, &attempt.settings.mcp),
            Awaited::Session,
        );
        Ok(())
    }

    fn hear_session(&mut self, link: &Link, opened: &Value, attempt: &Attempt) -> Result<(), Halt> {
        let settings = attempt.settings;
        self.session =
            opened["sessionId"].as_str().or(attempt.session.as_deref()).unwrap_or_default().to_owned();
        let model = settings.role_config.model.as_deref().or(handshake::current_model(opened));
        self.ledger.model = model.unwrap_or(&settings.definition.name).to_owned();
        self.agenda = handshake::choices(opened, &settings.definition, &settings.role_config)?;
        self.proceed(link, attempt)
    }

    fn hear_end(&mut self, result: &Value, attempt: &mut Attempt) -> Result<(), Setback> {
        self.mark_heard(attempt)?;
        self.ledger.end_turn(&result["usage"], attempt)?;
        match self.error.take() {
            Some(said) if failure::is_unauthorized(&said) && self.login.note_refusal() => {
                Err(failure::must_renew_login())
            }
            Some(said) => Err(failure::in_words(said)),
            None if result["stopReason"] == "refusal" => {
                Err(Halt::pause(PauseCause::Refusal, "The model declined to go on.").into())
            }
            None => Ok(()),
        }
    }

    fn proceed(&mut self, link: &Link, attempt: &Attempt) -> Result<(), Halt> {
        match self.agenda.pop_front() {
            Some(choice) => self.ask(link, choice, Awaited::Choice),
            None => {
                attempt.turn.meter.within_budget(attempt.notional)?;
                self.prompted = true;
                self.ask(link, ("session/prompt", json!({"prompt": blocks(&self.opening)})), Awaited::Prompt);
            }
        }
        Ok(())
    }

    fn hear_update(&mut self, update: &Value, attempt: &mut Attempt) -> Result<()> {
        let text = update["content"]["text"].as_str().unwrap_or_default();
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "session_info_update" if update["_meta"]["codex"]["threadStatus"]["type"] == "systemError" => {
                self.error.get_or_insert_default();
                return Ok(());
            }
            "agent_message_chunk" if self.error.is_some() => {
                self.error.get_or_insert_default().push_str(text.trim());
                return Ok(());
            }
            "agent_message_chunk" => attempt.turn.show(Activity::Text(text)),
            "agent_thought_chunk" => attempt.turn.show(Activity::Thinking(text)),
            "tool_call" | "tool_call_update" => self.calls.hear(update, attempt)?,
            "usage_update" => {
                self.mark_heard(attempt)?;
                return self.ledger.hear_usage(update, &self.session, attempt);
            }
            _ => return Ok(()),
        }
        self.login.note_accepted();
        self.ledger.owe(attempt)?;
        self.mark_heard(attempt)
    }

    /// A session that the agent cannot take up again is not worth remembering.
    fn mark_heard(&self, attempt: &mut Attempt) -> Result<()> {
        attempt.heard_in(handshake::way_to_resume(&self.greeting).map_or("", |_| &self.session))
    }
}

fn blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// The sandbox decides what a tool can do. Options are told apart by kind, since their ids differ.
fn permit(request: &Value, attempt: &Attempt) -> Value {
    let of_kind = |kind| request["options"].as_array()?.iter().find(|option| option["kind"] == kind);
    match of_kind("allow_once").or_else(|| of_kind("allow_always")) {
        Some(option) if !attempt.is_stopping() => {
            json!({"outcome": "selected", "optionId": option["optionId"]})
        }
        _ => json!({"outcome": "cancelled"}),
    }
}
