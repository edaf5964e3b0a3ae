//! Reads only the bill of a reply that is passed on to someone else.

use std::io;

use futures_util::Stream;
use serde_json::Value;
use tokio_util::bytes::Bytes;

use super::{Piece, Tally, Wire, sink::ReplySink, stream};

/// Reads up to the reply's last event, or its first fault. `tally` is current whenever the future is dropped.
pub async fn count_stream(wire: &dyn Wire, chunks: impl Stream<Item = io::Result<Bytes>>, tally: &mut Tally) {
    // Whoever gets the reply sees any fault in it, and the tally says whether the count came.
    let _ = stream::read(chunks, wire.decoder(), tally, &mut ignore).await;
}

/// The same for a reply that was not streamed.
pub fn count_whole(wire: &dyn Wire, body: &[u8], tally: &mut Tally) {
    let reply = serde_json::from_slice(body).map(Value::Object).unwrap_or_default();
    let (mut decoder, mut watcher) = (wire.decoder(), ignore);
    let mut sink = ReplySink::new(tally, &mut watcher);
    for event in wire.billing_events(reply) {
        let _ = decoder.take(event, &mut sink);
    }
}

fn ignore(_: Piece, _: &Tally) {}
