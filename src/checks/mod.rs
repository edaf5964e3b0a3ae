//! Saved checks and the app that they test.
//!
//! The scripts in `bin/` start the app and run browser checks, for agents, the delivered suite and the harness alike.
//! The harness only does its own scheduling, so that no result passes through a file or program that the app can change.

pub mod app;
mod browser;
mod command;
mod drafts;
mod file;
mod install;
mod replay;
mod runner;
mod scripts;
mod session;
mod trial;

pub use drafts::read_drafts;
pub use file::{is_check, uses_browser};
pub use install::{Place, install, standalone_suite};
pub use replay::ReplayOutcome;
pub use runner::{OpenSandbox, Runner};
pub use scripts::Settings;

pub use crate::run::Trial;
