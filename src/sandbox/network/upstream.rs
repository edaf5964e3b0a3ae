//! Connections from the engine to the outside: direct, or through the user's own proxy with its login.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use color_eyre::eyre::{Result, WrapErr};
use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::{Certificate, Client, NoProxy, redirect};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::OnceCell;
use tower_service::Service;

use super::certificates;
use crate::run::Host;
use crate::sandbox::tool_settings::UsersProxy;

const CONNECT_LIMIT: Duration = Duration::from_secs(30);

pub struct Upstream {
    proxy: UsersProxy,
    matcher: Matcher,
    certificates: Vec<PathBuf>,
    client: OnceCell<Client>,
    judged: Judged,
}

/// Resolves a name to the addresses that were judged for it, so that a second lookup cannot lead elsewhere.
#[derive(Clone, Default)]
struct Judged(Arc<Mutex<HashMap<String, Vec<SocketAddr>>>>);

impl Resolve for Judged {
    fn resolve(&self, name: Name) -> Resolving {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(name.as_str()).cloned();
        Box::pin(async move {
            let addresses = match known {
                Some(addresses) => addresses,
                // The user's proxy.
                None => lookup_host((name.as_str(), 0)).await?.collect(),
            };
            Ok(Box::new(addresses.into_iter()) as _)
        })
    }
}

impl Upstream {
    pub fn new(proxy: UsersProxy, certificates: Vec<PathBuf>) -> Self {
        let [http, https] = [&proxy.http, &proxy.https].map(|url| url.clone().unwrap_or_default());
        let matcher = Matcher::builder().http(http).https(https).no(proxy.bypass()).build_lossy();
        let (client, judged) = Default::default();
        Self { proxy, matcher, certificates, client, judged }
    }

    fn proxy_for(&self, target: &Host) -> Option<Intercept> {
        self.matcher.intercept(&uri(target).ok()?)
    }

    /// Gives none for a name that only the user's proxy can resolve.
    pub async fn resolve(&self, target: &Host) -> std::io::Result<Vec<SocketAddr>> {
        match lookup_host((target.name(), target.port().unwrap_or_default())).await {
            Err(_) if self.proxy_for(target).is_some() => Ok(Vec::new()),
            found => Ok(found?.collect()),
        }
    }

    pub async fn connect(&self, target: &Host, addresses: &[SocketAddr]) -> Result<TcpStream> {
        let connect = async {
            let Some(proxy) = self.proxy_for(target) else { return Ok(TcpStream::connect(addresses).await?) };
            let failed = || format!("through the proxy {}", proxy.uri());
            through(&proxy, uri(target)?).await.wrap_err_with(failed)
        };
        let stream = tokio::time::timeout(CONNECT_LIMIT, connect).await??;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// A client that reaches `target` at these addresses only, and changes nothing that passes through it.
    pub async fn client(&self, target: &Host, addresses: &[SocketAddr]) -> Result<&Client> {
        let any_port = addresses.iter().map(|address| SocketAddr::new(address.ip(), 0)).collect();
        self.judged
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(target.name().to_owned(), any_port);
        let start = || async {
            let (proxy, files, judged) = (self.proxy.clone(), self.certificates.clone(), self.judged.clone());
            tokio::task::spawn_blocking(move || build_client(&proxy, &files, judged)).await?
        };
        self.client.get_or_try_init(start).await
    }
}

fn uri(target: &Host) -> Result<Uri> {
    let scheme = if target.port() == Some(80) { "http" } else { "https" };
    Ok(format!("{scheme}://{target}").parse()?)
}

async fn through(proxy: &Intercept, target: Uri) -> Result<TcpStream> {
    let mut connector = HttpConnector::new();
    if proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
        connector.enforce_http(false);
        let mut socks = SocksV5::new(proxy.uri().clone(), connector);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        return Ok(socks.call(target).await?.into_inner());
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    Ok(tunnel.call(target).await?.into_inner())
}

fn build_client(proxy: &UsersProxy, files: &[PathBuf], judged: Judged) -> Result<Client> {
    let extra = certificates::read(files).into_iter().filter_map(|der| Certificate::from_der(&der).ok());
    let mut client = Client::builder()
        .no_proxy()
        .http1_only()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_LIMIT)
        .dns_resolver(judged)
        .tls_certs_merge(extra);
    for one in
        [proxy.http.as_ref().map(reqwest::Proxy::http), proxy.https.as_ref().map(reqwest::Proxy::https)]
    {
        let Some(one) = one else { continue };
        client = client.proxy(one?.no_proxy(NoProxy::from_string(&proxy.bypass())));
    }
    Ok(client.build()?)
}
