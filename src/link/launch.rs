//! Runs this program again: as a detached engine, or for one command line.

use std::{ffi::OsStr, fs::File, process::Stdio};

use color_eyre::eyre::{Result, WrapErr, bail};
use tokio::process::{Child, Command};

use crate::store::{EngineLock, RunDir};

fn this_program() -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().wrap_err("cannot find sprintdeck's own program")?);
    command.stdin(Stdio::null());
    Ok(command)
}

/// Starts an engine that outlives this process and its terminal. It inherits the lock,
/// so the run is never seen without one.
pub fn start_engine(run: &RunDir, lock: EngineLock) -> Result<()> {
    spawn_engine(run, &["--locked"], Some(lock)).map(drop)
}

pub(super) fn spawn_engine(run: &RunDir, flags: &[&str], lock: Option<EngineLock>) -> Result<Child> {
    let log = File::options().create(true).append(true).open(run.engine_log());
    let log = log.and_then(|log| log.set_len(0).map(|()| log));
    let log = log.wrap_err_with(|| format!("cannot write {}", run.engine_log().display()))?;
    let mut command = this_program()?;
    command.arg("engine").arg(run.path()).args(flags).stdout(Stdio::null()).stderr(log);
    if let Some(lock) = lock {
        command.stdin(File::from(lock));
    }
    command.spawn().wrap_err("cannot start the engine")
}

/// Runs `sprintdeck ARGS` and returns what it printed, or its error.
pub async fn run_cli<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Result<String> {
    let output = this_program()?.args(args).output().await?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("{}", said.split_once("error: ").map_or(&*said, |(_, error)| error).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
