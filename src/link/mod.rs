//! Both ends of the engine's socket: commands go in, and change notifications come out.
//!
//! Only the notification crosses the socket. Clients read the journal and the transcripts themselves,
//! so a slow one never holds the engine up.

mod client;
mod follower;
mod launch;
mod server;
mod wire;

pub use client::{send, settle};
pub use follower::Follower;
pub use launch::start_engine;
pub use server::{IncomingCommand, Server};
