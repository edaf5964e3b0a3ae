//! The built-in agent: one loop of requests and tool calls, for every model API.

pub(super) mod billing;
mod calls;
mod context;
mod conversation;
pub mod cost_policy;
mod keep_alive;
mod log;
mod memory;
mod model_session;
pub(super) mod provider;
mod repeats;
mod work;

use std::time::Duration;

use async_trait::async_trait;
use color_eyre::eyre::Result;
pub use provider::{header_values, preflight, probe};
pub use repeats::Repeats;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::{conversation::Conversation, model_session::ModelSession, work::Work};
use super::{Agent, Halt, Message, Meter, SessionConfig, Turn};
use crate::{
    model::Preamble,
    sandbox::Grants,
    tools::{Toolbox, mcp},
};

/// All that it keeps of a conversation, in the session's folder.
pub const CONVERSATION_FILE: &str = "conversation.jsonl";

pub struct Builtin {
    settings: SessionConfig,
    toolbox: Toolbox,
    /// Made or loaded by the first turn.
    session: Option<(ModelSession, Conversation)>,
    /// What earlier turns left running is still there.
    same_sandbox: bool,
}

impl Builtin {
    pub fn new(settings: SessionConfig) -> Self {
        let toolbox =
            Toolbox::new(settings.mcp.clone(), Duration::from_secs(settings.limits.command_seconds));
        Self { settings, toolbox, session: None, same_sandbox: false }
    }

    async fn open(&mut self, turn: &Turn) -> Result<(ModelSession, Conversation), Halt> {
        let model = ModelSession::new(&self.settings)?;
        let (path, wire) = (self.settings.session.join(CONVERSATION_FILE), model.client.wire());
        if let Some(conversation) = Conversation::load(path.clone(), wire).await? {
            return Ok((model, conversation));
        }
        let tools = tokio::select! {
            tools = self.toolbox.specs(&self.settings.prompts, &turn.sandbox) => tools?,
            halt = turn.aborted() => return Err(halt),
        };
        let preamble = Preamble { system: self.system_prompt()?, tools };
        Ok((model, Conversation::create(path, wire, preamble).await?))
    }

    fn system_prompt(&self) -> Result<String> {
        let files = &self.settings.instructions.files;
        let names = Vec::from_iter(files.iter().map(|found| &*found.file)).join(", ");
        let heading = |file: &str| if files.len() > 1 { format!("[{file}]\n") } else { String::new() };
        let texts = Vec::from_iter(files.iter().map(|found| heading(&found.file) + &found.text)).join("\n\n");
        let context = json!({"role": self.settings.system, "file": names, "instructions": texts});
        self.settings.prompts.render("agent/system", context)
    }
}

#[async_trait]
impl Agent for Builtin {
    fn grants(&self) -> Grants {
        let (mut grants, definition) = (mcp::grants(&self.settings.mcp), &self.settings.definition);
        grants.at_home.extend_from_slice(&definition.readable);
        grants.readable.extend_from_slice(&definition.readable);
        grants.writable.extend_from_slice(&definition.writable);
        grants
    }

    async fn turn(&mut self, message: &Message, turn: &Turn) -> Result<(), Halt> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.open(turn).await?,
        };
        let (model, conversation) = self.session.insert(session);
        let same_sandbox = std::mem::replace(&mut self.same_sandbox, true);
        let mut work = Work::new(&self.settings, model, conversation, &mut self.toolbox, message, turn);
        work.begin(same_sandbox).await?;
        work.run().await
    }

    async fn leave(&mut self) {
        self.toolbox.leave();
        self.same_sandbox = false;
    }

    async fn keep_cache_alive(&mut self, meter: &Meter, needed_again: &CancellationToken) {
        if let Some((model, conversation)) = &self.session {
            model.keep_cache_alive(conversation, meter, needed_again).await;
        }
    }
}
