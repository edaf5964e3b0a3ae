//! Lets the operator, or a browser in another sandbox, reach an app on its own ports.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::forward::splice;
use super::loopback::{Loopback, accept_all};
use crate::sandbox::port::on_loopback;

pub struct Bridge {
    /// `None` is the machine's own.
    from: Option<Arc<Loopback>>,
    to: watch::Sender<Option<Arc<Loopback>>>,
    bridged: Mutex<BTreeSet<u16>>,
    dropped: DropGuard,
}

impl Bridge {
    pub(in crate::sandbox) fn new(from: Option<Arc<Loopback>>) -> Self {
        let (to, bridged) = Default::default();
        Self { from, to, bridged, dropped: CancellationToken::new().drop_guard() }
    }

    pub fn from_this_machine() -> Self {
        Self::new(None)
    }

    /// Opens each port on which the app listens now, unless something else has it at our end.
    pub(in crate::sandbox) async fn lead_to(&self, app: &Arc<Loopback>) -> io::Result<()> {
        if self.from.is_none() && !app.is_private() {
            return Ok(());
        }
        self.to.send_replace(Some(app.clone()));
        let mut bridged = self.bridged.lock().await;
        for port in app.ports().await? {
            if !bridged.contains(&port) && self.open(port).await.is_ok() {
                bridged.insert(port);
            }
        }
        Ok(())
    }

    async fn open(&self, port: u16) -> io::Result<()> {
        let to = self.to.subscribe();
        let answer = move |stream: TcpStream| {
            let app = to.borrow().clone();
            async move {
                if let Some(app) = app
                    && let Ok(inside) = app.connect(port).await
                {
                    splice(stream, inside).await;
                }
            }
        };
        if let Some(from) = &self.from {
            return from.serve(port, answer).await;
        }
        let [v4, v6] = on_loopback(port);
        for listener in [TcpListener::bind(v4).await?].into_iter().chain(TcpListener::bind(v6).await) {
            accept_all(listener, self.dropped.token().clone(), answer.clone());
        }
        Ok(())
    }
}
