//! The three ways to run an engine: detached, under a screen, or in this process.

use std::{path::PathBuf, process::ExitCode};

use color_eyre::eyre::{Result, eyre};

use super::{block_on, progress, terminal};
use crate::{
    control::NewRun,
    host::{Engine, EngineMode},
    link::{self, Follower},
    run::{Command, leaving_at_gates},
    settings::Paths,
    store::{EngineLock, RunDir},
};

#[derive(clap::Args)]
pub struct LaunchArgs {
    /// No screen: the engine is this process, and prints progress lines
    #[arg(long)]
    pub headless: bool,
    /// Continue in the background, and print the run's id
    #[arg(long, conflicts_with = "headless")]
    pub detach: bool,
    /// With --headless: pause and exit with code 4 when only a gate is left, instead of waiting for its answer
    #[arg(long, requires = "headless")]
    exit_at_gate: bool,
}

impl LaunchArgs {
    pub fn wants_screen(&self) -> bool {
        !self.headless && !self.detach
    }

    /// Starts a run that has just been created.
    pub async fn launch(&self, paths: &Paths, new: NewRun) -> Result<ExitCode> {
        let follower = Follower::open(new.run.clone())?;
        let preamble = follower.state.preamble().join("\n");
        if self.headless {
            terminal::say(format!("Run {}\n{preamble}", new.run.id()));
            return self.run_here(paths, follower, new.lock, None).await;
        }
        terminal::warn(preamble);
        self.watch(paths, new.detach()?).await
    }

    /// Sets an existing run going with `commands`.
    pub async fn continue_run(
        &self,
        paths: &Paths,
        mut follower: Follower,
        commands: Vec<Command>,
    ) -> Result<ExitCode> {
        let run = follower.run.clone();
        if self.headless
            && let Some(lock) = run.lock()?
        {
            follower.engine_alive = true;
            let view = follower.state.view(true);
            let place = view.gate.map_or_else(
                || format!(": {}", view.progress_line()),
                |gate| format!(" its {} gate", gate.kind),
            );
            terminal::say(format!("Run {}\nIt stands at{place}.", run.id()));
            return self.run_here(paths, follower, lock, Some(&commands)).await;
        }
        for command in commands {
            link::send(&run, command).await?;
        }
        if !self.headless {
            return self.watch(paths, run).await;
        }
        let should_continue = |state: &_| {
            EngineMode::Headless.stays_for(state)
                && (!self.exit_at_gate || leaving_at_gates(state).is_empty())
        };
        progress::follow(Follower::open(run)?, should_continue).await
    }

    /// Opens the screen of a detached run where one is wanted and possible, and otherwise prints its id.
    pub async fn watch(&self, paths: &Paths, run: RunDir) -> Result<ExitCode> {
        if self.wants_screen() && terminal::is_interactive() {
            terminal::attach(paths, run).await?;
        } else {
            terminal::say(run.id());
        }
        Ok(ExitCode::SUCCESS)
    }

    /// `resuming` holds the commands that resume an existing run.
    async fn run_here(
        &self,
        paths: &Paths,
        mut follower: Follower,
        lock: EngineLock,
        resuming: Option<&[Command]>,
    ) -> Result<ExitCode> {
        let engine = Engine::start(paths, follower.run.clone(), lock, resuming.is_some()).await?;
        for command in resuming.into_iter().flatten() {
            engine.handle_command(command).await?;
        }
        follower.share_handoffs_with(engine.state());
        // On a thread of its own, so that a reader who stops reading never stops the build.
        let printer = std::thread::spawn(|| block_on(progress::follow(follower, |_| true)));
        let served = engine
            .serve(if self.exit_at_gate { EngineMode::HeadlessUntilGate } else { EngineMode::Headless })
            .await;
        let code = tokio::task::spawn_blocking(|| printer.join())
            .await?
            .map_err(|_| eyre!("the progress printer failed"))?;
        served.and(code)
    }
}

#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
    /// The lock is this process's standard input
    #[arg(long)]
    locked: bool,
    /// Wait for a command, and spend nothing unless it says to
    #[arg(long, required_unless_present = "locked")]
    standby: bool,
}

pub async fn detached(args: Args, paths: &Paths) -> Result<()> {
    rustix::process::setsid().ok();
    // It was started through /proc/self/exe, and would be called `exe` in `top`.
    #[cfg(target_os = "linux")]
    rustix::thread::set_name(c"sprintdeck").ok();
    let run = RunDir::at(args.folder);
    let lock = if args.locked { Some(EngineLock::from_stdin()?) } else { run.lock()? };
    // Without the lock, another engine came first and will take the command.
    let Some(lock) = lock else { return Ok(()) };
    let mode = if args.standby { EngineMode::Standby } else { EngineMode::Detached };
    Engine::start(paths, run, lock, args.standby).await?.serve(mode).await
}
