//! JSON Lines to and from an agent's program.

use std::time::Duration;

use color_eyre::eyre::Result;
use futures_util::StreamExt;
use serde_json::Value;
use tokio::{io::AsyncWriteExt, net::unix::pipe::Receiver, sync::mpsc};
use tokio_util::{
    bytes::Bytes,
    codec::{AnyDelimiterCodec, FramedRead},
};

use crate::{
    sandbox::{Launch, Sandbox},
    tools::program::{LINE_LIMIT, Program},
};

pub struct Link {
    program: Program,
    outbox: mpsc::UnboundedSender<String>,
    lines: FramedRead<Receiver, AnyDelimiterCodec>,
}

impl Link {
    pub async fn open(sandbox: &Sandbox, launch: Launch) -> Result<Self> {
        let (program, mut input, output) = Program::start(sandbox, launch).await?;
        let (outbox, mut queued) = mpsc::unbounded_channel::<String>();
        // A program that has stopped reading must not hold up the one who would notice.
        tokio::spawn(async move {
            while let Some(line) = queued.recv().await
                && input.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_LIMIT);
        Ok(Self { program, outbox, lines: FramedRead::new(output, codec) })
    }

    /// If the program is gone, `receive` says so.
    pub fn send(&self, message: &Value) {
        let _ = self.outbox.send(format!("{message}\n"));
    }

    /// The next line, or a phrase for why there will be none. Cancel-safe.
    pub async fn receive(&mut self) -> Result<Bytes, String> {
        loop {
            match self.lines.next().await {
                Some(Ok(line)) if line.trim_ascii_start().starts_with(b"{") => return Ok(line),
                // Launchers and plug-ins print lines of their own.
                Some(Ok(_)) => {}
                Some(Err(_)) => return Err(format!("wrote a line of more than {} MiB", LINE_LIMIT >> 20)),
                None => return Err(format!("ended: {}", self.program.stderr_tail())),
            }
        }
    }

    pub async fn close(self, patience: Duration) {
        drop(self.outbox);
        self.program.end(patience).await;
    }
}
