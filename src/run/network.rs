//! The hosts that the sandbox has refused, and those that the operator lets through.

use super::{Event, Host, State};

/// An agent that tries host after host must not fill the journal.
const MOST_REFUSED: usize = 100;

impl State {
    /// What to record when the sandbox refuses a host.
    pub fn refusal_of(&self, host: Host) -> Option<Event> {
        let is_news = match self.refused_hosts.contains(&host) {
            true => self.recent_refusals().is_empty(),
            false => self.refused_hosts.len() < MOST_REFUSED,
        };
        (is_news && !self.allows(&host)).then_some(Event::HostRefused { host })
    }

    /// None once the work has moved on, so that a host which the operator does not want stops asking for attention.
    pub fn recent_refusals(&self) -> &[Host] {
        let is_recent = self.steps.len() <= self.steps_at_last_refusal + 1;
        if is_recent { &self.refused_hosts } else { &[] }
    }

    pub(super) fn note_refusal(&mut self, host: &Host) {
        self.refused_hosts.retain(|earlier| earlier != host);
        self.refused_hosts.push(host.clone());
        self.steps_at_last_refusal = self.steps.len();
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
