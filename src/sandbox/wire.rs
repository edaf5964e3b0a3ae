//! What the engine and a step's helpers say to each other.
//!
//! Each request has a socket of its own, which the engine passes to the executor over the control socket.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::io::FdFlags;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

/// The helpers' `argv[0]`. It leaves out the product's name, so `pkill sprintdeck` spares them to clean up.
pub const HELPER_NAME: &str = "step-helper";

/// A request's socket and a program's three standard streams.
const MOST_FDS: usize = 4;

#[derive(Debug, Serialize, Deserialize)]
pub enum ExecutorRequest {
    /// The reply is the program's id. After it, the engine may send signal numbers, a byte each, and gets the wait status.
    Spawn(Program),
    /// After the reply comes the open file.
    Open(PathBuf),
    /// The contents follow the request.
    Write(PathBuf),
    /// After the reply come the listeners on the step's loopback.
    Listen(u16),
    /// After the reply comes the connection.
    Connect(u16),
    ListeningPorts,
    ClientAt(u16),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    pub name: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    System(i32),
    Other(String),
}

impl From<&io::Error> for Failure {
    fn from(error: &io::Error) -> Self {
        error.raw_os_error().map_or_else(|| Self::Other(error.to_string()), Self::System)
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::System(code) => Self::from_raw_os_error(code),
            Failure::Other(message) => Self::other(message),
        }
    }
}

pub fn into_async(fd: impl Into<OwnedFd>) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(fd.into());
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}

pub async fn send_bytes(socket: &mut UnixStream, bytes: &[u8]) -> io::Result<()> {
    socket.write_u64(bytes.len() as u64).await?;
    socket.write_all(bytes).await
}

pub async fn receive_bytes(socket: &mut UnixStream) -> io::Result<Vec<u8>> {
    let length = socket.read_u64().await?;
    let mut bytes = Vec::new();
    if socket.take(length).read_to_end(&mut bytes).await? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes)
}

pub async fn send(socket: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    send_bytes(socket, &serde_json::to_vec(message)?).await
}

pub async fn receive<T: DeserializeOwned>(socket: &mut UnixStream) -> io::Result<T> {
    Ok(serde_json::from_slice(&receive_bytes(socket).await?)?)
}

pub async fn send_fds(socket: &UnixStream, fds: &[BorrowedFd<'_>]) -> io::Result<()> {
    let send = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_FDS))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        extra.push(SendAncillaryMessage::ScmRights(fds));
        rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut extra, SendFlags::empty())?;
        Ok(())
    };
    socket.async_io(Interest::WRITABLE, send).await
}

/// Gives none once the other end has closed.
pub async fn receive_fds(socket: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_FDS))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut extra, RecvFlags::empty())?;
        let Some(RecvAncillaryMessage::ScmRights(fds)) = extra.drain().next() else { return Ok(Vec::new()) };
        fds.map(|fd| Ok(rustix::io::fcntl_setfd(&fd, FdFlags::CLOEXEC).map(|()| fd)?)).collect()
    };
    socket.async_io(Interest::READABLE, receive).await
}
