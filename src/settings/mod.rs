//! The files that people edit: config, criteria, prompts and themes.

mod agents;
mod assets;
mod config;
pub mod criteria;
mod editor;
mod models;
mod paths;
mod prompts;
mod sandbox;
mod source;
pub mod task_list;
pub mod team;
mod theme;
mod values;
mod watch;

pub use agents::{AgentConfig, AgentKind, Login, McpServer, NO_FALLBACK, agent_and_model, fallback_choice};
pub use assets::AssetKind;
pub use config::{Config, Notify, SwitchChoices, WebhookFormat};
pub use editor::editor;
pub use models::{ModelInfo, Thinking};
pub use paths::{Paths, expand_home};
pub use prompts::Prompts;
pub use sandbox::{NetworkAccess, SandboxSettings};
pub use source::{Source, read_text, text_from, write_atomically};
pub use theme::{Colours, Theme, nearest_indexed};
pub use values::is_web_address;
pub use watch::{Watch, watch};
