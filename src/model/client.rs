//! Sends one request, over HTTP or to a script.

use std::time::Instant;

use serde_json::Value;
use tracing::{debug, warn};

use super::{
    Anthropic, Failure, Http, ModelRequest, Reply, Tally, Watcher, Wire,
    anthropic::count_usage,
    http,
    optional::{self, Refused},
    script, stream,
};

pub enum Client {
    Http(Http),
    /// Answers in this process. Unless `paced`, it does not pause between words.
    Script {
        script: script::Script,
        paced: bool,
    },
}

impl Client {
    pub fn wire(&self) -> &'static dyn Wire {
        match self {
            Self::Http(http) => http.wire,
            Self::Script { .. } => &Anthropic,
        }
    }

    pub fn renews_cache(&self) -> bool {
        matches!(self, Self::Http(http) if http.wire.renews_cache())
    }

    /// The optional part that a failure blames, which later requests to this model do without.
    pub fn drop_refused(&self, model: &str, failure: &Failure, tally: &Tally) -> Option<Refused> {
        let (Self::Http(http), Failure::Rejected { reason, .. }) = (self, failure) else { return None };
        optional::refuse(&http.place(model), reason, tally.left_out)
    }

    /// Streams one reply. `tally` is current whenever the future is dropped.
    pub async fn ask(
        &self,
        request: ModelRequest<'_>,
        tally: &mut Tally,
        watcher: &mut Watcher<'_>,
    ) -> Result<Reply, Failure> {
        let began = Instant::now();
        let result = self.stream(request, tally, watcher).await;
        let took = began.elapsed();
        match &result {
            Ok(reply) => debug!(calls = reply.calls.len(), usage = ?tally.usage, ?took, "reply ended"),
            Err(failure) => warn!(kind = failure.kind(), billable = tally.billable, ?took, "request failed"),
        }
        result
    }

    async fn stream(
        &self,
        request: ModelRequest<'_>,
        tally: &mut Tally,
        watcher: &mut Watcher<'_>,
    ) -> Result<Reply, Failure> {
        let decoder = self.wire().decoder();
        match self {
            Self::Http(http) => {
                let chunks = http::event_stream(http.post(request, tally).await?)?;
                stream::read(chunks, decoder, tally, watcher).await
            }
            Self::Script { script, paced } => {
                tally.billable = true;
                stream::read(script::perform(*script, *paced, &request), decoder, tally, watcher).await
            }
        }
    }

    /// Sends the last prompt again for no output, which restarts the lifetime of its cache entry.
    pub async fn renew_cache(&self, request: ModelRequest<'_>, tally: &mut Tally) -> Result<(), Failure> {
        let Self::Http(http) = self else { return Ok(()) };
        let response = http.post(ModelRequest { max_tokens: 0, ..request }, tally).await?;
        let message: Value = serde_json::from_slice(&http::short_body(response).await).unwrap_or_default();
        count_usage(&message["usage"], tally);
        tally.complete = tally.usage.prompt() > 0;
        debug!(usage = ?tally.usage, "cache renewed");
        Ok(())
    }
}
