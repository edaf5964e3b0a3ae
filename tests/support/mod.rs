//! What the end-to-end tests stand on: a scratch world, a scripted model and the real binary.

mod agents;
pub mod cast;
pub mod claude_login;
pub mod codex_login;
pub mod model;
pub mod parts;
pub mod process;
pub mod realistic;
mod registry;
pub mod rig;
pub mod scene;
pub mod stories;
#[cfg(target_os = "linux")]
pub mod systems;
pub mod terminal;
pub mod tools;
pub mod web;

pub use cast::{CRITERIA, Cast, FINDING, graded, put, verdict};
pub use model::{KEY, Latch, ModelServer, Reply, Request};
pub use process::{Output, Process, wait_for, wait_until};
pub use rig::{BINARY, Rig};
pub use scene::{Scene, Step};
pub use tools::offline;
