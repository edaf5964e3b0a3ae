//! One step's proxy. It also answers on each of the user's local ports that the step may use.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use color_eyre::eyre::{Report, Result, eyre};
use futures_util::TryFutureExt;
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper::header::{AUTHORIZATION, HeaderValue};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;

use super::Network;
use super::api::{Api, ApiGrant};
use super::forward::{forward, forward_with_secrets, splice, streamed, text};
use super::loopback::Loopback;
use super::rules::{Scope, is_background};
use super::serve::{Response, serve_http};
use super::upstream::Upstream;
use crate::run::{Host, words::error_line};
use crate::sandbox::{notices::Notices, os, tool_settings::BUNDLE_VARIABLES};

/// The first byte of a TLS handshake.
const TLS: u8 = 0x16;

pub struct Proxy {
    network: Network,
    loopback: Arc<Loopback>,
    notices: Notices,
    api: Mutex<Option<Arc<ApiGrant>>>,
    /// The user's local ports that are forwarded.
    forwarded: tokio::sync::Mutex<BTreeSet<u16>>,
}

/// One connection from the step.
struct Caller {
    port: u16,
    /// The process and its ancestors; none if it is not the step's. Looked up only where a login is at stake.
    process: OnceCell<Vec<u32>>,
}

/// An allowed way to a host.
struct Route {
    target: Host,
    addresses: Vec<SocketAddr>,
    /// Set if the caller is the agent's program and the host is its API.
    api: Option<Arc<ApiGrant>>,
}

enum Failure {
    /// The host to allow, and the reason.
    Refused(Host, String),
    Other(Report),
}

impl<E: Into<Report>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Proxy {
    pub async fn start(
        network: Network,
        loopback: Arc<Loopback>,
        notices: Notices,
        port: u16,
    ) -> Result<Arc<Self>> {
        let (api, forwarded) = Default::default();
        let proxy = Arc::new(Self { network, loopback: loopback.clone(), notices, api, forwarded });
        let serving = proxy.clone();
        loopback.serve(port, move |stream| serving.clone().serve_proxy(stream)).await?;
        let mut rules = proxy.network.0.rules.subscribe();
        proxy.forward_local_ports(proxy.network.local_ports()).await;
        let watching = proxy.clone();
        loopback.spawn(async move {
            while rules.changed().await.is_ok() {
                watching.forward_local_ports(watching.network.local_ports()).await;
            }
        });
        Ok(proxy)
    }

    /// Whether every program in the step must trust our certificates, to reach a registry that needs a login.
    pub fn needs_certificates(network: &Network) -> bool {
        network.0.tools.logins.iter().any(|login| login.url.scheme() == "https")
    }

    /// The variables that make a program trust them, once `bundle` is in this file.
    pub fn trust_variables(file: &Path) -> impl Iterator<Item = (String, String)> + use<> {
        BUNDLE_VARIABLES.map(|name| (name.to_owned(), file.to_string_lossy().into_owned())).into_iter()
    }

    pub async fn bundle(&self) -> Result<&str> {
        Ok(&self.network.authority().await?.bundle)
    }

    pub async fn prepare_for(self: &Arc<Self>, api: &Api) {
        self.forward_local_ports(api.hosts.iter().filter_map(Host::local_port).collect()).await;
    }

    /// Replaces the grant of the program before.
    pub fn grant(&self, api: Api) -> Arc<ApiGrant> {
        let grant = Arc::new(ApiGrant::new(api, &self.network.0.tools));
        self.api.lock().unwrap_or_else(PoisonError::into_inner).insert(grant).clone()
    }

    /// Tells the agent and the operator, and gives the words for it.
    pub fn report(network: &Network, notices: &Notices, host: &Host, reason: &str) -> String {
        let host = host.simplified();
        let said = format!(
            "The sandbox refused a connection to {host}: {reason}. The operator can let it through with \
             `sprintdeck allow {host}`; until then, work without it."
        );
        if !is_background(&host) {
            notices.add(said.clone());
            let _ = network.0.refusals.send(host);
        }
        said
    }

    async fn forward_local_ports(self: &Arc<Self>, ports: Vec<u16>) {
        let mut forwarded = self.forwarded.lock().await;
        for port in ports.into_iter().filter(|&port| !self.loopback.is_shared() && forwarded.insert(port)) {
            let proxy = self.clone();
            let served =
                self.loopback.serve(port, move |stream| proxy.clone().serve_local_port(stream, port));
            if let Err(error) = served.await {
                self.notices.add(format!(
                    "The operator's localhost:{port} cannot be reached from this step: {error}"
                ));
            }
        }
    }

    async fn serve_local_port(self: Arc<Self>, stream: TcpStream, port: u16) {
        let caller = Caller::of(&stream);
        let opened = async {
            let route = self.route(Host::local(port), &caller).await?;
            Ok((self.connect_unless_intercepted(&route).await?, route))
        };
        match opened.await {
            Ok((outside, route)) => self.tunnel(stream, outside, route, caller).await,
            Err(failure) => drop(self.explain(failure)),
        }
    }

    async fn serve_proxy(self: Arc<Self>, stream: TcpStream) {
        let caller = Caller::of(&stream);
        self.serve_http(stream, |request| self.clone().answer(request, caller.clone())).await;
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        caller: Arc<Caller>,
    ) -> Result<Response, Failure> {
        let scheme = request.uri().scheme_str().unwrap_or("https").to_owned();
        let port = request.uri().port_u16().unwrap_or(if scheme == "http" { 80 } else { 443 });
        // The operator must not be offered a pattern to allow.
        let name = request.uri().host().filter(|name| !name.contains('*'));
        let Some(Ok(target)) = name.map(|name| Host::new(name, Some(port))) else {
            return Ok(text(StatusCode::BAD_REQUEST, "This is the sandbox's proxy; name a host.\n".into()));
        };
        let route = self.route(target, &caller).await?;
        if request.method() != Method::CONNECT {
            return self.pass_on(request, &scheme, &route, &caller).await;
        }
        let outside = self.connect_unless_intercepted(&route).await?;
        self.loopback.clone().spawn(async move {
            if let Ok(inside) = hyper::upgrade::on(request).await {
                self.tunnel(TokioIo::new(inside), outside, route, caller).await;
            }
        });
        Ok(text(StatusCode::OK, String::new()))
    }

    async fn serve_http<F: Future<Output = Result<Response, Failure>>>(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        answer: impl Fn(Request<Incoming>) -> F,
    ) {
        serve_http(stream, |request| answer(request).unwrap_or_else(|failure| self.explain(failure))).await;
    }

    async fn route(&self, target: Host, caller: &Caller) -> Result<Route, Failure> {
        let grant = self.api.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut api = grant.filter(|grant| grant.covers(&target));
        let mut reason = "it is not a package registry or an allowed host";
        if let Some(grant) = &api
            && !grant.is_program(caller.process(&self.loopback).await).await
        {
            (api, reason) = (None, "it is the agent's API, which its commands may not use");
        }
        let scope =
            api.as_ref().map(|_| Scope::Local).or_else(|| self.network.0.rules.borrow().scope_for(&target));
        let Some(scope) = scope else { return Err(Failure::Refused(target, reason.to_owned())) };
        let mut addresses = self.upstream(api.as_deref()).resolve(&target).await?;
        let first = addresses.first().copied();
        addresses.retain(|address| self.network.0.rules.borrow().admits(scope, address.ip(), target.port()));
        match first {
            Some(refused) if addresses.is_empty() => {
                let address = Host::new(&refused.ip().to_string(), target.port()).map_err(Report::msg)?;
                Err(Failure::Refused(
                    address,
                    format!("{} leads there, and it is not a public address", target.name()),
                ))
            }
            _ => Ok(Route { target, addresses, api }),
        }
    }

    fn upstream<'a>(&'a self, api: Option<&'a ApiGrant>) -> &'a Upstream {
        api.and_then(|grant| grant.upstream.as_ref()).unwrap_or(&self.network.0.upstream)
    }

    /// A connection is read only if it may need a login, or the agent's own certificates.
    async fn connect_unless_intercepted(&self, route: &Route) -> Result<Option<TcpStream>> {
        let is_intercepted = route.api.as_ref().is_some_and(|grant| grant.api.is_intercepted())
            || self.network.0.tools.logins.iter().any(|login| login.is_for(&route.target));
        match is_intercepted {
            true => Ok(None),
            false => {
                self.upstream(route.api.as_deref()).connect(&route.target, &route.addresses).await.map(Some)
            }
        }
    }

    async fn tunnel(
        &self,
        inside: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        outside: Option<TcpStream>,
        route: Route,
        caller: Arc<Caller>,
    ) {
        if let Some(outside) = outside {
            return splice(inside, outside).await;
        }
        let mut inside = BufReader::new(inside);
        if !matches!(inside.fill_buf().await, Ok([TLS, ..])) {
            return self.serve_http(inside, |request| self.pass_on(request, "http", &route, &caller)).await;
        }
        // Loopback has several spellings, and the client checks the one that it used.
        let names = route.target.local_port().map_or(&[][..], |_| &["127.0.0.1", "::1"]);
        let names = [names, &[route.target.name()]].concat();
        let accepted =
            async { Ok(self.network.authority().await?.acceptor_for(&names)?.accept(inside).await?) };
        match accepted.await {
            Ok(inside) => {
                self.serve_http(inside, |request| self.pass_on(request, "https", &route, &caller)).await
            }
            Result::Err(error) => {
                tracing::debug!(host = %route.target, error = error_line(&error), "no TLS with the step")
            }
        }
    }

    async fn pass_on(
        &self,
        mut request: Request<Incoming>,
        scheme: &str,
        route: &Route,
        caller: &Caller,
    ) -> Result<Response, Failure> {
        let path =
            request.uri().path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
        let mut url = Url::parse(&format!("{scheme}://{}{}", route.target, path.unwrap_or("/")))?;
        let client = self.upstream(route.api.as_deref()).client(&route.target, &route.addresses).await?;
        if let Some(grant) = &route.api {
            return Ok(forward_with_secrets(client, request, url, &grant.api.stand_ins).await?);
        }
        if let Some(login) = self.network.0.tools.login_for(request.method(), &route.target, url.path())
            && (self.loopback.is_private()
                || !os::FINDS_CLIENTS
                || !caller.process(&self.loopback).await.is_empty())
        {
            // A login for HTTPS never travels in the clear, whatever the step asked for.
            let changed = url.set_scheme(login.url.scheme()).and(url.set_port(route.target.port()));
            changed.map_err(|()| eyre!("{scheme} is no scheme of a registry"))?;
            request.headers_mut().insert(AUTHORIZATION, HeaderValue::from_str(&login.header)?);
        }
        Ok(forward(client, request.map(streamed), url).await?)
    }

    fn explain(&self, failure: Failure) -> Response {
        match failure {
            Failure::Refused(host, reason) => {
                let said = Self::report(&self.network, &self.notices, &host, &reason);
                let mut response = text(StatusCode::FORBIDDEN, said + "\n");
                // Of an answer to CONNECT, most clients show only this.
                response
                    .extensions_mut()
                    .insert(ReasonPhrase::from_static(b"Host not allowed by the sandbox"));
                response
            }
            Failure::Other(error) => text(
                StatusCode::BAD_GATEWAY,
                format!("The sandbox's proxy could not connect: {}\n", error_line(&error)),
            ),
        }
    }
}

impl Caller {
    fn of(stream: &TcpStream) -> Arc<Self> {
        Arc::new(Self {
            port: stream.peer_addr().map_or(0, |address| address.port()),
            process: OnceCell::new(),
        })
    }

    async fn process(&self, loopback: &Loopback) -> &[u32] {
        self.process.get_or_init(|| async { loopback.client_at(self.port).await.unwrap_or_default() }).await
    }
}
