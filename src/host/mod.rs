//! The engine's process: it holds a run's lock, serves its clients and runs its harness.

mod engine;
mod notify;

pub use engine::{Engine, EngineMode};
