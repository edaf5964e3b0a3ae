//! What each system's own code is asked to enforce.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::support::Features;

#[derive(Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub features: Features,
    pub rules: Vec<Rule>,
    /// The links on the way to what the rules grant, each with its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub open_network: bool,
    /// The user's local ports that are allowed at the start, for a system that cannot be told later.
    pub local_ports: Vec<u16>,
    pub caps: Caps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caps {
    /// In bytes.
    pub memory: u64,
    pub processes: u64,
    /// The bytes in the folders that the step can write.
    pub disk: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Closed,
    Read,
    Write,
}

/// Holds for a path and all beneath it, unless a rule for a longer path says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule {
    pub path: PathBuf,
    pub level: Level,
}

impl Confinement {
    pub fn paths_at(&self, level: Level) -> impl Iterator<Item = &Path> {
        self.rules.iter().filter(move |rule| rule.level == level).map(|rule| &*rule.path)
    }
}
