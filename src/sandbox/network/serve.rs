//! Serves HTTP on one connection from a step.

use std::convert::Infallible;

use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, body::Incoming};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

pub type Response = hyper::Response<reqwest::Body>;

/// Answers each request until the connection closes, breaks or is upgraded.
pub async fn serve_http<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(Request<Incoming>) -> F,
) {
    let service = service_fn(|request| answer(request).map(Ok::<_, Infallible>));
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}
