//! Reads a stream of server-sent events into a reply, in bounded memory.

use std::{
    io,
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures_util::{Stream, StreamExt};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio_util::bytes::Bytes;

use super::{Failure, Piece, Reply, Tally, wire::Decoder};
use crate::run::Usage;

/// The largest event. A whole reply of 128,000 tokens is well under a tenth of it.
const EVENT_LIMIT: usize = 8 << 20;
/// How much of one reply's text and thinking is kept for the conversation. All of it is shown.
const PROSE_LIMIT: usize = 1 << 20;
/// How much is kept of everything else in one reply: calls, signatures and unknown blocks.
const STRUCTURE_LIMIT: usize = 4 << 20;

/// Sees each piece of a reply as it arrives, with the bill so far.
pub type Watcher<'a> = dyn FnMut(Piece, &Tally) + Send + 'a;

/// Where a decoder puts what it reads.
pub struct Intake<'a, 'w> {
    pub tally: &'a mut Tally,
    watcher: &'a mut Watcher<'w>,
    prose_room: usize,
    structure_room: usize,
}

impl Intake<'_, '_> {
    pub fn show(&mut self, piece: Piece) {
        let (Piece::Text(text) | Piece::Thinking(text) | Piece::Arguments(text)) = piece;
        if !text.is_empty() {
            self.tally.seen += text.len() as u64;
            (self.watcher)(piece, self.tally);
        }
    }

    /// Shows a piece, and adds it to `kept` while there is room.
    pub fn add(&mut self, piece: Piece, kept: &mut String) -> Result<(), Failure> {
        self.show(piece);
        match piece {
            Piece::Text(text) | Piece::Thinking(text) => {
                kept.extend(self.keeps_prose(text.len()).then_some(text))
            }
            Piece::Arguments(text) => self.admit(text.len()).map(|()| kept.push_str(text))?,
        }
        Ok(())
    }

    pub fn keeps_prose(&mut self, bytes: usize) -> bool {
        self.prose_room = self.prose_room.saturating_sub(bytes);
        self.prose_room > 0
    }

    /// Makes room for something that the reply would be wrong without.
    pub fn admit(&mut self, bytes: usize) -> Result<(), Failure> {
        let too_large = || Failure::Rejected(format!("a reply's calls passed {} MiB", STRUCTURE_LIMIT >> 20));
        self.structure_room = self.structure_room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    pub fn final_count(&mut self, usage: Option<Usage>) {
        if let Some(usage) = usage {
            (self.tally.usage, self.tally.complete) = (usage, true);
        }
    }

    /// An error that comes before any count or output is a refusal like any other, and costs nothing.
    pub fn error(&mut self, error: &Value) -> Failure {
        self.tally.billable = self.tally.seen > 0 || self.tally.usage != Usage::default();
        Failure::of_event(error)
    }
}

pub(super) async fn read(
    chunks: impl Stream<Item = io::Result<Bytes>>,
    mut decoder: Box<dyn Decoder>,
    tally: &mut Tally,
    watcher: &mut Watcher<'_>,
) -> Result<Reply, Failure> {
    let since_event = AtomicUsize::new(0);
    let bounded = chunks.map(|chunk| {
        let chunk = chunk?;
        let too_large = since_event.fetch_add(chunk.len(), Relaxed) > EVENT_LIMIT;
        if too_large { Err(io::Error::from(io::ErrorKind::FileTooLarge)) } else { Ok(chunk) }
    });
    let mut events = pin!(SseByteStream::new(bounded));
    let mut intake = Intake { tally, watcher, prose_room: PROSE_LIMIT, structure_room: STRUCTURE_LIMIT };
    while let Some(event) = events.next().await {
        since_event.store(0, Relaxed);
        let ended = match event.map_err(broken)?.data.as_deref().map(str::trim) {
            None | Some("") => false,
            Some("[DONE]") => true,
            Some(data) => decoder.take(parse(data)?, &mut intake)?,
        };
        if ended {
            break;
        }
    }
    decoder.finish().ok_or_else(|| Failure::passing("the reply was cut off"))
}

fn parse(data: &str) -> Result<Value, Failure> {
    serde_json::from_str(data)
        .map(Value::Object)
        .map_err(|error| Failure::passing(format!("the reply is garbled ({error})")))
}

fn broken(error: sse_stream::Error) -> Failure {
    let sse_stream::Error::Body(cause) = error else { return Failure::passing("the reply is garbled") };
    match cause.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::FileTooLarge) => {
            Failure::Rejected(format!("one event in the reply passed {} MiB", EVENT_LIMIT >> 20))
        }
        Some(io::ErrorKind::TimedOut) => Failure::passing("the reply went silent"),
        _ => Failure::passing("the reply was cut off"),
    }
}
