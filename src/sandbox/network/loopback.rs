//! The engine's access to what a step knows as localhost.

use std::collections::BTreeSet;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::sandbox::client::ExecutorClient;
use crate::sandbox::os::Supervisor;
use crate::sandbox::port::on_loopback;

/// How long to wait after a connection could not be accepted, as when no descriptor is left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub struct Loopback {
    kind: LoopbackKind,
    executor: Arc<ExecutorClient>,
    /// The ports on which the engine itself answers.
    served: Mutex<BTreeSet<u16>>,
    closed: CancellationToken,
}

pub enum LoopbackKind {
    /// In a network namespace.
    Private,
    /// The machine's, with each connection checked.
    Supervised(Arc<Supervisor>),
    Shared,
}

impl Loopback {
    /// Its tasks end when `closed` is cancelled.
    pub fn new(kind: LoopbackKind, executor: Arc<ExecutorClient>, closed: CancellationToken) -> Arc<Self> {
        Arc::new(Self { kind, executor, served: Mutex::default(), closed })
    }

    pub fn is_private(&self) -> bool {
        matches!(self.kind, LoopbackKind::Private)
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.kind, LoopbackKind::Shared)
    }

    /// Runs a task for as long as the step lasts.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(task));
    }

    /// Answers each connection that the step makes to this port.
    pub async fn serve<F: Future<Output = ()> + Send + 'static>(
        &self,
        port: u16,
        answer: impl Fn(TcpStream) -> F + Clone + Send + 'static,
    ) -> io::Result<()> {
        let listeners = match &self.kind {
            LoopbackKind::Private => self.executor.listen(port).await?,
            LoopbackKind::Supervised(supervisor) => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
                supervisor.redirect(port, listener.local_addr()?.port());
                vec![listener]
            }
            LoopbackKind::Shared => vec![TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?],
        };
        self.served.lock().unwrap_or_else(PoisonError::into_inner).insert(port);
        for listener in listeners {
            accept_all(listener, self.closed.clone(), answer.clone());
        }
        Ok(())
    }

    /// Connects to a server of the step's.
    pub async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let stream = match &self.kind {
            LoopbackKind::Private => self.executor.connect(port).await?,
            LoopbackKind::Supervised(supervisor) => {
                let real = supervisor.real_port(port).ok_or(io::ErrorKind::ConnectionRefused)?;
                TcpStream::connect(&on_loopback(real)[..]).await?
            }
            LoopbackKind::Shared => TcpStream::connect(&on_loopback(port)[..]).await?,
        };
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// Where the step's servers listen. None are known on a shared loopback, where they need no bridge.
    pub async fn ports(&self) -> io::Result<Vec<u16>> {
        let mut ports = match &self.kind {
            LoopbackKind::Private => self.executor.listening_ports().await?,
            LoopbackKind::Supervised(supervisor) => supervisor.own_ports(),
            LoopbackKind::Shared => Vec::new(),
        };
        let served = self.served.lock().unwrap_or_else(PoisonError::into_inner);
        ports.retain(|port| !served.contains(port));
        Ok(ports)
    }

    /// The step's process that connected from this port, then its ancestors.
    pub async fn client_at(&self, port: u16) -> io::Result<Vec<u32>> {
        self.executor.client_at(port).await
    }
}

/// Answers in the background, until `closed` is cancelled.
pub fn accept_all<F: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    closed: CancellationToken,
    answer: impl Fn(TcpStream) -> F + Send + 'static,
) {
    tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    tokio::spawn(closed.clone().run_until_cancelled_owned(answer(stream)));
                }
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    }));
}
