//! A shell command that the harness itself runs in a step's sandbox.

use std::{fs::File, os::unix::fs::FileExt, process::ExitStatus, time::Duration};

use color_eyre::eyre::{Result, WrapErr};

use tokio::time::error::Elapsed;

use crate::{
    agent::{Halt, Turn},
    run::text::clean,
    sandbox::{Child, Launch, Sandbox, Stdio},
};

/// Dropping it ends the command.
pub struct Script {
    pub child: Child,
    /// A file, not a pipe, so that a server can write for ever with nobody reading.
    log: File,
}

impl Script {
    /// `log_name` is the name of its output file in the sandbox's temporary folder.
    pub async fn start(sandbox: &Sandbox, command: &str, log_name: &str) -> Result<Self> {
        let path = sandbox.temp_dir().join(log_name);
        let log = File::options().create_new(true).read(true).append(true).open(&path);
        let log = log.wrap_err_with(|| format!("cannot write {}", path.display()))?;
        let launch = Launch { stdout: Stdio::File(log.try_clone()?), ..Launch::new("bash", ["-c", command]) };
        Ok(Self { child: sandbox.spawn(launch).await.wrap_err("cannot start bash")?, log })
    }

    /// The inner error says that it did not end in time.
    pub async fn wait(&mut self, limit: Duration, turn: &Turn) -> Result<Result<ExitStatus, Elapsed>, Halt> {
        tokio::select! {
            status = tokio::time::timeout(limit, self.child.wait()) => Ok(status),
            halt = turn.aborted() => Err(halt),
        }
    }

    /// At most the last `bytes` of what it has printed.
    pub fn tail(&self, bytes: u64) -> Result<String> {
        let length = self.log.metadata()?.len();
        let mut tail = vec![0; length.min(bytes) as usize];
        let read = self.log.read_at(&mut tail, length.saturating_sub(bytes))?;
        Ok(clean(&String::from_utf8_lossy(&tail[..read])).into_owned())
    }
}
