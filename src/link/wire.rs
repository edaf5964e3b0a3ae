//! What the two ends say to each other: one JSON value a line.

use std::{io, path::PathBuf};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

/// Room for the largest plan that can be edited, many times over.
const LINE_BYTES: u64 = 64 << 20;

/// Stored in the run's folder. Older kernels let a sandboxed process reach any socket, hence the secret.
#[derive(Serialize, Deserialize)]
pub struct Address {
    pub socket: PathBuf,
    pub secret: String,
    pub pid: u32,
}

/// Goes up whenever `Command` or `Live` changes in a way that an older program would misread.
pub const PROTOCOL: u32 = 3;

/// The client's first line. The engine answers with a `Greeting`, and then either with a `Live`
/// after every change, or with a `CommandResult` for each `Command`.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub secret: String,
    pub follow: bool,
    #[serde(default)]
    pub protocol: u32,
}

/// An engine that speaks another protocol than the client hangs up after this.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    #[serde(default)]
    pub protocol: u32,
}

pub type CommandResult = Result<(), CommandError>;

#[derive(Serialize, Deserialize)]
pub struct CommandError {
    pub message: String,
    /// The command was at fault, not the machine.
    pub refused: bool,
}

pub struct Connection {
    stream: BufReader<UnixStream>,
    line: Vec<u8>,
}

impl Connection {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream: BufReader::new(stream), line: Vec::new() }
    }

    pub async fn send(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.stream.write_all(&line).await
    }

    /// Safe to cancel: a part of a line is kept for the next call.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        (&mut self.stream).take(LINE_BYTES).read_until(b'\n', &mut self.line).await?;
        if !self.line.ends_with(b"\n") {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let value = serde_json::from_slice(&self.line);
        self.line.clear();
        Ok(value?)
    }

    /// Whether `receive` would return without waiting.
    pub fn has_line(&self) -> bool {
        self.stream.buffer().contains(&b'\n')
    }
}
