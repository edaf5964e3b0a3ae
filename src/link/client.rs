//! Sends a command to a run's engine, starting one if need be.

use std::{fs, time::Duration};

use color_eyre::eyre::{Result, WrapErr, bail, eyre};
use tokio::{net::UnixStream, process::Child};

use super::{
    launch,
    wire::{Address, CommandResult, Connection, Greeting, Hello, PROTOCOL},
};
use crate::{
    run::{Command, Refusal},
    store::RunDir,
};

const POLL: Duration = Duration::from_millis(2);
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn address(run: &RunDir) -> Option<Address> {
    serde_json::from_slice(&fs::read(run.address()).ok()?).ok()
}

pub(super) enum Reached {
    Engine(Connection),
    /// One that was started by another version of sprintdeck. Its journal can still be read.
    OtherProtocol {
        pid: u32,
    },
}

/// Once this reaches an engine without `follow`, that stays until we hang up.
pub(super) async fn connect(run: &RunDir, follow: bool) -> Option<Reached> {
    let Address { socket, secret, pid } = address(run)?;
    let mut wire = Connection::new(UnixStream::connect(socket).await.ok()?);
    wire.send(&Hello { secret, follow, protocol: PROTOCOL }).await.ok()?;
    let Greeting { protocol } = wire.receive().await.ok()?;
    Some(if protocol == PROTOCOL { Reached::Engine(wire) } else { Reached::OtherProtocol { pid } })
}

/// Waits until the run's engine answers or its lock is free. A killed engine's lock can outlive it
/// for a moment, in a child that it was just starting.
pub async fn settle(run: &RunDir) {
    let settled = async {
        while run.has_engine() && connect(run, true).await.is_none() {
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::time::timeout(PATIENCE, settled).await.ok();
}

/// Returns once the command's events are stored; a declined one is a `Refusal`.
/// An engine started for it spends nothing unless the command says to.
pub async fn send(run: &RunDir, command: Command) -> Result<()> {
    let exchange = async {
        let mut wire = reach(run).await?;
        wire.send(&command).await?;
        let outcome: CommandResult = wire.receive().await.wrap_err("the engine ended before it answered")?;
        outcome
            .map_err(|error| if error.refused { Refusal(error.message).into() } else { eyre!(error.message) })
    };
    tokio::time::timeout(PATIENCE, exchange).await.unwrap_or_else(|_| {
        let hint =
            |Address { pid, .. }| format!("\nhint: If it is suspended, wake it with: kill -CONT {pid}");
        bail!("the engine of run {} does not answer{}", run.id(), address(run).map(hint).unwrap_or_default())
    })
}

async fn reach(run: &RunDir) -> Result<Connection> {
    let mut started: Option<Child> = None;
    loop {
        match connect(run, false).await {
            Some(Reached::Engine(wire)) => return Ok(wire),
            Some(Reached::OtherProtocol { pid }) => bail!(
                "the engine of run {0} was started by another version of sprintdeck\n\
                 hint: `kill {pid}` ends it with nothing lost; then: sprintdeck resume --run {0}",
                run.id()
            ),
            None => {}
        }
        match started.as_mut().map(Child::try_wait).transpose()? {
            Some(None) => {}
            Some(Some(exit)) if !exit.success() && !run.has_engine() => {
                bail!(run.last_error().unwrap_or_else(|| format!("the engine ended at once with {exit}")))
            }
            _ if run.has_engine() => {}
            _ => started = Some(launch::spawn_engine(run, &["--standby"], None)?),
        }
        tokio::time::sleep(POLL).await;
    }
}
