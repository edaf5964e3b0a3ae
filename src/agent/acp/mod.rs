//! Drives any agent that speaks the Agent Client Protocol, version 1.

mod codex_config;
mod failure;
mod handshake;
mod ledger;
mod login;
mod session;
mod updates;
mod wire;

pub use handshake::{preflight, probe};
pub use session::Acp;
