//! Drives the user's own Claude Code through its two-way stream-json.

mod account;
mod cloud;
mod failure;
mod launch;
mod ledger;
mod login;
mod process;
mod session;
mod show;
mod wire;

pub use account::{preflight, probe};
pub use session::ClaudeCode;
