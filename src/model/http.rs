//! The connection to a model API.

use std::{
    error::Error,
    fmt::Display,
    io,
    time::{Duration, Instant},
};

use futures_util::{Stream, TryStreamExt};
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap},
    redirect,
};
use serde_json::Value;
use tokio::{sync::Mutex, task::spawn_blocking};
use tokio_util::bytes::Bytes;
use tracing::debug;

use super::{Failure, ModelRequest, Tally, Wire, optional};
use crate::run::text::Secrets;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// Ends a stream that sends signs of life and nothing else.
const REQUEST_LIMIT: Duration = Duration::from_secs(2 * 3600);
/// How much is read of a body that is not a stream.
const BODY_LIMIT: usize = 64 << 10;

pub struct Http {
    pub wire: &'static dyn Wire,
    base_url: String,
    key: Option<String>,
    headers: HeaderMap,
    /// How long the server may send nothing.
    silence: Duration,
}

impl Http {
    pub fn new(
        wire: &'static dyn Wire,
        base_url: &str,
        key: Option<String>,
        headers: HeaderMap,
        silence: Duration,
    ) -> Self {
        Self { wire, base_url: base_url.trim_end_matches('/').to_owned(), key, headers, silence }
    }

    pub(super) fn place(&self, model: &str) -> String {
        format!("{}{} {model}", self.base_url, self.wire.path())
    }

    /// Sends a small request, and returns how the server refused it, if it did.
    pub(super) async fn refusal_of(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Option<(StatusCode, Failure)>, Failure> {
        let mut request = self.prepare(method, path).await?.timeout(CONNECT_LIMIT);
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let response = request.send().await.map_err(unsent)?;
        let status = response.status();
        if status.is_success() && path == self.wire.path() && content_type(&response).contains("html") {
            return Err(Failure::rejected("the answer is a web page"));
        }
        Ok(accepted(response).await.err().map(|failure| (status, failure)))
    }

    pub(super) async fn post(
        &self,
        request: ModelRequest<'_>,
        tally: &mut Tally,
    ) -> Result<Response, Failure> {
        let refused = optional::refused(&self.place(&request.options.model));
        tally.left_out = refused.len();
        let body = optional::without(self.wire.body(&request), &refused);
        let ModelRequest { options, max_tokens, .. } = request;
        debug!(
            api = self.wire.name(),
            model = options.model,
            max_tokens,
            bytes = body.len(),
            "sending request"
        );
        accepted(self.send(body, HeaderMap::new(), tally).await?).await
    }

    /// Posts a body as it is, and gives the response whatever its status. `headers` replace the usual ones.
    pub async fn send(
        &self,
        body: Vec<u8>,
        headers: HeaderMap,
        tally: &mut Tally,
    ) -> Result<Response, Failure> {
        let post =
            self.prepare(Method::POST, self.wire.path()).await?.header(CONTENT_TYPE, "application/json");
        tally.billable = true;
        let began = Instant::now();
        let sent = post.headers(headers).body(body).send().await;
        let took = began.elapsed();
        match &sent {
            Ok(response) => debug!(status = response.status().as_u16(), ?took, "response began"),
            Err(error) => {
                debug!(connect = error.is_connect(), timeout = error.is_timeout(), ?took, "no response")
            }
        }
        tally.billable = match &sent {
            // A gateway that has stopped waiting says nothing of what the model went on to do.
            Ok(response) => response.status().is_success() || matches!(response.status().as_u16(), 504 | 524),
            Err(error) => !error.is_connect() && !error.is_builder(),
        };
        sent.map_err(unsent)
    }

    /// What it sends that could sign someone in. Short words are left out, since any text may have them.
    pub fn secrets(&self) -> Secrets {
        let headers = self.headers.values().filter_map(|value| value.to_str().ok());
        let tokens = headers.flat_map(str::split_whitespace).filter(|word| word.len() >= 16);
        let key = self.key.as_deref().filter(|key| key.len() >= 8);
        Secrets::new(tokens.chain(key).map(str::to_owned).collect())
    }

    async fn prepare(&self, method: Method, path: &str) -> Result<RequestBuilder, Failure> {
        let settings = ClientSettings { tls: !self.base_url.starts_with("http:"), silence: self.silence };
        let client = settings.shared_client().await?;
        let mut request = client.request(method, format!("{}{path}", self.base_url));
        for (name, value) in self.wire.headers() {
            request = request.header(*name, *value);
        }
        Ok(self.key.iter().fold(request, RequestBuilder::bearer_auth).headers(self.headers.clone()))
    }
}

/// All that one client cannot vary between requests.
#[derive(Clone, Copy, PartialEq)]
struct ClientSettings {
    tls: bool,
    silence: Duration,
}

impl ClientSettings {
    /// Built on first use and on another thread: loading the system's certificates takes time and memory.
    async fn shared_client(self) -> Result<reqwest::Client, Failure> {
        static CLIENTS: Mutex<Vec<(ClientSettings, reqwest::Client)>> = Mutex::const_new(Vec::new());
        let mut clients = CLIENTS.lock().await;
        if let Some((_, client)) = clients.iter().find(|(settings, _)| *settings == self) {
            return Ok(client.clone());
        }
        let built = spawn_blocking(move || self.build()).await;
        let client = built.map_err(|error| not_made(&error))?.map_err(unsent)?;
        clients.push((self, client.clone()));
        Ok(client)
    }

    fn build(self) -> reqwest::Result<reqwest::Client> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("sprintdeck/", env!("CARGO_PKG_VERSION")))
            // The prompt holds the user's code, and goes only where they pointed it.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_LIMIT)
            .read_timeout(self.silence)
            .timeout(REQUEST_LIMIT);
        if self.tls { builder } else { builder.tls_certs_only([]) }.build()
    }
}

async fn accepted(response: Response) -> Result<Response, Failure> {
    if response.status().is_success() {
        return Ok(response);
    }
    let (status, headers) = (response.status(), response.headers().clone());
    Err(Failure::of_response(status, &headers, &short_body(response).await))
}

fn unsent(error: reqwest::Error) -> Failure {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    if error.is_builder() {
        return not_made(&cause);
    }
    let host = error.url().and_then(|url| url.host_str()).unwrap_or("the API");
    Failure::transient(format!("{host} does not answer ({cause})"))
}

fn not_made(cause: &impl Display) -> Failure {
    Failure::rejected(format!("the request could not be made: {cause}"))
}

pub(super) async fn short_body(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < BODY_LIMIT
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

fn content_type(response: &Response) -> &str {
    response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default()
}

pub(super) fn event_stream(response: Response) -> Result<impl Stream<Item = io::Result<Bytes>>, Failure> {
    let kind = content_type(&response);
    if kind.contains("html") || kind.starts_with("application/json") {
        return Err(Failure::rejected(format!(
            "the answer is {kind} and not a stream, so the base URL may be wrong"
        )));
    }
    Ok(response.bytes_stream().map_err(|error| match error.is_timeout() {
        true => io::ErrorKind::TimedOut.into(),
        false => io::Error::other(error),
    }))
}
