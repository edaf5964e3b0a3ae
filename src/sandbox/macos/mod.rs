//! Confinement on macOS, with Seatbelt. A step shares the machine's loopback. Never run on a Mac.

mod ports;
mod processes;
mod profile;
mod seatbelt;

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use color_eyre::eyre::{OptionExt, Result};
use rustix::process::Pid;

pub use self::ports::listening_ports;
pub use self::processes::{has_only_helpers, leftovers, task_count};
use super::confinement::Confinement;
use super::support::{Features, Support};
use crate::run::Host;

/// Whether `client_at` works.
pub const FINDS_CLIENTS: bool = false;

/// Set in the reaper, and so in each executor that it forks.
static STEP: OnceLock<u64> = OnceLock::new();

/// macOS has none of them. This is the engine's first call, so it also notes the user's ports.
pub fn features() -> Features {
    LazyLock::force(&ports::USERS);
    Features::default()
}

pub fn support_with(_: Features) -> Support {
    Support {
        mechanism: Ok("Seatbelt (untested)".into()),
        enforced: vec![
            "reading and writing files outside its folders",
            "connecting to hosts that are not allowed",
            "connecting to the local ports that your programs had at the start",
            "connecting to other programs' Unix sockets",
            "signalling other processes and seeing their command lines",
            "using the keychain and the clipboard",
        ],
        gaps: vec![
            "connecting to local ports that open later, are another account's, or lie from 20000 to 31999",
            "using an external agent's API from its commands",
            "taking a port that another step or program wants, or serving your network on it",
            "seeing the sizes and times of files outside its folders, and other programs' names and shared memory",
            "asking the window server, and the certificate service, which can fetch addresses",
            "passing the cap on processes, or that on memory with detached ones",
        ],
    }
}

/// What a step's environment needs on macOS, where many programs heed neither HOME nor TMPDIR.
pub fn variables(home: &Path, temp: &Path) -> impl Iterator<Item = (String, String)> {
    let paths = [
        ("CFFIXED_USER_HOME", home.to_owned()),
        ("MAC_CHROMIUM_TMPDIR", temp.to_owned()),
        // The cache of xcrun, through which Apple's git and compilers start.
        ("xcrun_db", temp.join("xcrun_db")),
        // For the here-documents of zsh.
        ("TMPPREFIX", temp.join("zsh")),
    ];
    let paths = paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned()));
    paths.into_iter().chain(ports::variable())
}

/// Confines this process and all that it starts, irreversibly. The engine has nothing to supervise.
pub fn confine(confinement: &Confinement) -> Result<Option<OwnedFd>> {
    let step = *STEP.get().ok_or_eyre("only a step's executor can be confined")?;
    let users_ports = if confinement.open_network { Vec::new() } else { ports::from_engine()? };
    seatbelt::apply(&profile::text(confinement, step, &users_ports)).map(|()| None)
}

pub fn become_reaper(step: u64) -> io::Result<()> {
    STEP.set(step).map_err(|_| io::Error::other("this process is a reaper already"))
}

/// The processes of the reaper's own step.
pub fn survivors(temp: &Path) -> Vec<Pid> {
    STEP.get().map(|&step| leftovers(step, temp)).unwrap_or_default()
}

/// macOS takes no such hint.
pub fn prefer_for_oom_kill() {}

/// See `FINDS_CLIENTS`.
pub fn client_at(_port: u16) -> Vec<u32> {
    Vec::new()
}

/// There is never one, since Seatbelt decides without asking.
pub enum Supervisor {}

impl Supervisor {
    pub fn new(_: &Confinement, _reaper: u32, _on_refusal: impl Fn(Host)) -> Option<Arc<Self>> {
        None
    }

    pub fn watch(&self, _listener: OwnedFd) -> io::Result<()> {
        match *self {}
    }

    pub fn redirect(&self, _port: u16, _to: u16) {
        match *self {}
    }

    pub fn real_port(&self, _port: u16) -> Option<u16> {
        match *self {}
    }

    pub fn own_ports(&self) -> Vec<u16> {
        match *self {}
    }
}
