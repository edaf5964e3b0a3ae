//! What the journal holds of saved checks: scripts that the evaluator leaves, and that run again with no model.

use serde::{Deserialize, Serialize};

use super::{CheckId, FindingId, ItemId};

/// What a check is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Item(ItemId),
    Finding(FindingId),
}

impl Subject {
    pub fn id(&self) -> &str {
        match self {
            Self::Item(id) => id,
            Self::Finding(id) => id,
        }
    }
}

/// A check, or a file that a grading's checks share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckFile {
    pub file: CheckId,
    pub source: String,
}

/// A check that the harness has run itself, with the result that the evaluator claimed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewCheck {
    pub file: CheckId,
    pub subject: Subject,
    pub passed: bool,
    /// It also passed before the sprint's work, or covers only part of its item. So it guards, and proves nothing.
    pub guard: bool,
}

/// How a new check behaved in repeated runs on a clean checkout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trial {
    Passes,
    /// It never passed. If the app does not start, every check fails and `output` says so.
    Fails {
        output: String,
    },
    /// It passed, and also failed alone on clean data: by chance, or for want of another check's leftovers.
    Flaky {
        output: String,
    },
    /// It could not work on any app: a syntax error, an unknown name, or a missing import or `await`.
    Broken {
        output: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckResult {
    pub file: CheckId,
    pub passed: bool,
    pub millis: u64,
    /// The end of what a failing one printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// Every saved check, run on one commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replayed {
    /// It may end before the last check once the build is sure to go back.
    pub results: Vec<CheckResult>,
    /// The failures that send the build back with no grading.
    pub sent_back: Vec<CheckId>,
    /// Why the app did not start.
    pub app_error: Option<String>,
}

/// A failing check that the generator called outdated, and what the evaluator ruled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DisputedCheck {
    pub file: CheckId,
    pub title: String,
    pub retired: bool,
    pub reason: String,
}

/// What stands behind an item's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub item: ItemId,
    pub file: Option<CheckId>,
    pub guard: bool,
    /// The evaluator's commands that bear on it, where it has no check.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
}
