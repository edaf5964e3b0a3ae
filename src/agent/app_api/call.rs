//! One call of the app's, from its hold on the budget to the end of its reply.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Limited};
use hyper::{
    StatusCode,
    body::Bytes,
    header::{CONTENT_TYPE, HeaderMap},
};
use tokio::sync::{mpsc, watch};
use tracing::{debug, warn};

use super::{kind::AppApiKind, refusal::ApiRefusal, request::AppRequest};
use crate::{
    agent::{
        Halt, Meter, Reservation,
        builtin::billing::{Pricing, PromptSize},
    },
    model::{self, Http, Tally},
    run::{Pause, Quote, text::Secrets},
    sandbox::Response,
    settings::ModelInfo,
};

const LARGEST_REPLY: usize = 32 << 20;
/// How long a stream is still read after the app has hung up.
const GRACE: Duration = Duration::from_millis(250);
/// Others may name the account, or set a cookie.
const PASSED_HEADERS: [&str; 6] =
    ["content-type", "retry-after", "retry-after-ms", "x-should-retry", "request-id", "x-request-id"];

/// Where the calls from one sandbox go, and who books them.
pub struct Upstream {
    pub kind: AppApiKind,
    pub http: Http,
    pub secrets: Secrets,
    pub model: String,
    pub info: ModelInfo,
    pub meter: Meter,
    pub on_over_budget: Box<dyn Fn(Pause) -> color_eyre::Result<()> + Send + Sync>,
    /// Its sender learns when the last call has been booked.
    pub _in_use: watch::Receiver<()>,
}

impl Upstream {
    fn pricing(&self, long_cache: bool, regional: bool) -> Pricing<'_> {
        Pricing { model: &self.model, info: &self.info, long_cache, regional, notional: false }
    }

    async fn reserve(&self, request: &AppRequest) -> Result<Reservation, ApiRefusal> {
        // Only the reply tells whether Anthropic serves this account in one region, at a surcharge.
        let pricing = self.pricing(request.long_cache, self.kind == AppApiKind::Messages);
        let quote = |size| pricing.quote(size, request.wanted_output);
        let quote = Quote { likely: quote(request.likely_prompt).likely, ..quote(request.largest_prompt) };
        loop {
            self.meter.until_free(quote).await;
            match self.meter.reserve(quote) {
                Ok(reservation) => return Ok(reservation),
                Err(Halt::Pause(pause)) => {
                    let refusal = ApiRefusal::new(StatusCode::PAYMENT_REQUIRED, pause.message());
                    (self.on_over_budget)(pause)?;
                    return Err(refusal);
                }
                Err(Halt::BudgetHeld | Halt::Interrupted | Halt::ContextFull) => {}
            }
        }
    }

    fn redact(&self, bytes: &[u8]) -> String {
        self.secrets.redact(&String::from_utf8_lossy(bytes)).into_owned()
    }
}

/// Dropping it books it, so no way of ending can lose it: not the app's hanging up, nor the sandbox's closing.
pub struct Call {
    upstream: Arc<Upstream>,
    reservation: Option<Reservation>,
    wanted_output: u64,
    prompt: PromptSize,
    long_cache: bool,
    began: Instant,
    tally: Tally,
}

impl Call {
    pub async fn make(
        upstream: Arc<Upstream>,
        request: AppRequest,
        headers: HeaderMap,
    ) -> Result<Response, ApiRefusal> {
        let reservation = upstream.reserve(&request).await?;
        let (max_tokens, hides_usage) = (reservation.max_tokens, request.hides_usage);
        let mut call = Self {
            upstream,
            reservation: Some(reservation),
            wanted_output: request.wanted_output,
            prompt: request.likely_prompt,
            long_cache: request.long_cache,
            began: Instant::now(),
            tally: Tally::default(),
        };
        call.upstream.meter.sync().await?;
        let sent = call.upstream.http.send(request.into_body(max_tokens), headers, &mut call.tally).await;
        let reply = sent.map_err(|failure| ApiRefusal::new(StatusCode::BAD_GATEWAY, failure.reason()))?;
        let status = reply.status();
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            // Providers quote a part of the key here, which no search for the whole would find.
            let message = format!(
                "The provider refuses the run's own key ({status}). That is no fault of the app.\n\
                 hint: The operator can check it with `sprintdeck doctor`."
            );
            return Err(ApiRefusal::new(status, message));
        }
        let headers = only(reply.headers(), &PASSED_HEADERS);
        let is_stream =
            headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut response = Response::new(match status.is_success() && is_stream {
            true => call.pass_stream(reply, hides_usage),
            false => call.pass_whole(reply).await?,
        });
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    async fn pass_whole(mut self, reply: reqwest::Response) -> Result<reqwest::Body, ApiRefusal> {
        let is_success = reply.status().is_success();
        let body = Limited::new(reqwest::Body::from(reply), LARGEST_REPLY).collect().await;
        let body =
            body.map_err(|_| ApiRefusal::new(StatusCode::BAD_GATEWAY, "The provider's reply was cut off."))?;
        let body = body.to_bytes();
        if is_success {
            model::count_whole(self.upstream.http.wire, &body, &mut self.tally);
        }
        Ok(self.upstream.redact(&body).into())
    }

    fn pass_stream(mut self, reply: reqwest::Response, hides_usage: bool) -> reqwest::Body {
        let (to_app, mut chunks) = mpsc::channel::<io::Result<String>>(1);
        tokio::spawn(async move {
            let (upstream, to_app) = (self.upstream.clone(), &to_app);
            let mut partial = Vec::new();
            let passed = reply.bytes_stream().then(|chunk| {
                let chunk = chunk.map_err(|error| io::Error::other(error.without_url()));
                let for_app = match &chunk {
                    Ok(chunk) => {
                        let lines = upstream.redact(&whole_lines(&mut partial, chunk));
                        Ok(lines
                            .split_inclusive('\n')
                            .filter(|line| !(hides_usage && is_usage(line)))
                            .collect())
                    }
                    // The app's connection breaks too, or it would take half a reply for a whole one.
                    Err(error) => Err(error.kind().into()),
                };
                async move {
                    let _ = to_app.send(for_app).await;
                    chunk
                }
            });
            // An app that has its text may hang up just before the count, which is then still worth having.
            let abandoned = async {
                to_app.closed().await;
                tokio::time::sleep(GRACE).await;
            };
            tokio::select! {
                () = model::count_stream(upstream.http.wire, passed.boxed(), &mut self.tally) => {}
                () = abandoned => {}
            }
            drop(self);
        });
        reqwest::Body::wrap_stream(stream::poll_fn(move |context| chunks.poll_recv(context)))
    }

    fn settle(&mut self) -> color_eyre::Result<()> {
        let Some(reservation) = self.reservation.take() else { return Ok(()) };
        let (Upstream { meter, on_over_budget, .. }, tally) = (&*self.upstream, &self.tally);
        let (max_tokens, took) = (reservation.max_tokens, self.began.elapsed());
        debug!(usage = ?tally.usage, complete = tally.complete, ?took, "the app's call ended");
        let pricing = self.upstream.pricing(self.long_cache, tally.regional);
        meter.settle(reservation, pricing.spend(tally, self.prompt, max_tokens, Some(took)))?;
        let is_cut_by_budget = max_tokens < self.wanted_output && tally.usage.output >= max_tokens;
        if is_cut_by_budget { on_over_budget(meter.budget_pause()) } else { Ok(()) }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.settle().is_err() {
            warn!("the app's call is left for the next engine to book");
        }
    }
}

pub fn only(headers: &HeaderMap, names: &[&str]) -> HeaderMap {
    let wanted = headers.iter().filter(|(name, _)| names.contains(&name.as_str()));
    wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The lines that `chunk` completes. A key that is split between two chunks can be found only in those.
fn whole_lines(partial: &mut Vec<u8>, chunk: &Bytes) -> Vec<u8> {
    let (ended, rest) = chunk.split_at(memchr::memrchr(b'\n', chunk).map_or(0, |at| at + 1));
    let lines = if ended.is_empty() { Vec::new() } else { [&std::mem::take(partial), ended].concat() };
    partial.extend_from_slice(rest);
    lines
}

/// The chunk with no choices, on which an app that reads `choices[0]` would fail.
fn is_usage(line: &str) -> bool {
    let event = line.strip_prefix("data:").and_then(|data| data.parse::<serde_json::Value>().ok());
    event.is_some_and(|event| {
        event["usage"].is_object() && event["choices"][0].is_null() && event["error"].is_null()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_passed_on_only_once_it_is_whole() {
        let mut partial = Vec::new();
        let lines =
            ["data: sec", "r", "et\n\ndata", ": b\n"].map(|chunk| whole_lines(&mut partial, &chunk.into()));
        assert_eq!(lines, ["", "", "data: secret\n\n", "data: b\n"].map(str::as_bytes));
    }
}
