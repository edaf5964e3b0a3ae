//! One turn: ask the model, run its calls, and again, until it has no more to do.

use color_eyre::eyre::Result;
use serde_json::{Value, json};

use super::{
    conversation::Conversation,
    model_session::{Ask, ModelSession, RequestOutcome},
    repeats::Repeats,
};
use crate::{
    agent::{Halt, Message, SessionConfig, Turn},
    model::{Failure, Reply, Stop},
    run::{Activity, PauseCause, Usage},
    tools::Toolbox,
};

/// Room for a long file. It is held against the budget for every request, so more is asked only when needed.
const USUAL_OUTPUT: u64 = 32_000;
/// How many replies in a row may fail before the run pauses.
const MAX_FAILED_REQUESTS: u32 = 4;

pub struct Work<'a> {
    pub settings: &'a SessionConfig,
    pub model: &'a mut ModelSession,
    pub conversation: &'a mut Conversation,
    pub toolbox: &'a mut Toolbox,
    pub message: &'a Message,
    pub turn: &'a Turn,
    pub repeats: Repeats,
    /// The operator has been told that the server may be dropping context.
    pub warned_of_truncation: bool,
    max_tokens: u64,
    failed_requests: u32,
    has_replied: bool,
}

impl<'a> Work<'a> {
    pub fn new(
        settings: &'a SessionConfig,
        model: &'a mut ModelSession,
        conversation: &'a mut Conversation,
        toolbox: &'a mut Toolbox,
        message: &'a Message,
        turn: &'a Turn,
    ) -> Self {
        let repeats = Repeats::default();
        Self {
            settings,
            model,
            conversation,
            toolbox,
            message,
            turn,
            repeats,
            warned_of_truncation: false,
            max_tokens: USUAL_OUTPUT,
            failed_requests: 0,
            has_replied: false,
        }
    }

    /// Brings the conversation up to the turn's message, or back to where it stopped.
    pub async fn begin(&mut self, same_sandbox: bool) -> Result<(), Halt> {
        let window = &self.conversation.window;
        let window_is_empty = window.history.size() == 0;
        let resuming = self.message.resuming && !window_is_empty;
        // Calls that a pause held back are still wanted, unless something has changed since.
        if !resuming || window.started || self.turn.steering().is_some() {
            self.abandon_calls()?;
        }
        if resuming {
            let had_acted = self.conversation.window.has_acted;
            self.run_calls().await?;
            if had_acted && !same_sandbox && !self.conversation.window.rests {
                self.tell("resumed", json!({}))?;
            }
        } else if self.should_cut_first() {
            self.compact().await?;
        } else {
            let text = if window_is_empty { &self.message.whole } else { &self.message.text };
            self.conversation.say(text.clone())?;
        }
        self.conversation.sync().await?;
        Ok(self.turn.heard()?)
    }

    pub async fn run(&mut self) -> Result<(), Halt> {
        loop {
            self.turn.context(self.conversation.window.size.tokens(), self.limit());
            self.run_calls().await?;
            if self.conversation.window.rests && self.turn.steering().is_none() {
                return Ok(());
            }
            self.turn.checkpoint()?;
            self.make_room().await?;
            let ask = Ask { aside: None, max_tokens: self.max_tokens, is_second_try: self.is_second_try() };
            match self.model.ask(self.conversation, ask, self.turn).await? {
                RequestOutcome::Reply(reply, usage) => self.take_reply(reply, usage).await?,
                RequestOutcome::Unsendable(failure) => self.make_sendable(&failure).await?,
            }
        }
    }

    /// Keeps a whole reply. Any other is dropped with all its calls.
    async fn take_reply(&mut self, reply: Reply, usage: Usage) -> Result<(), Halt> {
        self.check_all_was_read(&usage);
        self.has_replied = true;
        match &reply.stop {
            Stop::Done if reply.is_empty() && self.failed_requests == 0 => {
                self.count_failed_request("the reply was empty")?;
                self.tell("go-on", json!({"empty": true}))?;
            }
            Stop::Done if reply.calls.is_empty() && self.holds_call(&reply.text) => {
                self.conversation.add_reply(reply, usage)?;
                self.tell("call-as-text", json!({}))?;
                self.count_failed_request("a tool call came as text")?;
            }
            Stop::Paused if reply.calls.is_empty() => {
                self.conversation.add_reply(reply, usage)?;
                // With no server tool under way, a history that ends in a reply is refused as a prefill.
                self.tell("go-on", json!({"empty": false}))?;
                self.count_failed_request("the server paused the reply")?;
            }
            Stop::Done | Stop::Paused => {
                self.failed_requests = 0;
                self.conversation.add_reply(reply, usage)?;
            }
            Stop::Length => {
                self.count_failed_request("the reply reached its output limit, so none of its calls ran")?;
                self.max_tokens = u64::MAX;
                self.tell("cut-off", json!({}))?;
            }
            Stop::Window => {
                let detail = "the reply reached the end of the context window".to_owned();
                self.make_sendable(&Failure::Overflow { window: None, detail }).await?;
            }
            Stop::Void(reason) => self.count_failed_request(&format!("the reply ended with `{reason}`"))?,
            Stop::Refusal(reason) => {
                let detail = format!(
                    "The model declined to continue ({reason}).\nhint: Steer it another way or rewind, then resume."
                );
                return Err(Halt::pause(PauseCause::Refusal, self.turn.redact(&detail)));
            }
        }
        Ok(())
    }

    /// Whether this is the first request after a resume, in a window that the server has taken before.
    pub fn is_second_try(&self) -> bool {
        self.message.resuming && !self.has_replied && self.conversation.window.first_prompt.is_some()
    }

    /// Some models write a call in their own markup, or as JSON, and the server does not always catch it.
    fn holds_call(&self, text: &str) -> bool {
        let starts_call = |line: &str| {
            ["<tool_call>", "<function=", "[TOOL_CALLS]", "<invoke "]
                .iter()
                .any(|mark| line.starts_with(mark))
        };
        let json: Value =
            text.trim().trim_matches('`').trim_start_matches("json").parse().unwrap_or_default();
        let mut tools = self.conversation.window.preamble.tools.iter();
        text.lines().map(str::trim_start).any(starts_call) || tools.any(|tool| json["name"] == *tool.name)
    }

    pub fn count_failed_request(&mut self, what: &str) -> Result<(), Halt> {
        self.failed_requests += 1;
        if self.failed_requests >= MAX_FAILED_REQUESTS {
            let detail = format!(
                "{MAX_FAILED_REQUESTS} requests in a row failed: {what}.\n\
                 hint: Steer the agent, or resume to try again."
            );
            return Err(Halt::pause(PauseCause::NoProgress, self.turn.redact(&detail)));
        }
        self.turn.show(Activity::Notice(&format!("Asking again: {what}")));
        Ok(())
    }

    /// Renders prompts/agent/`name`.md.
    pub fn words(&self, name: &str, context: Value) -> Result<String> {
        self.settings.prompts.render(&format!("agent/{name}"), context)
    }

    pub fn tell(&mut self, name: &str, context: Value) -> Result<()> {
        self.conversation.say(self.words(name, context)?)
    }
}
