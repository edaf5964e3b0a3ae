//! The engine's handle on the processes and files of one step.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream as StdUnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use color_eyre::eyre::{Result, WrapErr, bail};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tracing::debug;

use super::access::rules;
use super::home::Home;
use super::launch::{Child, Launch};
use super::policy::Policy;
use super::port::Port;
use super::wire::{self, ExecutorRequest, Failure, HELPER_NAME, Program, Setup};

/// Chromium puts sockets in the temporary folder, and a socket's whole path must fit in about 100 bytes.
const LONGEST_TEMP_ROOT: usize = 30;

/// Cheap to clone. Closing it, dropping the last clone or the engine's death ends every process in it.
#[derive(Clone, Debug)]
pub struct Sandbox(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    workdir: PathBuf,
    temp: PathBuf,
    port: Port,
    control: UnixStream,
    /// The reaper ends the step when this closes.
    lifeline: UnixStream,
    reaper: Mutex<tokio::process::Child>,
}

impl Sandbox {
    pub async fn open(policy: Policy) -> Result<Self> {
        if policy.enforce {
            // The check forks, and waits for the child.
            spawn_blocking(super::os::support).await?.require()?;
        }
        Self::start(policy).await.wrap_err("cannot start the sandbox")
    }

    async fn start(policy: Policy) -> Result<Self> {
        let began = Instant::now();
        let (policy, setup) = spawn_blocking(move || plan(&policy).map(|setup| (policy, setup))).await??;
        let port = Port::reserve()?;
        let (control, their_control) = StdUnixStream::pair()?;
        let (lifeline, their_lifeline) = StdUnixStream::pair()?;
        let reaper = Command::new(&policy.helper)
            .arg0(HELPER_NAME)
            .env_clear()
            .envs(super::env::for_step(&policy, &setup.home.path, &setup.temp, port.number))
            .current_dir("/")
            .stdin(OwnedFd::from(their_control))
            .stdout(OwnedFd::from(their_lifeline))
            .stderr(std::process::Stdio::null())
            .spawn()?;

        let mut lifeline = wire::into_async(lifeline)?;
        set_up(&mut lifeline, &setup).await?;
        let (confined, took) = (policy.enforce, began.elapsed());
        debug!(port = port.number, workdir = ?policy.workdir, confined, ?took, "sandbox opened");
        let (control, reaper) = (wire::into_async(control)?, Mutex::new(reaper));
        Ok(Self(Arc::new(Shared {
            workdir: policy.workdir,
            temp: setup.temp,
            port,
            control,
            lifeline,
            reaper,
        })))
    }

    pub fn workdir(&self) -> &Path {
        &self.0.workdir
    }

    /// The step's `TMPDIR`, which is removed when the step ends.
    pub fn temp_dir(&self) -> &Path {
        &self.0.temp
    }

    /// The step's `PORT`: free when the step began, and given to no other step while this one lasts.
    pub fn port(&self) -> u16 {
        self.0.port.number
    }

    pub async fn spawn(&self, launch: Launch) -> io::Result<Child> {
        let (their_stdin, stdin) = launch.stdin.into_input()?;
        let (their_stdout, stdout) = launch.stdout.into_output()?;
        let (their_stderr, stderr) = match launch.stderr {
            Some(stderr) => stderr.into_output()?,
            None => (their_stdout.try_clone()?, None),
        };
        debug!(port = self.port(), program = ?launch.program, "starting program");
        let cwd = self.workdir().join(launch.cwd);
        let program = Program { name: launch.program, args: launch.args, env: launch.env, cwd };
        let mut executor =
            self.ask(&ExecutorRequest::Spawn(program), &[their_stdin, their_stdout, their_stderr]).await?;
        outcome(&mut executor).await?;
        Ok(Child { stdin, stdout, stderr, executor, status: None })
    }

    /// Opens a regular file for reading, with the step's own rights.
    pub async fn open_file(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let mut executor = self.ask(&ExecutorRequest::Open(self.workdir().join(path)), &[]).await?;
        outcome(&mut executor).await?;
        Ok(wire::receive_fds(&executor).await?.pop().ok_or(io::ErrorKind::UnexpectedEof)?.into())
    }

    /// Reads a whole file. One of more than `limit` bytes is refused with `ErrorKind::FileTooLarge`.
    pub async fn read(&self, path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
        let file = self.open_file(path).await?;
        let size = file.metadata()?.len();
        if size > limit {
            let message = format!("it holds {size} bytes, and the limit is {limit}");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let mut bytes = Vec::new();
        spawn_blocking(move || file.take(limit).read_to_end(&mut bytes).map(|_| bytes)).await?
    }

    /// Replaces a file all at once, with the step's own rights. It keeps its mode, and folders are created.
    pub async fn write(&self, path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        let mut executor = self.ask(&ExecutorRequest::Write(self.workdir().join(path)), &[]).await?;
        wire::send_bytes(&mut executor, bytes).await?;
        outcome(&mut executor).await
    }

    /// Kills every process of the step, however it detached itself, and waits until all are gone.
    pub async fn close(&self) {
        let began = Instant::now();
        // Either call fails only if the reaper is gone already.
        let _ = rustix::net::shutdown(&self.0.lifeline, rustix::net::Shutdown::Write);
        let _ = self.0.reaper.lock().await.wait().await;
        debug!(port = self.port(), took = ?began.elapsed(), "sandbox closed");
    }

    async fn ask(&self, request: &ExecutorRequest, streams: &[OwnedFd]) -> io::Result<UnixStream> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let fds: Vec<_> = [theirs.as_fd()].into_iter().chain(streams.iter().map(AsFd::as_fd)).collect();
        wire::send_fds(&self.0.control, &fds).await.map_err(stopped)?;
        drop(theirs);
        wire::send(&mut ours, request).await.map_err(stopped)?;
        Ok(ours)
    }
}

/// Blocks: it reads the user's home folder, which may be on a slow network disk.
fn plan(policy: &Policy) -> Result<Setup> {
    for folder in [&policy.cache].into_iter().chain(&policy.downloads) {
        std::fs::create_dir_all(folder).wrap_err_with(|| format!("cannot create {}", folder.display()))?;
    }
    let real_home = std::env::home_dir();
    let home = Home::plan(policy, real_home.as_deref());
    let rules = policy.enforce.then(|| rules(policy, &home, real_home.as_deref()));
    Ok(Setup { rules, home, temp: name_temp_dir()? })
}

async fn outcome(executor: &mut UnixStream) -> io::Result<()> {
    Ok(wire::receive::<Result<(), Failure>>(executor).await.map_err(stopped)??)
}

fn stopped(cause: io::Error) -> io::Error {
    io::Error::other(format!("the sandbox has stopped ({cause})"))
}

async fn set_up(lifeline: &mut UnixStream, setup: &Setup) -> Result<()> {
    lifeline.write_all(format!("{}\n", serde_json::to_string(setup)?).as_bytes()).await?;
    match BufReader::new(lifeline).lines().next_line().await? {
        Some(answer) if answer.is_empty() => Ok(()),
        Some(problem) => bail!(problem),
        None => bail!("its helper process ended without reporting an error"),
    }
}

/// The reaper creates the folder, so that it never exists without someone to remove it.
fn name_temp_dir() -> io::Result<PathBuf> {
    let usual =
        std::env::temp_dir().canonicalize().ok().filter(|root| root.as_os_str().len() <= LONGEST_TEMP_ROOT);
    let root = usual.map_or_else(|| Path::new("/tmp").canonicalize(), Ok)?;
    Ok(root.join(format!("step-{:012x}", uuid::Uuid::new_v4().as_u128() >> 80)))
}
