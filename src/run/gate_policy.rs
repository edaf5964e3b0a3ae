//! The kinds of gate, and when each waits for the operator.

use std::{fmt, str::FromStr};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum GateKind {
    Plan,
    Contract,
    Build,
    Verdict,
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
    /// Whether a person gets any time to answer.
    pub fn waits(self, failure: bool) -> bool {
        self.approves_at(Timestamp::UNIX_EPOCH, failure) != Some(Timestamp::UNIX_EPOCH)
    }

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
