//! Drives one agent through a turn, whatever program or API is behind it.

mod acp;
mod app_api;
pub mod builtin;
mod claude_code;
mod external;
mod instructions;
mod meter;
mod turn;

use std::{path::PathBuf, sync::Arc};

pub use app_api::{AppApi, AppApiKind};
use async_trait::async_trait;
use color_eyre::eyre::{Report, Result};
use external::External;
pub use external::run_login_helper_if_asked;
pub use instructions::{InstructionFile, Instructions};
pub use meter::{Meter, Reservation};
use tokio_util::sync::CancellationToken;
pub use turn::Turn;

use crate::{
    run::{Abilities, Limits, Pause, PauseCause, Role, RoleConfig, words::error_text},
    sandbox::Grants,
    settings::{AgentConfig, AgentKind, Config, McpServer, Prompts},
};

/// One conversation. It is made without I/O, and finds any earlier part of itself in `SessionConfig::session`.
#[async_trait]
pub trait Agent: Send {
    /// What its own program needs in the sandbox.
    fn grants(&self) -> Grants {
        Grants::default()
    }

    /// Tells it `message` and lets it work until it ends its turn with no steering left undelivered.
    /// The future is never dropped early: the agent watches `turn` for halts, and books what it spent.
    async fn turn(&mut self, message: &Message, turn: &Turn) -> Result<(), Halt>;

    /// The step's sandbox is about to close, so it ends what it has running there.
    /// A later turn comes with a new sandbox.
    async fn leave(&mut self) {}

    /// Runs while the conversation waits for its next step, to keep the provider's cache from expiring.
    async fn keep_cache_alive(&mut self, _meter: &Meter, _needed_again: &CancellationToken) {}
}

pub fn create(settings: SessionConfig) -> Box<dyn Agent> {
    match settings.definition.kind {
        AgentKind::ClaudeCode => Box::new(External::<claude_code::ClaudeCode>::new(settings)),
        AgentKind::Acp => Box::new(External::<acp::Acp>::new(settings)),
        _ => Box::new(builtin::Builtin::new(settings)),
    }
}

/// The free check before a run: the model that the agent would use and what it can do, or what to set up.
pub fn preflight(
    definition: &AgentConfig,
    model: Option<String>,
    config: &Config,
) -> Result<(Option<String>, Abilities)> {
    match definition.kind {
        AgentKind::ClaudeCode => claude_code::preflight(definition, model, config),
        AgentKind::Acp => acp::preflight(definition, model),
        _ => builtin::preflight(definition, model, config),
    }
}

/// The thorough check, also free: reaches the API with its key, or starts the program in a sandbox.
pub async fn probe(
    definition: &AgentConfig,
    model: Option<&str>,
    config: &Config,
    sandboxed: bool,
) -> Result<()> {
    match definition.kind {
        AgentKind::ClaudeCode => claude_code::probe(definition, config, sandboxed).await,
        AgentKind::Acp => acp::probe(definition, config, sandboxed).await,
        AgentKind::Demo => Ok(()),
        _ => builtin::probe(definition, model.unwrap_or_default()).await,
    }
}

/// Everything that one conversation is set up with.
#[derive(Clone)]
pub struct SessionConfig {
    pub role: Role,
    pub role_config: RoleConfig,
    pub definition: AgentConfig,
    pub config: Arc<Config>,
    pub prompts: Arc<Prompts>,
    /// The role's standing instructions. An external agent gets them on top of its own.
    pub system: String,
    pub instructions: Instructions,
    /// A folder for this conversation alone, which outlives the engine. It may not exist yet.
    pub session: PathBuf,
    /// Where each task has its results written, relative to the working folder and with no final slash.
    pub output_folder: &'static str,
    pub mcp: Vec<McpServer>,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub text: String,
    /// What to say instead to an agent that remembers nothing. It must follow any summary of the context.
    pub whole: String,
    /// The agent has had this step's last message and was cut off. One that can pick up
    /// exactly where it stopped does so and ignores `text`.
    pub resuming: bool,
    /// A new piece of work begins, so little of the context is still needed.
    pub natural_break: bool,
}

/// Why a turn ended before the agent ended it.
#[derive(Debug)]
pub enum Halt {
    /// The operator paused, stopped, rewound or interrupted; the state says which.
    Interrupted,
    /// The context is full, and the role's policy is a reset.
    ContextFull,
    /// Other steps hold the rest of the budget, so this one must be entered again once they have settled.
    BudgetHeld,
    /// Nothing more can be done until a person acts.
    Pause(Pause),
}

impl Halt {
    pub fn pause(cause: PauseCause, message: impl AsRef<str>) -> Self {
        Self::Pause(Pause::new(cause, message))
    }
}

/// A failure on this machine loses nothing either: the run pauses with the cause.
impl From<Report> for Halt {
    fn from(error: Report) -> Self {
        Self::pause(PauseCause::Fault, error_text(&error))
    }
}
