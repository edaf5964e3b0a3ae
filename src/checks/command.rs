//! Runs a program in a sandbox to its end, and keeps the end of its output.

use std::{process::ExitStatus, time::Duration};

use color_eyre::eyre::{OptionExt, Result, WrapErr};
use tokio::{io::AsyncReadExt, time::timeout};

use crate::{
    run::text::plain,
    sandbox::{Launch, Sandbox, Stdio},
};

const KEPT_BYTES: usize = 16_000;
/// A process that the program left behind may hold its output open for ever.
const LAST_OUTPUT_LIMIT: Duration = Duration::from_millis(50);

pub struct Ended {
    /// `None` if the time ran out.
    pub status: Option<ExitStatus>,
    pub output: String,
}

impl Ended {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Whatever the program leaves in its process group is killed.
pub async fn run(sandbox: &Sandbox, launch: Launch, limit: Duration) -> Result<Ended> {
    let failed = format!("cannot start {}", launch.program.display());
    let mut child = sandbox.spawn(Launch { stdout: Stdio::Pipe, ..launch }).await.wrap_err(failed)?;
    let mut pipe = child.stdout.take().ok_or_eyre("the program has no output")?;
    let (mut kept, mut chunk) = (Vec::new(), vec![0; KEPT_BYTES]);
    let mut read = async || {
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            kept.extend_from_slice(&chunk[..length]);
            kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
        }
    };
    let wait = async {
        tokio::select! {
            status = child.wait() => status,
            () = read() => child.wait().await,
        }
    };
    let status = timeout(limit, wait).await.ok();
    child.kill();
    let _ = timeout(LAST_OUTPUT_LIMIT, read()).await;
    let mut ended = Ended { status, output: plain(&String::from_utf8_lossy(&kept)).trim_end().to_owned() };
    if !ended.succeeded() {
        ended.output.extend(sandbox.take_notices().iter().map(|notice| format!("\n[{notice}]")));
    }
    Ok(ended)
}
