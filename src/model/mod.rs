//! Requests, streams, retries and usage of each model API.

mod anthropic;
mod chat;
mod client;
mod failure;
mod fields;
mod http;
mod optional;
mod probe;
mod relay;
mod reply;
mod request;
mod responses;
mod retry;
pub mod script;
mod sink;
mod stream;
#[cfg(test)]
mod tests;
mod wire;

pub use anthropic::Anthropic;
pub use chat::Chat;
pub use client::Client;
pub use failure::Failure;
pub use http::Http;
pub use probe::ProbeFailure;
pub use relay::{count_stream, count_whole};
pub use reply::{Call, Piece, Reply, Stop, Tally};
pub use request::{Answer, Image, MessageHistory, ModelRequest, Options, Preamble, ToolSpec};
pub use responses::Responses;
pub use retry::Backoff;
pub use sink::Watcher;
pub use wire::Wire;
