//! A scripted model server on loopback that refuses what the real APIs refuse and keeps its own bill.
//!
//! It speaks Anthropic Messages, OpenAI Responses and Chat Completions. A token is four bytes of JSON.
//! Nothing here uses the rest of the rig, so that a benchmark can include this folder by path.

mod answer;
mod bill;
mod cache;
mod chat;
pub mod http;
mod messages;
mod messages_rules;
mod reply;
mod request;
mod responses;
mod server;

pub use bill::Tokens;
pub use reply::{Latch, Reply};
pub use request::{Entry, Request, ToolResult, Wire};
pub use server::ModelServer;

/// The only key that the server accepts.
pub const KEY: &str = "dummy-key-for-loopback";
