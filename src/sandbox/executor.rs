//! The confined process that starts programs and opens files for a step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use color_eyre::eyre::Result;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};
use serde::Serialize;
use std::net::TcpListener;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio::process::{Child, Command};

use super::os;
use super::port::on_loopback;
use super::setup::SandboxSetup;
use super::wire::{self, ExecutorRequest, Failure, Program};

/// Serves the control socket, which is standard input, until the engine closes it.
pub fn run(setup: &SandboxSetup) -> Result<()> {
    // No program can then join the reaper's process group.
    rustix::process::setsid()?;
    let null = File::options().write(true).open("/dev/null")?;
    let supervision = setup.confinement.as_ref().map(os::confine).transpose()?.flatten();
    setup.home.populate();
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let control = wire::into_async(io::stdin().as_fd().try_clone_to_owned()?)?;
        if let Some(supervision) = supervision {
            wire::send_fds(&control, &[supervision.as_fd()]).await?;
        }
        writeln!(io::stdout())?;
        // Standard output is the reaper's lifeline, which nothing in an agent's reach may hold.
        rustix::stdio::dup2_stdout(null)?;
        loop {
            let mut fds = wire::receive_fds(&control).await?.into_iter();
            let Some(socket) = fds.next() else { return Ok(()) };
            tokio::spawn(serve(wire::into_async(socket)?, fds.collect()));
        }
    })
}

async fn serve(mut engine: UnixStream, streams: Vec<OwnedFd>) -> io::Result<()> {
    match wire::receive(&mut engine).await? {
        ExecutorRequest::Spawn(program) => {
            let child = spawn(program, streams);
            // If the engine has stopped listening, `supervise` notices and kills the program.
            let _ = answer(&mut engine, child.as_ref().map(|child| child.id().unwrap_or_default())).await;
            supervise(child?, engine).await
        }
        ExecutorRequest::Open(path) => hand_over(&mut engine, open(&path).map(|file| vec![file])).await,
        ExecutorRequest::Write(path) => {
            let bytes = wire::receive_bytes(&mut engine).await?;
            answer(&mut engine, replace(&path, &bytes).as_ref()).await
        }
        ExecutorRequest::Listen(port) => {
            let [v4, v6] = on_loopback(port).map(TcpListener::bind);
            hand_over(&mut engine, v4.map(|v4| [v4].into_iter().chain(v6).collect())).await
        }
        ExecutorRequest::Connect(port) => {
            let stream = TcpStream::connect(&on_loopback(port)[..]).await;
            hand_over(&mut engine, stream.map(|stream| vec![stream])).await
        }
        ExecutorRequest::ListeningPorts => answer(&mut engine, Ok(os::listening_ports())).await,
        ExecutorRequest::ClientAt(port) => answer(&mut engine, Ok(os::client_at(port))).await,
    }
}

async fn answer(engine: &mut UnixStream, result: Result<impl Serialize, &io::Error>) -> io::Result<()> {
    wire::send(engine, &result.map_err(Failure::from)).await
}

async fn hand_over(engine: &mut UnixStream, files: io::Result<Vec<impl AsFd>>) -> io::Result<()> {
    answer(engine, files.as_ref().map(drop)).await?;
    let files = files?;
    wire::send_fds(engine, &files.iter().map(AsFd::as_fd).collect::<Vec<_>>()).await
}

fn spawn(program: Program, streams: Vec<OwnedFd>) -> io::Result<Child> {
    let [stdin, stdout, stderr] = streams.try_into().map_err(|_| io::Error::other("too many open files"))?;
    // An agent that has removed its own working folder, or left a dead link there, still needs a shell to put things right.
    let _ = fs::create_dir_all(&program.cwd);
    let cwd = program.cwd.ancestors().find(|folder| folder.is_dir()).unwrap_or(&program.cwd);
    Command::new(program.name)
        .args(program.args)
        .envs(program.env)
        .current_dir(cwd)
        .stdin::<OwnedFd>(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .process_group(0)
        .spawn()
}

/// Passes on the engine's signals and reports the program's end.
async fn supervise(mut child: Child, mut engine: UnixStream) -> io::Result<()> {
    let Some(group) = child.id().and_then(|id| Pid::from_raw(id as i32)) else { return Ok(()) };
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            number = engine.read_u8() => match number {
                Ok(number) => signal(group, number),
                Err(_) => {
                    signal(group, Signal::KILL.as_raw() as u8);
                    break child.wait().await?;
                }
            },
        }
    };
    let _ = engine.write_i32(status.into_raw()).await;
    while let Ok(number) = engine.read_u8().await {
        // The leader is gone, so a process with its number is a stranger that leads another group.
        if test_kill_process(group).is_err() {
            signal(group, number);
        }
    }
    Ok(())
}

fn signal(group: Pid, number: u8) {
    if let Some(signal) = Signal::from_named_raw(number.into()) {
        let _ = kill_process_group(group, signal);
    }
}

fn open(path: &Path) -> io::Result<File> {
    // Opening a named pipe would otherwise wait for a writer.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    require_regular(&file.metadata()?)?;
    Ok(file)
}

fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(rustix::io::Errno::ISDIR.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// Writes beside the file and renames, so that a crash or a full disk leaves the old contents whole.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(rustix::io::Errno::ISDIR)?;
    fs::create_dir_all(folder)?;
    let draft = folder.join(format!(".sprintdeck-draft-{:x}", fastrand::u64(..)));
    let permissions = match fs::metadata(&path) {
        Ok(old) => require_regular(&old).map(|()| Some(old.permissions()))?,
        Err(_) => None,
    };
    let mut file = File::create_new(&draft)?;
    file.write_all(bytes)
        .and_then(|()| permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions)))
        .and_then(|()| fs::rename(&draft, &path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}
