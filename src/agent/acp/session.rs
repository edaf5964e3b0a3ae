//! The exchange with one ACP process: a greeting, a session, its settings and one prompt.

use std::collections::{HashMap, VecDeque};

use agent_client_protocol_schema::v1::{
    AgentCapabilities, Error, InitializeResponse, PermissionOptionKind, RequestId, StopReason,
};
use async_trait::async_trait;
use color_eyre::eyre::Result;
use serde_json::{Value, json};

use super::{
    codex_config, failure,
    handshake::{self, MethodCall},
    ledger::CostLedger,
    login,
    updates::ToolCalls,
    wire::{
        self, Answer, Extensible, Message, OpenedSession, PermissionOption, SteeringAnswer, TurnEnd, Update,
    },
};
use crate::{
    agent::{
        Halt,
        external::{Attempt, AttemptError, Dialect, Link, LoginState, Malformed, Progress},
    },
    run::{Activity, PauseCause},
    sandbox::Launch,
    settings::AgentConfig,
};

#[derive(Default)]
pub struct Acp {
    abilities: AgentCapabilities,
    steerable: bool,
    session: String,
    /// What is still to be asked, one at a time, before the effort and then the prompt.
    agenda: VecDeque<MethodCall>,
    /// Chosen again after each answer, since another model offers other levels.
    effort: Option<MethodCall>,
    opening: String,
    prompted: bool,
    /// What Codex said after its status turned to an error. It then ends the turn as if all were well.
    error: Option<String>,
    last_id: i64,
    awaited: HashMap<RequestId, (&'static str, Awaited)>,
    calls: ToolCalls,
    ledger: CostLedger,
    /// Outlives the process.
    login: LoginState,
}

enum Awaited {
    Greeting,
    Session,
    Choice,
    Effort,
    Prompt,
    Steering { through: usize },
    Notice,
}

#[async_trait]
impl Dialect for Acp {
    fn can_ignore_project(&self, definition: &AgentConfig) -> bool {
        codex_config::is_codex(definition)
    }

    async fn prepare(&mut self, attempt: &mut Attempt) -> Result<Launch, Halt> {
        *self = Self { login: std::mem::take(&mut self.login), ..Self::default() };
        self.ledger.book_lost_turn(attempt)?;
        let (definition, config) = (&attempt.settings.definition, &attempt.settings.config);
        let launch = login::launch(&mut self.login, definition, config, &attempt.turn.sandbox).await?;
        Ok(match attempt.settings.instructions.fixed {
            false => launch,
            true if codex_config::is_codex(definition) => {
                codex_config::ignoring_project(launch, attempt.turn.sandbox.workdir())?
            }
            // Or the project's `.env` could name a file to replace Gemini CLI's system prompt.
            true => launch.env("GEMINI_SYSTEM_MD", "false"),
        })
    }

    fn open(&mut self, link: &Link, text: String, attempt: &mut Attempt) -> Result<()> {
        let read_anyway: &[_] =
            if codex_config::is_codex(&attempt.settings.definition) { &["AGENTS.md"] } else { &[] };
        // Version 1 has no system prompt.
        self.opening = if attempt.session.is_some() {
            text
        } else {
            format!("{}\n\n{text}", attempt.instructions(read_anyway)?)
        };
        self.ask(link, handshake::initialize(), Awaited::Greeting);
        Ok(())
    }

    fn on_message(
        &mut self,
        link: &Link,
        line: &[u8],
        attempt: &mut Attempt,
    ) -> Result<Progress, AttemptError> {
        let refuse = |id, error: Error| link.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
        match Message::decode(line) {
            Ok(Message::Update(update)) if self.prompted => self.on_update(update, attempt)?,
            // Loading a session replays its history, which is in the transcript already.
            Ok(Message::Update(_) | Message::Unknown) => {}
            Ok(Message::AuthStatus { on_plan }) => attempt.notional = on_plan,
            Ok(Message::Permission { id, request: Ok(request) }) => {
                self.calls.on_message(*request.tool_call, attempt)?;
                let outcome = permit(&request.options, attempt);
                link.send(&json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": outcome}}));
            }
            Ok(Message::Permission { id, request: Err(malformed) }) => {
                attempt.report(&malformed);
                refuse(id, Error::invalid_params());
            }
            Ok(Message::UnknownRequest { id }) => refuse(id, Error::method_not_found()),
            Ok(Message::Answer { id, answer }) => {
                if let Some((method, awaited)) = self.awaited.remove(&id) {
                    self.on_answer(link, method, awaited, &answer, attempt)?;
                }
            }
            Err(malformed) => attempt.report(&malformed),
        }
        Ok(if self.awaited.is_empty() { Progress::Done } else { Progress::Working })
    }

    fn is_working(&self) -> bool {
        self.prompted
    }

    fn steer(&mut self, link: &Link, text: String, through: usize, attempt: &mut Attempt) {
        if !self.steerable {
            return attempt
                .turn
                .show(Activity::Notice("This agent receives steering only when its turn ends"));
        }
        self.ask(link, steering(&text), Awaited::Steering { through });
    }

    fn notify(&mut self, link: &Link, text: String) {
        if self.steerable {
            self.ask(link, steering(&text), Awaited::Notice);
        }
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
        self.ledger.end_turn(None, attempt)
    }
}

impl Acp {
    fn ask(&mut self, link: &Link, (method, mut params): MethodCall, awaited: Awaited) {
        if !self.session.is_empty() {
            params["sessionId"] = self.session.as_str().into();
        }
        self.last_id += 1;
        self.awaited.insert(RequestId::Number(self.last_id), (method, awaited));
        link.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    fn on_answer(
        &mut self,
        link: &Link,
        method: &str,
        awaited: Awaited,
        answer: &Answer,
        attempt: &mut Attempt,
    ) -> Result<(), AttemptError> {
        let reject = |malformed| attempt.reject(malformed);
        if let Some(error) = answer.error().map_err(reject)? {
            return self.on_error(&awaited, &error, attempt);
        }
        match awaited {
            Awaited::Greeting => {
                Ok(self.on_greeting(link, answer.result(method).map_err(reject)?, attempt)?)
            }
            Awaited::Session => {
                let opened: OpenedSession = answer.result(method).map_err(reject)?;
                let earlier = attempt.session.clone().filter(|_| method != "session/new");
                let id = opened.session_id.as_ref().map(ToString::to_string).or(earlier);
                self.session =
                    id.ok_or_else(|| reject(Malformed::new(method, "missing field `sessionId`")))?;
                Ok(self.on_session(link, &opened, attempt)?)
            }
            Awaited::Notice => Ok(()),
            Awaited::Choice => {
                let now = answer.result::<OpenedSession>(method).ok();
                if let Some(now) = now.filter(|now| now.config_options.is_some()) {
                    self.effort = handshake::effort_choice(&now, attempt.settings);
                }
                Ok(self.proceed(link, attempt)?)
            }
            Awaited::Effort => Ok(self.proceed(link, attempt)?),
            Awaited::Prompt => self.on_end(&answer.result(method).map_err(reject)?, attempt),
            Awaited::Steering { through } => {
                match answer.result::<SteeringAnswer>(method) {
                    Ok(steering) if steering.outcome == "injected" => {
                        attempt.turn.steering_delivered(through)?
                    }
                    // Steering that is not taken stays queued, and opens the next turn.
                    Ok(_) => {}
                    Err(malformed) => attempt.report(&malformed),
                }
                Ok(())
            }
        }
    }

    fn on_error(
        &mut self,
        awaited: &Awaited,
        error: &Error,
        attempt: &mut Attempt,
    ) -> Result<(), AttemptError> {
        let (definition, said) = (&attempt.settings.definition, failure::describe(error));
        let is_about_login = failure::wants_login(error) || failure::is_unauthorized(&said);
        Err(match awaited {
            Awaited::Steering { .. } | Awaited::Notice => return Ok(()),
            _ if is_about_login && self.login.note_refusal() => AttemptError::must_renew_login(),
            Awaited::Prompt => failure::of_prompt(error, definition),
            Awaited::Session if attempt.session.is_some() && !failure::wants_login(error) => {
                attempt.session_lost(&said)
            }
            Awaited::Greeting | Awaited::Session | Awaited::Choice | Awaited::Effort => {
                failure::of_set_up(error, definition)
            }
        })
    }

    fn on_greeting(&mut self, link: &Link, greeting: InitializeResponse, attempt: &Attempt) -> Result<()> {
        handshake::check_version(&greeting, &attempt.settings.definition)?;
        self.steerable = wire::supports_steering(greeting.meta.as_ref());
        self.abilities = greeting.agent_capabilities;
        let (earlier, sandbox) = (attempt.session.as_deref(), &attempt.turn.sandbox);
        let open = handshake::open_session(earlier, &self.abilities, sandbox, &attempt.settings.mcp);
        self.ask(link, open, Awaited::Session);
        Ok(())
    }

    fn on_session(&mut self, link: &Link, opened: &OpenedSession, attempt: &Attempt) -> Result<(), Halt> {
        let settings = attempt.settings;
        let model = settings.role_config.model.as_deref().or(handshake::current_model(opened));
        self.ledger.model = model.unwrap_or(&settings.definition.name).to_owned();
        self.agenda = handshake::choices(opened, &settings.definition, &settings.role_config)?;
        self.effort = handshake::effort_choice(opened, settings);
        self.proceed(link, attempt)
    }

    fn on_end(&mut self, end: &TurnEnd, attempt: &mut Attempt) -> Result<(), AttemptError> {
        self.mark_heard(attempt)?;
        let usage = end.usage().inspect_err(|malformed| attempt.report(malformed)).unwrap_or_default();
        self.ledger.end_turn(usage.as_ref(), attempt)?;
        match self.error.take() {
            Some(said) if failure::is_unauthorized(&said) && self.login.note_refusal() => {
                Err(AttemptError::must_renew_login())
            }
            Some(said) => Err(failure::of_text(said)),
            None if end.stop_reason == Extensible::Known(StopReason::Refusal) => {
                Err(Halt::pause(PauseCause::Refusal, "The model declined to continue.").into())
            }
            None => Ok(()),
        }
    }

    fn proceed(&mut self, link: &Link, attempt: &Attempt) -> Result<(), Halt> {
        match self.agenda.pop_front() {
            Some(choice) => self.ask(link, choice, Awaited::Choice),
            None if let Some(effort) = self.effort.take() => self.ask(link, effort, Awaited::Effort),
            None => {
                attempt.turn.meter.within_budget(attempt.notional)?;
                self.prompted = true;
                self.ask(link, ("session/prompt", json!({"prompt": blocks(&self.opening)})), Awaited::Prompt);
            }
        }
        Ok(())
    }

    fn on_update(&mut self, update: Update, attempt: &mut Attempt) -> Result<()> {
        match update {
            Update::SessionInfo { meta } if wire::reports_codex_error(meta.as_ref()) => {
                self.error.get_or_insert_default();
                return Ok(());
            }
            Update::AgentMessageChunk { content } if self.error.is_some() => {
                self.error.get_or_insert_default().push_str(content.text().trim());
                return Ok(());
            }
            Update::AgentMessageChunk { content } => attempt.turn.show(Activity::Text(content.text())),
            Update::AgentThoughtChunk { content } => attempt.turn.show(Activity::Thinking(content.text())),
            Update::ToolCall(call) => self.calls.on_message(*call, attempt)?,
            Update::Usage(usage) => {
                self.mark_heard(attempt)?;
                return self.ledger.on_usage(&usage, &self.session, attempt);
            }
            Update::SessionInfo { .. } | Update::Unknown => return Ok(()),
        }
        self.login.note_accepted();
        self.ledger.mark_unbooked(attempt)?;
        self.mark_heard(attempt)
    }

    /// A session that the agent cannot take up again is not worth remembering.
    fn mark_heard(&self, attempt: &mut Attempt) -> Result<()> {
        attempt.heard_in(handshake::way_to_resume(&self.abilities).map_or("", |_| &self.session))
    }
}

fn blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// The sandbox decides what a tool can do. Options are told apart by kind, since their ids differ.
fn permit(options: &[PermissionOption], attempt: &Attempt) -> Value {
    let of_kind = |kind| options.iter().find(|option| option.kind == Extensible::Known(kind));
    match of_kind(PermissionOptionKind::AllowOnce).or_else(|| of_kind(PermissionOptionKind::AllowAlways)) {
        Some(option) if !attempt.is_stopping() => {
            json!({"outcome": "selected", "optionId": option.option_id})
        }
        _ => json!({"outcome": "cancelled"}),
    }
}

/// Steering that comes too late must not start a turn that nobody waits for.
fn steering(text: &str) -> MethodCall {
    (
        "_session/steering",
        json!({"prompt": blocks(text), "_meta": {"steering": {"idleBehavior": "promptRequired"}}}),
    )
}
