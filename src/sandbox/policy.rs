//! What a caller lets the processes of one step reach.

use std::path::{Path, PathBuf};

use super::confinement::Caps;
use super::network::Network;
use super::support::Features;
use crate::settings::{Config, NetworkAccess};

/// Beyond what is named here, a step may only read the system's programs and the user's toolchains.
/// Where a grant and a protected path overlap, the more specific one wins.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Writable. Programs start here, and relative paths are resolved against it.
    pub workdir: PathBuf,
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// See `Grants::at_home`.
    pub at_home: Vec<PathBuf>,
    /// Closed even when inside something readable. The user's credential stores are always added.
    pub protected: Vec<PathBuf>,
    /// Writable, and created if missing. Holds package caches and the private home folders.
    pub cache: PathBuf,
    /// Writable, and created if missing. With it, what package managers download is kept here, apart from what
    /// they unpack or build in `cache`.
    pub downloads: Option<PathBuf>,
    /// Variables of our environment to let through beside the allow-list.
    pub pass_env: Vec<String>,
    /// Variables to set for every program.
    pub env: Vec<(String, String)>,
    /// Without it a confined step has no way out at all.
    pub network: Option<Network>,
    pub caps: Caps,
    /// What to confine with. `None` is all that the system offers.
    pub features: Option<Features>,
    /// Without it nothing is confined, but the environment is still filtered and processes still end.
    pub enforce: bool,
    /// A program whose `main` starts with `run_helper_if_asked`: this one, unless it is a test or benchmark.
    pub helper: PathBuf,
}

impl Policy {
    pub fn new(workdir: impl Into<PathBuf>, cache: impl Into<PathBuf>) -> Self {
        Self {
            workdir: workdir.into(),
            writable: Vec::new(),
            readable: Vec::new(),
            at_home: Vec::new(),
            protected: Vec::new(),
            cache: cache.into(),
            downloads: None,
            pass_env: Vec::new(),
            env: Vec::new(),
            network: None,
            caps: Caps::default(),
            features: None,
            enforce: true,
            helper: own_program(),
        }
    }

    /// Takes on the user's choices, and the way out that they lead to.
    #[must_use]
    pub fn configured(self, config: &Config, enforce: bool) -> Self {
        let (chosen, usual) = (&config.sandbox, Caps::default());
        let processes = chosen.processes.map_or(usual.processes, |count| count.get().into());
        Self {
            pass_env: config.pass_env.clone(),
            network: Some(Network::new(chosen.network == NetworkAccess::Open, chosen.allow.clone())),
            caps: Caps {
                memory: chosen.memory.unwrap_or(usual.memory),
                processes,
                disk: chosen.disk.unwrap_or(usual.disk),
            },
            enforce,
            ..self
        }
    }

    #[must_use]
    pub fn with(mut self, grants: Grants) -> Self {
        self.readable.extend(grants.readable);
        self.writable.extend(grants.writable);
        self.at_home.extend(grants.at_home);
        self
    }
}

/// This very program.
pub fn own_program() -> PathBuf {
    // The link in /proc still works after an upgrade has replaced the file in mid-run.
    if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe().unwrap_or_default()
    }
}

/// Files and folders that one program needs. Those that do not exist when the step starts are left out.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Paths in the user's home folder that become readable, and appear at the same place in the private one.
    pub at_home: Vec<PathBuf>,
}

impl Grants {
    /// What it takes to run an installed program: its file and, for an npm package, the packages around it.
    pub fn program(path: &Path) -> Self {
        let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        Self { readable: vec![packages.unwrap_or(&file).to_owned()], ..Self::default() }
    }
}
