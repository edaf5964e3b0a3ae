//! Keeps the run's record of refused hosts.

use color_eyre::eyre::Result;
use tokio::sync::broadcast::error::RecvError;

use super::Harness;
use crate::run::Host;

impl Harness {
    /// Lets them through in the steps that are under way too.
    pub fn allow(&self, hosts: &[Host]) {
        self.policy.network.iter().for_each(|network| network.allow(hosts));
    }

    pub(super) async fn record_refusals(&self) -> Result<()> {
        let Some(network) = &self.policy.network else { return Ok(()) };
        let mut refusals = network.refusals();
        loop {
            match refusals.recv().await {
                // A name that holds a secret is an attempt to carry it out, and blanked it would be no name.
                Ok(host) if self.recorder.secrets().redact(host.name()) != host.name() => {}
                Ok(host) => self.recorder.record(self.recorder.read(|state| state.refusal_of(host)))?,
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => return Ok(()),
            }
        }
    }
}
