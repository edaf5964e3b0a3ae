//! The points where the operator decides.

use std::{fmt, str::FromStr};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Score, StepId, words::named_enum};

named_enum! {
    GateKind { Plan = "plan", Contract = "contract", Build = "build", Verdict = "verdict", }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    /// Every answer names this, so a late or second answer cannot close the next gate.
    pub id: u32,
    pub kind: GateKind,
    pub step: StepId,
    pub opened: Timestamp,
    /// It opened on a failure. It then waits even if a new threshold turns that into a pass.
    pub failure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Accept what is shown. A failed verdict then goes to the generator.
    Approve,
    /// Repeat the step with this note.
    Reprompt(String),
    Regrade,
}

/// One override: what the operator changed in a verdict, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub changes: Vec<Change>,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub enum Change {
    Score {
        criterion: String,
        score: Score,
    },
    Item {
        id: String,
        passed: bool,
    },
    /// `dismissed: false` opens a dismissed or fixed finding again.
    Finding {
        id: String,
        dismissed: bool,
    },
    Verdict {
        passed: bool,
    },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = |passed: &bool| if *passed { "passes" } else { "fails" };
        match self {
            Self::Score { criterion, score } => write!(f, "{criterion} scores {score}"),
            Self::Item { id, passed } => write!(f, "item {id} {}", outcome(passed)),
            Self::Finding { id, dismissed: true } => write!(f, "finding {id} is dismissed"),
            Self::Finding { id, dismissed: false } => write!(f, "finding {id} stands"),
            Self::Verdict { passed } => write!(f, "the round {}", outcome(passed)),
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes: Vec<_> = self.changes.iter().map(Change::to_string).collect();
        write!(f, "{}: {}", changes.join(", "), self.reason)
    }
}

/// When a gate waits for the operator. Written `always`, `failures`, `never`, or minutes like `10m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum GatePolicy {
    #[default]
    Always,
    Failures,
    Never,
    /// Ask, and approve after this many seconds without an answer.
    After(u32),
}

impl GatePolicy {
    /// When the gate approves itself; `None` if only the operator can close it.
    pub fn approves_at(self, opened: Timestamp, failure: bool) -> Option<Timestamp> {
        match self {
            Self::Always => None,
            Self::Failures if failure => None,
            Self::Failures | Self::Never => Some(opened),
            Self::After(seconds) => opened.checked_add(SignedDuration::from_secs(seconds.into())).ok(),
        }
    }
}

impl FromStr for GatePolicy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let timed = |unit, seconds: u32| {
            let count: u32 = text.trim().strip_suffix(unit)?.trim().parse().ok()?;
            count.checked_mul(seconds).filter(|seconds| *seconds > 0).map(Self::After)
        };
        match text.trim() {
            "always" | "all" => Ok(Self::Always),
            "failures" => Ok(Self::Failures),
            "never" | "none" => Ok(Self::Never),
            _ => timed('s', 1).or(timed('m', 60)).or(timed('h', 3600)).ok_or_else(|| {
                format!("{text:?} is not a gate policy; use all, failures, none, or a wait such as 10m")
            }),
        }
    }
}

impl fmt::Display for GatePolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Always => f.pad("always"),
            Self::Failures => f.pad("failures"),
            Self::Never => f.pad("never"),
            Self::After(seconds) if seconds % 60 == 0 => f.pad(&format!("{}m", seconds / 60)),
            Self::After(seconds) => f.pad(&format!("{seconds}s")),
        }
    }
}

impl From<GatePolicy> for String {
    fn from(policy: GatePolicy) -> Self {
        policy.to_string()
    }
}

impl TryFrom<String> for GatePolicy {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GatePolicies {
    pub plan: GatePolicy,
    pub contract: GatePolicy,
    pub build: GatePolicy,
    pub verdict: GatePolicy,
}

impl GatePolicies {
    pub fn all(policy: GatePolicy) -> Self {
        Self { plan: policy, contract: policy, build: policy, verdict: policy }
    }

    pub fn get(mut self, kind: GateKind) -> GatePolicy {
        *self.get_mut(kind)
    }

    pub fn get_mut(&mut self, kind: GateKind) -> &mut GatePolicy {
        match kind {
            GateKind::Plan => &mut self.plan,
            GateKind::Contract => &mut self.contract,
            GateKind::Build => &mut self.build,
            GateKind::Verdict => &mut self.verdict,
        }
    }
}
