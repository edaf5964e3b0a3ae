//! A program to start in a sandbox, and the handle to it once it runs.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use rustix::process::Signal;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};

use super::network::Api;

#[derive(Debug, Default)]
pub enum Stdio {
    #[default]
    Null,
    Pipe,
    /// Reopening it as `/dev/stdout` works only if the policy covers the file.
    File(File),
}

#[derive(Default)]
pub struct Launch {
    /// A path, or a name to look up on PATH.
    pub program: OsString,
    pub args: Vec<OsString>,
    /// Added to the step's environment. It may carry a secret that this program needs.
    pub env: Vec<(OsString, OsString)>,
    /// Relative to the working folder.
    pub cwd: PathBuf,
    pub stdin: Stdio,
    pub stdout: Stdio,
    /// `None` sends it wherever `stdout` goes.
    pub stderr: Option<Stdio>,
    /// Makes it the step's agent program, which alone may use this API.
    pub api: Option<Api>,
}

impl Launch {
    pub fn new(program: impl Into<OsString>, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { program: program.into(), args: args.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }
}

impl Stdio {
    /// The program's end of an input, and ours if it is a pipe.
    pub(super) fn into_input(self) -> io::Result<(OwnedFd, Option<Sender>)> {
        match self {
            Self::Null => Ok((File::open("/dev/null")?.into(), None)),
            Self::File(file) => Ok((file.into(), None)),
            Self::Pipe => {
                let (theirs, ours) = io::pipe()?;
                Ok((theirs.into(), Some(Sender::from_owned_fd(ours.into())?)))
            }
        }
    }

    /// The program's end of an output, and ours if it is a pipe.
    pub(super) fn into_output(self) -> io::Result<(OwnedFd, Option<Receiver>)> {
        match self {
            Self::Null => Ok((File::options().write(true).open("/dev/null")?.into(), None)),
            Self::File(file) => Ok((file.into(), None)),
            Self::Pipe => {
                let (ours, theirs) = io::pipe()?;
                Ok((theirs.into(), Some(Receiver::from_owned_fd(ours.into())?)))
            }
        }
    }
}

/// A program in a process group of its own. Dropping the handle while the program runs kills the group.
/// What the program leaves in the background lives until the sandbox closes.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<Sender>,
    pub stdout: Option<Receiver>,
    pub stderr: Option<Receiver>,
    pub(super) executor: UnixStream,
    pub(super) status: Option<ExitStatus>,
}

impl Child {
    /// Cancel-safe. A program that ended with its sandbox counts as killed.
    pub async fn wait(&mut self) -> ExitStatus {
        if let Some(status) = self.status {
            return status;
        }
        let mut raw = [0; 4];
        let raw = match self.executor.read(&mut raw).await {
            Ok(4) => i32::from_be_bytes(raw),
            _ => Signal::KILL.as_raw(),
        };
        *self.status.insert(ExitStatus::from_raw(raw))
    }

    /// Sends SIGTERM to the group.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Sends SIGKILL to the group.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        // This fails only when the executor is gone, and then so is the program.
        let _ = rustix::io::write(&self.executor, &[signal.as_raw() as u8]);
    }
}
