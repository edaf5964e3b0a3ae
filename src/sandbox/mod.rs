//! The one way to start, confine and end a process for an agent.
//!
//! A step has two helper processes. The *executor* is confined, and starts programs and opens files on
//! request, so that everything in a step shares one confinement. The *reaper* is out of the agent's reach: it
//! adopts orphans, and ends them all when the engine hangs up or dies. With namespaces, a third stands between
//! them as the step's first process.

mod access;
mod client;
mod confinement;
mod env;
mod executor;
mod home;
mod launch;
mod leftovers;
mod limits;
#[cfg(all(test, not(target_os = "macos")))]
#[path = "macos/profile.rs"]
mod macos_profile;
mod network;
mod notices;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod os;
mod policy;
mod port;
mod reaper;
mod remove;
mod secrets;
mod setup;
mod step;
mod support;
mod tool_settings;
mod wire;

pub use home::shared_in_home;
pub use launch::{Child, Launch, Stdio};
pub use leftovers::end_leftovers;
pub use network::{Api, Bridge, Network, Response, StandIns, serve_http};
pub use os::features;
pub use policy::{Grants, Policy, own_program};
pub use port::Port;
pub use reaper::run_helper_if_asked;
pub use remove::{remove_tree, remove_tree_async, remove_tree_in_background, wait_for_background_removals};
pub use secrets::{secrets, secrets_in_settings};
pub use step::Sandbox;
pub use support::{Features, Support};
pub use tool_settings::is_network_variable;

/// The first call forks, and waits for the child.
pub fn support() -> Support {
    os::support_with(os::features())
}
