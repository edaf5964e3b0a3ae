//! The engine's process: it holds a run's lock, serves its clients and keeps its harness going.

mod create;
mod engine;
mod notify;

pub use create::{create, fork};
pub use engine::{Engine, EngineMode};
