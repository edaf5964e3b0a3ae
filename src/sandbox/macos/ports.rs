//! The ports of the user's own programs, which the engine looks up and each step's profile closes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use color_eyre::eyre::{Result, WrapErr};
use listeners::{Protocol, SocketState};

/// Carries them from the engine to a step's helpers.
const VARIABLE: &str = "SPRINTDECK_USERS_PORTS";

/// Looked up once, before any step: later, a step's own servers could not be told from the user's.
pub static USERS: LazyLock<Option<BTreeSet<u16>>> = LazyLock::new(listening);

fn listening() -> Option<BTreeSet<u16>> {
    let sockets = listeners::get_all().ok()?.into_iter();
    let servers =
        sockets.filter(|found| found.protocol == Protocol::TCP && found.state == SocketState::Listen);
    Some(servers.map(|found| found.socket.port()).filter(|&port| port != 0).collect())
}

pub fn listening_ports() -> Vec<u16> {
    listening().into_iter().flatten().collect()
}

/// In the engine.
pub fn variable() -> Option<(String, String)> {
    Some((VARIABLE.to_owned(), serde_json::to_string(USERS.as_ref()?).ok()?))
}

/// In a helper.
pub fn from_engine() -> Result<Vec<u16>> {
    let ports = std::env::var(VARIABLE).wrap_err("cannot list the ports on which your programs listen")?;
    Ok(serde_json::from_str(&ports)?)
}
