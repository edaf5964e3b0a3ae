//! Starts this program again as a detached engine.

use std::{fs::File, process::Stdio};

use color_eyre::eyre::{Result, WrapErr};
use tokio::process::{Child, Command};

use crate::{
    sandbox,
    store::{EngineLock, RunDir},
};

/// Starts an engine that outlives this process and its terminal. It inherits the lock,
/// so the run is never seen without one.
pub fn start_engine(run: &RunDir, lock: EngineLock) -> Result<()> {
    spawn_engine(run, &["--locked"], Some(lock)).map(drop)
}

pub(super) fn spawn_engine(run: &RunDir, flags: &[&str], lock: Option<EngineLock>) -> Result<Child> {
    let mut command = Command::new(sandbox::own_program());
    command.arg0(env!("CARGO_PKG_NAME")).arg("engine").arg(run.path()).args(flags);
    command.stdin(lock.map_or(Stdio::null(), |lock| File::from(lock).into()));
    command
        .stdout(Stdio::null())
        .stderr(run.continue_engine_log()?)
        .spawn()
        .wrap_err("cannot start the engine")
}
