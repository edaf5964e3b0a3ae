//! Passes one HTTP request on, and its response back.

use color_eyre::eyre::{Result, eyre};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use reqwest::{Client, Url};
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional_with_sizes};

use super::api::StandIns;
use super::serve::Response;

const BUFFER: usize = 64 << 10;
const FORM: &[u8] = b"application/x-www-form-urlencoded";
const LONGEST_FORM: usize = 1 << 20;

pub fn text(status: StatusCode, text: String) -> Response {
    let mut response = Response::new(text.into());
    *response.status_mut() = status;
    response
}

/// Copies both ways until both sides have closed.
pub async fn splice(mut a: impl AsyncRead + AsyncWrite + Unpin, mut b: impl AsyncRead + AsyncWrite + Unpin) {
    let _ = copy_bidirectional_with_sizes(&mut a, &mut b, BUFFER, BUFFER).await;
}

/// `None` for a request with no body, which must not be sent as an empty stream.
pub fn streamed(body: Incoming) -> Option<reqwest::Body> {
    (!body.is_end_stream()).then(|| reqwest::Body::wrap(body))
}

/// Swaps the stand-ins for their secrets, but not in the address: a model chooses that with a tool that fetches pages,
/// and an error page repeats it. A form may renew a login, so new tokens in its answer become stand-ins too.
pub async fn forward_with_secrets(
    client: &Client,
    mut request: Request<Incoming>,
    url: Url,
    stand_ins: &StandIns,
) -> Result<Response> {
    for value in request.headers_mut().values_mut() {
        if let Ok(text) = value.to_str() {
            *value = HeaderValue::from_str(&stand_ins.reveal(text))?;
        }
    }
    if !request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(FORM)) {
        return forward(client, request.map(streamed), url).await;
    }
    let (mut parts, form) = request.into_parts();
    let form = stand_ins.reveal_encoded(str::from_utf8(&collect(reqwest::Body::wrap(form)).await?)?);
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.remove(header::ACCEPT_ENCODING);
    let (mut parts, answer) =
        forward(client, Request::from_parts(parts, Some(form.into())), url).await?.into_parts();
    let answer = collect(answer).await?;
    let hidden =
        stand_ins.hide_oauth_tokens(&answer).unwrap_or_else(|| String::from_utf8_lossy(&answer).into_owned());
    parts.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(parts, hidden.into()))
}

async fn collect(body: reqwest::Body) -> Result<Bytes> {
    Ok(Limited::new(body, LONGEST_FORM).collect().await.map_err(|error| eyre!(error))?.to_bytes())
}

pub async fn forward(
    client: &Client,
    mut request: Request<Option<reqwest::Body>>,
    url: Url,
) -> Result<Response> {
    let upgrade = request.headers().contains_key(header::UPGRADE).then(|| hyper::upgrade::on(&mut request));
    let (mut parts, body) = request.into_parts();
    // The address decides where a login goes, and a `Host` that disagreed could name another site of the same CDN.
    parts.headers.remove(header::HOST);
    drop_connection_headers(&mut parts.headers, upgrade.is_some());
    let mut outgoing = client.request(parts.method, url).headers(parts.headers);
    if let Some(body) = body {
        outgoing = outgoing.body(body);
    }
    let answer = outgoing.send().await.map_err(reqwest::Error::without_url)?;
    if let Some(upgrade) = upgrade.filter(|_| answer.status() == StatusCode::SWITCHING_PROTOCOLS) {
        let mut response = text(answer.status(), String::new());
        *response.headers_mut() = answer.headers().clone();
        let outside = answer.upgrade().await?;
        tokio::spawn(async move {
            if let Ok(inside) = upgrade.await {
                splice(TokioIo::new(inside), outside).await;
            }
        });
        return Ok(response);
    }
    let mut response = hyper::Response::from(answer);
    drop_connection_headers(response.headers_mut(), false);
    Ok(response)
}

fn drop_connection_headers(headers: &mut HeaderMap, upgrades: bool) {
    let names = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "transfer-encoding"];
    for name in names {
        headers.remove(HeaderName::from_static(name));
    }
    if upgrades {
        headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    }
}
