//! Runs and supervises multi-hour AI builds. `docs/architecture.md` explains how the modules fit.

pub mod agent;
pub mod checks;
pub mod cli;
pub mod control;
pub mod demo;
pub mod diagnostics;
pub mod exam;
pub mod harness;
pub mod host;
pub mod link;
mod memory;
pub mod model;
pub mod report;
pub mod run;
pub mod sandbox;
pub mod settings;
pub mod store;
pub mod tools;
pub mod tui;
pub mod workspace;
