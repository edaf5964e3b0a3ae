//! A small web of the test's own: sites under any name, behind TLS and a proxy that wants a login.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};

use super::Rig;
use super::model::http::{Connection, Incoming};

pub const PROXY_PASSWORD: &str = "proxy-password-of-the-user";
/// The same as a header, with the user `me`.
const PROXY_LOGIN: &str = "Basic bWU6cHJveHktcGFzc3dvcmQtb2YtdGhlLXVzZXI=";

/// A plain HTTP server on loopback, which lasts as long as the test's process.
#[derive(Clone)]
pub struct Site {
    pub port: u16,
    visits: Arc<Mutex<Vec<Incoming>>>,
}

impl Site {
    /// `answer` gives a status, a content type and a body.
    pub fn start(answer: impl Fn(&Incoming) -> (u16, &'static str, Vec<u8>) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), visits: Arc::default() };
        let shared = Arc::new((answer, site.visits.clone()));
        let serve = move |stream: TcpStream| -> io::Result<()> {
            let mut connection = Connection::new(stream)?;
            loop {
                let request = connection.receive()?;
                let ((status, kind, body), has_body) = (shared.0(&request), request.method != "HEAD");
                shared.1.lock().unwrap().push(request);
                connection.begin(status, kind, &[])?;
                if has_body && !body.is_empty() {
                    connection.chunk(&body)?;
                }
                has_body.then(|| connection.end()).transpose()?;
            }
        };
        thread::spawn(move || {
            for (stream, serve) in listener.incoming().flatten().zip(std::iter::repeat(serve)) {
                thread::spawn(move || serve(stream));
            }
        });
        site
    }

    pub fn saying(text: &'static str) -> Self {
        Self::start(move |_| (200, "text/plain", text.into()))
    }

    /// Serves `folder/HOST/PATH`, to those whom `admits` lets in.
    pub fn of_files(folder: &Path, admits: impl Fn(&Incoming) -> bool + Send + Sync + 'static) -> Self {
        let folder = folder.to_owned();
        Self::start(move |request| {
            let file = folder.join(format!("{}{}", request.headers["host"], request.path));
            let (file, kind) = match file.is_dir() {
                true => (file.join("index.html"), "text/html"),
                false if request.path.ends_with(".js") => (file, "text/javascript"),
                false => (file, "application/json"),
            };
            match fs::read(file) {
                _ if !admits(request) => (401, kind, json!({}).to_string().into()),
                Ok(bytes) => (200, kind, bytes),
                Err(_) => (404, kind, json!({}).to_string().into()),
            }
        })
    }

    /// What `describe` makes of each request so far.
    pub fn visits<T>(&self, describe: impl Fn(&Incoming) -> T) -> Vec<T> {
        self.visits.lock().unwrap().iter().map(describe).collect()
    }
}

impl Rig {
    /// Gives the user a proxy with a login, behind which each name leads over TLS to a port of loopback.
    pub fn behind_proxy(self, sites: &[(&str, u16)]) -> Self {
        let sites: BTreeMap<_, _> = sites.iter().map(|(name, port)| (name.to_string(), *port)).collect();
        let (authority, tls) = certificates(sites.keys().cloned().collect());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://me:{PROXY_PASSWORD}@{}", listener.local_addr().unwrap());
        listener.set_nonblocking(true).unwrap();
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(tunnel(stream, sites.clone(), tls.clone()));
            }
        };
        thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
        });
        let file = self.write("authority.pem", authority);
        let trusting =
            ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"];
        trusting
            .into_iter()
            .fold(self, |rig, name| rig.env(name, file.display()))
            .env("https_proxy", address)
            .env("no_proxy", "127.0.0.1")
    }

    /// Takes what `behind_proxy` set out of the environment, and gives what an agent needs of it.
    pub fn take_proxy_variables(&mut self) -> BTreeMap<&'static str, String> {
        let [proxy, authority] = ["https_proxy", "NODE_EXTRA_CA_CERTS"].map(|name| self.env[name].clone());
        self.env.retain(|_, value| *value != proxy && *value != authority);
        [("HTTPS_PROXY", proxy), ("NODE_EXTRA_CA_CERTS", authority)].into()
    }
}

async fn tunnel(
    stream: tokio::net::TcpStream,
    sites: BTreeMap<String, u16>,
    tls: TlsAcceptor,
) -> io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
    let port = head.strip_prefix("CONNECT ").and_then(|rest| sites.get(rest.split_once(":443 ")?.0));
    let Some(&port) = port.filter(|_| head.contains(PROXY_LOGIN)) else {
        return stream.write_all(b"HTTP/1.1 407 Refused\r\n\r\n").await;
    };
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    let mut site = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
    copy_bidirectional(&mut tls.accept(stream).await?, &mut site).await.map(drop)
}

fn certificates(names: Vec<String>) -> (String, TlsAcceptor) {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "the test's authority");
    (params.is_ca, params.key_usages) =
        (IsCa::Ca(BasicConstraints::Unconstrained), vec![KeyUsagePurpose::KeyCertSign]);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new(names).unwrap());
    params.use_authority_key_identifier_extension = true;
    let chain = vec![params.signed_by(&key, &authority).unwrap().der().clone()];
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config =
        config.with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into()).unwrap();
    (authority.pem(), Arc::new(config).into())
}
