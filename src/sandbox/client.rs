//! The engine's end of the requests to a step's executor.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::Notify;

use super::wire::{self, ExecutorRequest, Failure, Program};

#[derive(Debug)]
pub struct ExecutorClient {
    control: UnixStream,
    used: Notify,
}

impl ExecutorClient {
    pub fn new(control: UnixStream) -> Self {
        Self { control, used: Notify::new() }
    }

    /// Waits for a request, unless there has been one since the last wait.
    pub async fn next_use(&self) {
        self.used.notified().await;
    }

    /// Gives the socket that follows the program, and its id as the step knows it.
    pub async fn spawn(&self, program: Program, streams: [OwnedFd; 3]) -> io::Result<(UnixStream, u32)> {
        let mut executor = self.ask(&ExecutorRequest::Spawn(program), &streams).await?;
        let id = outcome(&mut executor).await;
        // Whoever the request woke may have looked before the program was there.
        self.used.notify_one();
        Ok((executor, id?))
    }

    pub async fn open(&self, path: PathBuf) -> io::Result<File> {
        Ok(self.one_descriptor(&ExecutorRequest::Open(path)).await?.into())
    }

    pub async fn write(&self, path: PathBuf, bytes: &[u8]) -> io::Result<()> {
        let mut executor = self.ask(&ExecutorRequest::Write(path), &[]).await?;
        wire::send_bytes(&mut executor, bytes).await?;
        outcome(&mut executor).await
    }

    /// One listener for each address of the step's loopback.
    pub async fn listen(&self, port: u16) -> io::Result<Vec<TcpListener>> {
        let sockets = self.descriptors(&ExecutorRequest::Listen(port)).await?;
        sockets.into_iter().map(|socket| TcpListener::from_std(nonblocking(socket)?.into())).collect()
    }

    pub async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        TcpStream::from_std(nonblocking(self.one_descriptor(&ExecutorRequest::Connect(port)).await?)?.into())
    }

    pub async fn listening_ports(&self) -> io::Result<Vec<u16>> {
        outcome(&mut self.ask(&ExecutorRequest::ListeningPorts, &[]).await?).await
    }

    pub async fn client_at(&self, port: u16) -> io::Result<Vec<u32>> {
        outcome(&mut self.ask(&ExecutorRequest::ClientAt(port), &[]).await?).await
    }

    /// Each executor that is supervised sends the descriptor on which its system calls arrive. `None` at the end.
    pub async fn next_supervision(&self) -> Option<OwnedFd> {
        wire::receive_fds(&self.control).await.ok()?.pop()
    }

    async fn one_descriptor(&self, request: &ExecutorRequest) -> io::Result<OwnedFd> {
        Ok(self.descriptors(request).await?.pop().ok_or(io::ErrorKind::UnexpectedEof)?)
    }

    async fn descriptors(&self, request: &ExecutorRequest) -> io::Result<Vec<OwnedFd>> {
        let mut executor = self.ask(request, &[]).await?;
        outcome::<()>(&mut executor).await?;
        wire::receive_fds(&executor).await
    }

    async fn ask(&self, request: &ExecutorRequest, streams: &[OwnedFd]) -> io::Result<UnixStream> {
        self.used.notify_one();
        let (mut ours, theirs) = UnixStream::pair()?;
        let fds: Vec<_> = [theirs.as_fd()].into_iter().chain(streams.iter().map(AsFd::as_fd)).collect();
        wire::send_fds(&self.control, &fds).await.map_err(stopped)?;
        drop(theirs);
        wire::send(&mut ours, request).await.map_err(stopped)?;
        Ok(ours)
    }
}

fn nonblocking(socket: OwnedFd) -> io::Result<OwnedFd> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    Ok(socket)
}

async fn outcome<T: DeserializeOwned>(executor: &mut UnixStream) -> io::Result<T> {
    Ok(wire::receive::<Result<T, Failure>>(executor).await.map_err(stopped)??)
}

fn stopped(cause: io::Error) -> io::Error {
    io::Error::other(format!("the sandbox has stopped ({cause})"))
}
