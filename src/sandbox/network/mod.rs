//! A step's way out: a proxy in the engine, which judges each host and adds the logins that the step never sees.

mod api;
mod bridge;
mod certificates;
mod forward;
mod loopback;
mod proxy;
mod rules;
mod serve;
mod upstream;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use api::{Api, StandIns};
pub use bridge::Bridge;
pub(super) use loopback::{Loopback, LoopbackKind};
pub(super) use proxy::Proxy;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use serve::{Response, serve_http};
use tokio::sync::{OnceCell, broadcast, watch};

use self::{certificates::Authority, rules::Rules, upstream::Upstream};
use super::tool_settings::ToolSettings;
use crate::run::Host;

/// More refusals than this at once are not all reported.
const REFUSALS_KEPT: usize = 32;

/// Each connection of each step takes two, and macOS allows 256 at first.
const WANTED_DESCRIPTORS: u64 = 8192;

/// What all the steps of a run share. Cheap to clone.
#[derive(Clone)]
pub struct Network(Arc<Shared>);

struct Shared {
    rules: watch::Sender<Rules>,
    tools: Arc<ToolSettings>,
    upstream: Upstream,
    authority: OnceCell<Authority>,
    refusals: broadcast::Sender<Host>,
}

impl Network {
    /// `open` lets a step share the machine's network. Reads the user's tool settings.
    pub fn new(open: bool, allowed: Vec<Host>) -> Self {
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.map_or(WANTED_DESCRIPTORS, |most| most.min(WANTED_DESCRIPTORS));
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: limit.current.map(|now| now.max(wanted)), ..limit },
        );
        let tools = ToolSettings::of_user();
        Self(Arc::new(Shared {
            rules: watch::Sender::new(Rules { open, mirrors: tools.mirrors.clone(), allowed }),
            upstream: Upstream::new(tools.proxy(&BTreeMap::new()), tools.certificates.clone()),
            tools,
            authority: OnceCell::new(),
            refusals: broadcast::Sender::new(REFUSALS_KEPT),
        }))
    }

    /// Takes effect in the steps that are under way too.
    pub fn allow(&self, hosts: &[Host]) {
        self.0.rules.send_modify(|rules| {
            let new: Vec<_> = hosts.iter().filter(|host| !rules.allowed.contains(host)).cloned().collect();
            rules.allowed.extend(new);
        });
    }

    /// Each host that a step is refused from now on, in the form in which to allow it.
    pub fn refusals(&self) -> broadcast::Receiver<Host> {
        self.0.refusals.subscribe()
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.rules.borrow().open
    }

    pub(super) fn local_ports(&self) -> Vec<u16> {
        self.0.rules.borrow().local_ports().collect()
    }

    async fn authority(&self) -> color_eyre::Result<&Authority> {
        let extra = self.0.tools.certificates.clone();
        self.0
            .authority
            .get_or_try_init(|| async { tokio::task::spawn_blocking(move || Authority::new(&extra)).await? })
            .await
    }
}

impl std::fmt::Debug for Network {
    /// Leaves out the logins.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.rules.borrow().fmt(f)
    }
}
