//! The `bash` tool: one command in a fresh shell, under a time limit.

use std::{os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use color_eyre::eyre::{OptionExt, Result, WrapErr};
use serde::Deserialize;
use tokio::{io::AsyncReadExt, net::unix::pipe::Receiver, time};

use super::{
    Site, ToolOutput,
    capture::{Capture, SHELL_OUTPUT_LIMIT},
};
use crate::{
    run::words::span,
    sandbox::{Child, Launch, Sandbox, Stdio},
};

/// The most that a call may ask for, unless the configured limit is longer.
const LONGEST_TIME: Duration = Duration::from_secs(3600);
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// A command that prints more is killed.
const FLOOD_LIMIT: u64 = 128 << 20;
/// Linux takes no single argument of 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;
/// The most that a pipe can be made to hold.
const PIPE_CAPACITY: usize = 1 << 20;
const CHUNK: usize = 64 << 10;

#[derive(Deserialize)]
pub struct Arguments {
    command: String,
    timeout: Option<f64>,
}

enum End {
    Exited(ExitStatus),
    TimedOut,
    Flooded,
}

pub async fn run(arguments: Arguments, usual_limit: Duration, site: Site<'_>) -> Result<ToolOutput> {
    let asked =
        arguments.timeout.filter(|seconds| *seconds > 0.0).and_then(|s| Duration::try_from_secs_f64(s).ok());
    let limit = asked.map_or(usual_limit, |asked| asked.min(LONGEST_TIME.max(usual_limit)));
    let mut capture = Capture::new(site, &arguments.command, SHELL_OUTPUT_LIMIT);
    let mut child = start(&arguments.command, site.sandbox).await.wrap_err("bash could not be started")?;
    let mut pipe = child.stdout.take().ok_or_eyre("bash has no output")?;

    let end = time::timeout(limit, follow(&mut child, &mut pipe, &mut capture))
        .await
        .unwrap_or(Ok(End::TimedOut))?;
    if !matches!(end, End::Exited(_)) {
        child.terminate();
        let _ = time::timeout(GRACE, child.wait()).await;
        child.kill();
    }
    drain(pipe, &mut capture)?;

    let mut outcome = ToolOutput::done(capture.finish()?);
    let trouble = match end {
        End::Exited(status) if status.success() => None,
        End::Exited(status) => Some(match status.code() {
            Some(code) => format!("exit code {code}"),
            None => format!("killed by signal {}", status.signal().unwrap_or_default()),
        }),
        End::TimedOut => Some(format!(
            "killed at its time limit of {}; run a server in the background, and give slow work a longer `timeout`",
            span(limit)
        )),
        End::Flooded => Some(format!("killed after printing {} MiB", FLOOD_LIMIT >> 20)),
    };
    outcome.ok = trouble.is_none();
    if let Some(trouble) = trouble {
        outcome.note(&trouble);
    }
    Ok(outcome)
}

async fn start(command: &str, sandbox: &Sandbox) -> std::io::Result<Child> {
    let launch = if command.len() <= LONGEST_ARGUMENT {
        Launch::new("bash", ["-c", "--", command])
    } else {
        let script = sandbox.temp_dir().join("command.sh");
        sandbox.write(&script, command.as_bytes()).await?;
        Launch::new("bash", [script])
    };
    // Nobody is there to close an editor or type a password.
    let launch = launch.env("GIT_EDITOR", "true").env("GIT_TERMINAL_PROMPT", "0");
    sandbox.spawn(Launch { stdout: Stdio::Pipe, ..launch }).await
}

/// Reads until the shell exits, not until the pipe closes: a background server may hold that open.
async fn follow(child: &mut Child, pipe: &mut Receiver, capture: &mut Capture<'_>) -> Result<End> {
    let (mut chunk, mut open) = (Vec::with_capacity(CHUNK), true);
    while capture.size() < FLOOD_LIMIT {
        chunk.clear();
        tokio::select! {
            status = child.wait() => return Ok(End::Exited(status)),
            read = pipe.read_buf(&mut chunk), if open => open = read? > 0,
        }
        capture.push(&chunk)?;
    }
    Ok(End::Flooded)
}

/// Takes what is left in the pipe. What comes later is thrown away, so that its writer neither blocks nor dies.
fn drain(mut pipe: Receiver, capture: &mut Capture) -> Result<()> {
    let mut chunk = vec![0; CHUNK];
    for _ in 0..PIPE_CAPACITY / CHUNK {
        // The runtime may not have heard yet that there is something to read, so the system is asked.
        match rustix::io::read(&pipe, &mut chunk[..]) {
            Ok(0) => return Ok(()),
            Ok(read) => capture.push(&chunk[..read])?,
            Err(_) => break,
        }
    }
    tokio::spawn(async move {
        while matches!(pipe.read(&mut chunk).await, Ok(1..)) {
            time::sleep(Duration::from_millis(10)).await;
        }
    });
    Ok(())
}
