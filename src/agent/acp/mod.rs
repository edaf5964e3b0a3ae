//! Drives any agent that speaks the Agent Client Protocol, version 1.

mod failure;
mod handshake;
mod ledger;
mod session;
mod updates;

pub use handshake::{examine, preflight};
pub use session::Acp;
