//! Sends one request, over HTTP or to a script.

use std::{error::Error, io, time::Duration};

use futures_util::TryStreamExt;
use reqwest::{Response, header::CONTENT_TYPE, redirect};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Failure, Reply, Request, Tally, Watcher, Wire, anthropic, script, stream};

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// Ends a stream that sends signs of life and nothing else.
const REQUEST_LIMIT: Duration = Duration::from_secs(2 * 3600);
/// How much is read of a body that is not a stream.
const BODY_LIMIT: usize = 64 << 10;

pub enum Endpoint {
    Http {
        base_url: String,
        key: Option<String>,
        /// How long the server may send nothing.
        silence: Duration,
    },
    /// Answers in this process, on the Anthropic wire.
    Script(script::Script),
}

pub struct Client {
    pub wire: &'static dyn Wire,
    endpoint: Endpoint,
    /// Built on first use: loading the system's certificates takes time and memory.
    http: OnceCell<reqwest::Client>,
}

impl Client {
    pub fn new(wire: &'static dyn Wire, endpoint: Endpoint) -> Self {
        Self { wire, endpoint, http: OnceCell::new() }
    }

    pub fn renews_cache(&self) -> bool {
        self.wire.renews_cache() && matches!(self.endpoint, Endpoint::Http { .. })
    }

    /// Streams one reply. `tally` is current whenever the future is dropped.
    pub async fn ask(
        &self,
        request: Request<'_>,
        tally: &mut Tally,
        watcher: &mut Watcher<'_>,
    ) -> Result<Reply, Failure> {
        if let Endpoint::Script(script) = self.endpoint {
            tally.billable = true;
            let chunks = script::perform(script, &self.wire.body(&request), request.history.answered);
            return stream::read(chunks, self.wire.decoder(), tally, watcher).await;
        }
        let response = self.post(request, tally).await?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if let Some(kind) = kind.filter(|kind| kind.contains("html") || kind.starts_with("application/json"))
        {
            return Err(Failure::Rejected(format!("the answer is {kind}, not a stream; check the base URL")));
        }
        let chunks = response.bytes_stream().map_err(|error| {
            io::Error::from(if error.is_timeout() {
                io::ErrorKind::TimedOut
            } else {
                io::ErrorKind::ConnectionReset
            })
        });
        stream::read(chunks, self.wire.decoder(), tally, watcher).await
    }

    /// Sends the last prompt again for no output, which restarts the lifetime of its cache entry.
    pub async fn renew_cache(&self, request: Request<'_>, tally: &mut Tally) -> Result<(), Failure> {
        let response = self.post(Request { max_tokens: 0, ..request }, tally).await?;
        let message: Value = serde_json::from_slice(&short_body(response).await).unwrap_or_default();
        anthropic::count_usage(&message["usage"], tally);
        tally.complete = tally.usage.prompt() > 0;
        if tally.complete { Ok(()) } else { Err(Failure::Rejected("the answer has no usage".to_owned())) }
    }

    async fn post(&self, request: Request<'_>, tally: &mut Tally) -> Result<Response, Failure> {
        let Endpoint::Http { base_url, key, silence } = &self.endpoint else {
            return Err(Failure::Rejected("a script has no address".to_owned()));
        };
        let http = self.http.get_or_try_init(async || connect(base_url, *silence)).await.map_err(unsent)?;
        let mut post = http.post(format!("{}{}", base_url.trim_end_matches('/'), self.wire.path()));
        for (name, value) in [&("content-type", "application/json")].into_iter().chain(self.wire.headers()) {
            post = post.header(*name, *value);
        }
        if let Some(key) = key {
            post = post.bearer_auth(key);
        }
        tally.billable = true;
        let sent = post.body(self.wire.body(&request)).send().await;
        tally.billable = match &sent {
            Ok(response) => response.status().is_success(),
            Err(error) => error.is_timeout() && !error.is_connect(),
        };
        let response = sent.map_err(unsent)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status(), response.headers().clone());
        Err(Failure::of_response(status, &headers, &short_body(response).await))
    }
}

fn connect(base_url: &str, silence: Duration) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("sprintdeck/", env!("CARGO_PKG_VERSION")))
        // The prompt holds the user's code, and goes only where they pointed it.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_LIMIT)
        .read_timeout(silence)
        .timeout(REQUEST_LIMIT);
    if base_url.starts_with("http:") { builder.tls_certs_only([]) } else { builder }.build()
}

fn unsent(error: reqwest::Error) -> Failure {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    if error.is_builder() {
        return Failure::Rejected(format!("the base URL or the key is malformed ({cause})"));
    }
    let host = error.url().map_or("the API", |url| url.host_str().unwrap_or_default());
    Failure::passing(format!("{host} does not answer ({cause})"))
}

async fn short_body(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < BODY_LIMIT
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}
