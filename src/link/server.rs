//! The engine's end of the socket.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr};
use tempfile::TempDir;
use tokio::{
    net::UnixListener,
    sync::{mpsc, oneshot, watch},
    task::JoinSet,
};

use super::wire::{Address, CommandError, CommandResult, Connection, Greeting, Hello, PROTOCOL};
use crate::{
    run::{Command, Live, Refusal, words::error_text},
    store::RunDir,
};

/// No screen draws more often than this, so more notifications would only wake it for nothing.
const NOTICE_GAP: Duration = Duration::from_millis(4);

pub struct IncomingCommand {
    pub command: Command,
    reply: oneshot::Sender<CommandResult>,
}

impl IncomingCommand {
    pub fn answer(self, result: Result<()>) {
        let result = result
            .map_err(|error| CommandError { message: error_text(&error), refused: error.is::<Refusal>() });
        self.reply.send(result).ok();
    }
}

pub struct Server {
    listener: UnixListener,
    /// A run's own path is often longer than a socket's may be.
    folder: TempDir,
    address_file: PathBuf,
    secret: String,
    live: watch::Receiver<Live>,
    clients: JoinSet<io::Result<()>>,
    requests: (mpsc::Sender<IncomingCommand>, mpsc::Receiver<IncomingCommand>),
}

impl Server {
    pub fn bind(run: &RunDir, live: watch::Receiver<Live>) -> Result<Self> {
        if let Some(dead) = super::client::address(run) {
            fs::remove_file(&dead.socket).ok();
            dead.socket.parent().map(fs::remove_dir);
        }
        let folder =
            TempDir::with_prefix_in("sprintdeck-", "/tmp").wrap_err("cannot make a folder in /tmp")?;
        let (socket, secret) = (folder.path().join("socket"), uuid::Uuid::new_v4().to_string());
        let listener =
            UnixListener::bind(&socket).wrap_err_with(|| format!("cannot listen on {}", socket.display()))?;
        let address =
            serde_json::to_vec(&Address { socket, secret: secret.clone(), pid: std::process::id() })?;
        let address_file = run.address();
        fs::write(&address_file, address)
            .wrap_err_with(|| format!("cannot write {}", address_file.display()))?;
        Ok(Self {
            listener,
            folder,
            address_file,
            secret,
            live,
            clients: JoinSet::new(),
            requests: mpsc::channel(1),
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Whether a client is connected that may yet send a command. Those that only follow keep no engine alive.
    pub fn has_commanders(&self) -> bool {
        self.requests.0.strong_count() > 1
    }

    /// Serves until a command arrives, or returns `None` when a client has left. Safe to cancel.
    pub async fn next(&mut self) -> Option<IncomingCommand> {
        loop {
            tokio::select! {
                request = self.requests.1.recv() => return request,
                Some(_) = self.clients.join_next() => return None,
                Ok((stream, _)) = self.listener.accept() => {
                    let (secret, live) = (self.secret.clone(), self.live.clone());
                    self.clients.spawn(serve(Connection::new(stream), secret, live, self.requests.0.downgrade()));
                }
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        fs::remove_file(&self.address_file).ok();
    }
}

async fn serve(
    mut wire: Connection,
    secret: String,
    live: watch::Receiver<Live>,
    requests: mpsc::WeakSender<IncomingCommand>,
) -> io::Result<()> {
    let hello: Hello = wire.receive().await?;
    if hello.secret != secret {
        return Ok(());
    }
    // Taken before the greeting, which tells the client that the engine will stay.
    let requests = requests.upgrade().filter(|_| !hello.follow);
    wire.send(&Greeting { protocol: PROTOCOL }).await?;
    match requests {
        _ if hello.protocol != PROTOCOL => Ok(()),
        Some(requests) => handle_commands(wire, requests).await,
        None => follow(wire, live).await,
    }
}

async fn follow(mut wire: Connection, mut live: watch::Receiver<Live>) -> io::Result<()> {
    loop {
        let now = live.borrow_and_update().clone();
        wire.send(&now).await?;
        let sent = tokio::time::Instant::now();
        tokio::select! {
            changed = live.changed() => changed.map_err(io::Error::other)?,
            hung_up = wire.receive::<()>() => return hung_up,
        }
        if sent.elapsed() < NOTICE_GAP {
            tokio::time::sleep_until(sent + NOTICE_GAP).await;
        }
    }
}

async fn handle_commands(mut wire: Connection, requests: mpsc::Sender<IncomingCommand>) -> io::Result<()> {
    loop {
        let (command, (reply, outcome)) = (wire.receive().await?, oneshot::channel());
        requests.send(IncomingCommand { command, reply }).await.map_err(|_| io::ErrorKind::BrokenPipe)?;
        wire.send(&outcome.await.map_err(io::Error::other)?).await?;
    }
}
