//! Someone else's program, running in the sandbox and spoken to through its standard streams.

use std::{fs::File, os::unix::fs::FileExt, time::Duration};

use color_eyre::eyre::{Result, WrapErr, eyre};
use tokio::{
    net::unix::pipe::{Receiver, Sender},
    time::timeout,
};

use crate::{
    run::text,
    sandbox::{Child, Grants, Launch, Policy, Sandbox, Stdio, remove_tree_async},
    settings::Config,
};

/// The longest line that such a program may write. Screenshots come as single lines.
pub const LINE_LIMIT: usize = 64 << 20;
const LAST_WORDS: u64 = 1200;
const TIME_TO_QUIT: Duration = Duration::from_secs(3);

pub struct Program {
    child: Child,
    errors: File,
}

impl Program {
    pub async fn start(sandbox: &Sandbox, launch: Launch) -> Result<(Self, Sender, Receiver)> {
        let failed = format!("cannot start {}", launch.program.display());
        let errors = tempfile::tempfile_in(sandbox.temp_dir())?;
        let stderr = Some(Stdio::File(errors.try_clone()?));
        let launch = Launch { stdin: Stdio::Pipe, stdout: Stdio::Pipe, stderr, ..launch };
        let mut child = sandbox.spawn(launch).await.wrap_err_with(|| failed.clone())?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or_else(|| eyre!(failed))?;
        Ok((Self { child, errors }, input, output))
    }

    /// What it takes to run `command`. Nothing if it is not installed, which starting it will report.
    pub fn grants(command: &str) -> Grants {
        which::which(command).map(|path| Grants::program(&path)).unwrap_or_default()
    }

    /// The end of what it wrote to standard error.
    pub fn stderr_tail(&self) -> String {
        let size = self.errors.metadata().map_or(0, |file| file.len());
        let mut tail = vec![0; size.min(LAST_WORDS) as usize];
        match self.errors.read_exact_at(&mut tail, size.saturating_sub(LAST_WORDS)) {
            Ok(()) if size > 0 => text::plain(String::from_utf8_lossy(&tail).trim()).into_owned(),
            _ => "it gave no reason".to_owned(),
        }
    }

    /// Gives a program whose input has closed time to save its state, then terminates it.
    pub async fn end(mut self, patience: Duration) {
        if timeout(patience, self.child.wait()).await.is_err() {
            self.child.terminate();
            // Dropping the handle kills one that is still there.
            let _ = timeout(TIME_TO_QUIT, self.child.wait()).await;
        }
    }
}

/// Runs a check in a sandbox like a step's, over a scratch folder.
pub async fn trial<T>(
    grants: Grants,
    config: &Config,
    sandboxed: bool,
    check: impl AsyncFnOnce(&Sandbox) -> Result<T>,
) -> Result<T> {
    let scratch = tempfile::tempdir()?;
    let [folder, cache] = ["work", "cache"].map(|name| scratch.path().join(name));
    std::fs::create_dir(&folder)?;
    let policy = Policy::new(folder, cache).configured(config, sandboxed);
    let sandbox = Sandbox::open(policy.with(grants)).await?;
    let outcome = check(&sandbox).await;
    sandbox.close().await;
    let _ = remove_tree_async(scratch.keep()).await;
    outcome
}
