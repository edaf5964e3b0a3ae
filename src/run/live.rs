//! What a running engine knows that is too short-lived for the journal.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LaneId, StepId, Usd};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Live {
    /// How many records the journal holds.
    pub records: u64,
    /// Goes up whenever a transcript grows.
    pub activity: u64,
    /// What each reply under way has cost so far, on top of the booked total.
    pub streaming: BTreeMap<StepId, Usd>,
    pub contexts: BTreeMap<LaneId, ContextUse>,
    pub waits: BTreeMap<LaneId, Wait>,
    /// By agent and model. It holds back every lane that uses them.
    #[serde(skip)]
    pub rate_limits: BTreeMap<String, Wait>,
    /// The app, while the operator is trying it.
    pub preview: Option<Preview>,
    pub previewed: Option<StepId>,
}

impl Live {
    /// The wait of the oldest lane that has one.
    pub fn wait(&self) -> Option<&Wait> {
        self.waits.values().next()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextUse {
    pub tokens: u64,
    /// The size at which it will be cut.
    pub limit: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    /// A phrase such as `the API is overloaded; try 3`.
    pub reason: String,
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Preview {
    Starting,
    /// A checkout of the commit at the gate; `url` is set when its `init.sh` started a server.
    Ready {
        folder: PathBuf,
        url: Option<String>,
    },
    Failed {
        log: String,
    },
}
