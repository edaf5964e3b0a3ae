//! The one way to start, confine and end a process for an agent.
//!
//! A step has two helper processes. The *executor* is confined, and starts programs and opens files on
//! request, so that everything in a step shares one confinement. Its parent, the *reaper*, is out of the
//! agent's reach: it adopts orphans, and ends them all when the engine hangs up or dies.

mod access;
mod env;
mod executor;
mod home;
mod launch;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod os;
mod policy;
mod port;
mod reaper;
mod remove;
mod step;
mod support;
mod wire;

pub use env::{secrets, secrets_in_settings};
pub use home::shared_in_home;
pub use launch::{Child, Launch, Stdio};
pub use os::support;
pub use policy::{Grants, Policy, own_program};
pub use reaper::run_helper_if_asked;
pub use remove::{remove_tree, remove_tree_async, remove_tree_in_background, wait_for_background_removals};
pub use step::Sandbox;
pub use support::Support;
