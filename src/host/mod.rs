//! The engine's process: it holds a run's lock, serves its clients and runs its harness.

mod commands;
mod engine;
mod notify;
mod webhook;

pub use engine::{Engine, EngineMode};
