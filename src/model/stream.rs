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

use super::{Failure, Reply, Tally, Watcher, sink::ReplySink, wire::Decoder};

/// The largest event. A whole reply of 128,000 tokens is well under a tenth of it.
const EVENT_LIMIT: usize = 8 << 20;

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
    let mut sink = ReplySink::new(tally, watcher);
    while let Some(event) = events.next().await {
        since_event.store(0, Relaxed);
        let ended = match event.map_err(broken)?.data.as_deref().map(str::trim) {
            None | Some("") => false,
            Some("[DONE]") => true,
            Some(data) => decoder.take(parse(data)?, &mut sink)?,
        };
        if ended {
            break;
        }
    }
    decoder.finish().ok_or_else(|| Failure::transient("the reply was cut off"))
}

fn parse(data: &str) -> Result<Value, Failure> {
    serde_json::from_str(data)
        .map(Value::Object)
        .map_err(|error| Failure::transient(format!("the reply is garbled ({error})")))
}

fn broken(error: sse_stream::Error) -> Failure {
    let sse_stream::Error::Body(cause) = error else { return Failure::transient("the reply is garbled") };
    match cause.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::FileTooLarge) => {
            Failure::rejected(format!("one event in the reply passed {} MiB", EVENT_LIMIT >> 20))
        }
        Some(io::ErrorKind::TimedOut) => Failure::transient("the reply went silent"),
        _ => Failure::transient("the reply was cut off"),
    }
}
