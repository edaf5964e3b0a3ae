//! The engine's process: it holds a run's lock, serves its clients and keeps its harness going.

mod engine;
mod notify;

pub use engine::{Engine, EngineMode};
