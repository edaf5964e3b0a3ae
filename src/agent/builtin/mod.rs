//! The built-in agent: one loop of requests and tool calls, for every model API.

mod billing;
mod calls;
mod context;
mod conversation;
mod line;
mod log;
mod memory;
mod provider;
mod repeats;
pub mod thrift;
mod warmth;
mod work;

use std::time::Duration;

use async_trait::async_trait;
use color_eyre::eyre::Result;
pub use provider::{audition, examine};
pub use repeats::Repeats;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::{conversation::Conversation, line::Line, work::Work};
use super::{Agent, Halt, Hire, Message, Meter, Turn};
use crate::{
    model::Preamble,
    run::text::plain,
    sandbox::Grants,
    tools::{Toolbox, mcp},
};

/// Where a project keeps instructions for agents. The first that exists is read.
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// How much of that file goes into the system prompt.
const INSTRUCTIONS_LIMIT: usize = 64 << 10;

pub struct Builtin {
    hire: Hire,
    toolbox: Toolbox,
    /// Made or loaded by the first turn.
    session: Option<(Line, Conversation)>,
    /// What earlier turns left running is still there.
    same_sandbox: bool,
}

impl Builtin {
    pub fn new(hire: Hire) -> Self {
        let toolbox = Toolbox::new(hire.mcp.clone(), Duration::from_secs(hire.limits.command_seconds));
        Self { hire, toolbox, session: None, same_sandbox: false }
    }

    async fn open(&mut self, turn: &Turn) -> Result<(Line, Conversation), Halt> {
        let line = Line::new(&self.hire)?;
        let (path, wire) = (self.hire.session.join("conversation.jsonl"), line.client.wire());
        if let Some(conversation) = Conversation::load(&path, wire)? {
            return Ok((line, conversation));
        }
        let tools = tokio::select! {
            tools = self.toolbox.specs(&self.hire.prompts, &turn.sandbox) => tools?,
            halt = turn.aborted() => return Err(halt),
        };
        let preamble = Preamble { system: self.system_prompt(turn).await?, tools };
        Ok((line, Conversation::create(&path, wire, preamble)?))
    }

    async fn system_prompt(&self, turn: &Turn) -> Result<String> {
        let (file, instructions) = project_instructions(turn).await.unwrap_or_default();
        let context = json!({"role": self.hire.system, "file": file, "instructions": instructions});
        self.hire.prompts.render("agent/system", context)
    }
}

async fn project_instructions(turn: &Turn) -> Option<(&'static str, String)> {
    for file in INSTRUCTION_FILES {
        let Ok(bytes) = turn.sandbox.read(file, 64 * INSTRUCTIONS_LIMIT as u64).await else { continue };
        let text = String::from_utf8_lossy(&bytes);
        let mut text = turn.redact(&plain(text.trim_start_matches('\u{feff}').trim())).into_owned();
        if text.len() > INSTRUCTIONS_LIMIT {
            text.truncate(text.floor_char_boundary(INSTRUCTIONS_LIMIT));
            text.push_str("\n[cut here; read the file for the rest]");
        }
        return Some((file, text));
    }
    None
}

#[async_trait]
impl Agent for Builtin {
    fn grants(&self) -> Grants {
        let (mut grants, definition) = (mcp::grants(&self.hire.mcp), &self.hire.definition);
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
        let (line, conversation) = self.session.insert(session);
        let same_sandbox = std::mem::replace(&mut self.same_sandbox, true);
        let mut work = Work::new(&self.hire, line, conversation, &mut self.toolbox, message, turn);
        work.begin(same_sandbox).await?;
        work.run().await
    }

    async fn leave(&mut self, _turn: &Turn) {
        self.toolbox.leave();
        self.same_sandbox = false;
    }

    async fn keep_warm(&mut self, meter: &Meter, needed_again: &CancellationToken) {
        if let Some((line, conversation)) = &self.session {
            line.keep_warm(conversation, meter, needed_again).await;
        }
    }
}
