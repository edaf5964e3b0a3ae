//! The hosts that the sandbox has refused, and those that the operator lets through.

use super::{Event, Host, State};

/// An agent that tries host after host must not fill the journal.
const MOST_REFUSED: usize = 100;

impl State {
    /// What to record when the sandbox refuses a host.
    pub fn refusal_of(&self, host: Host) -> Option<Event> {
        let is_new = !self.refused_hosts.contains(&host) && self.refused_hosts.len() < MOST_REFUSED;
        (is_new && !self.allows(&host)).then_some(Event::HostRefused { host })
    }

    pub(super) fn allowing(&self, hosts: Vec<Host>) -> Result<Event, String> {
        match (self.setup.sandbox, hosts.is_empty()) {
            (false, _) => Err("this run has no sandbox, so nothing is refused".to_owned()),
            (true, true) => Err("no host has been refused".to_owned()),
            (true, false) => Ok(Event::HostsAllowed { hosts }),
        }
    }

    pub(super) fn allow(&mut self, hosts: &[Host]) {
        let new: Vec<_> = hosts.iter().filter(|host| !self.allows(host)).cloned().collect();
        self.refused_hosts.retain(|refused| !new.iter().any(|host| stands_for(host, refused)));
        self.setup.allowed_hosts.extend(new);
    }

    fn allows(&self, host: &Host) -> bool {
        self.setup.allowed_hosts.contains(host)
    }
}

/// A pattern opens no private address.
fn stands_for(allowed: &Host, refused: &Host) -> bool {
    let is_name = refused.address().is_none() && refused.local_port().is_none();
    allowed.covers(refused) && (is_name || !allowed.is_pattern())
}
