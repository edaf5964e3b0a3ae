//! What the decoders of all protocols share: bounded amounts, and the report of a message that does not fit.

use color_eyre::eyre::{Report, eyre};
use rust_decimal::{Decimal, prelude::FromPrimitive};
use serde::Deserialize;

use crate::run::{Usd, words::clip};

/// A message of a known kind that lacks a field we depend on, or has it in another form.
#[derive(Debug)]
pub struct Malformed {
    pub kind: String,
    problem: String,
}

impl Malformed {
    pub fn new(kind: &str, problem: impl ToString) -> Self {
        Self { kind: kind.to_owned(), problem: clip(&problem.to_string(), 200).to_string() }
    }

    pub fn describe(&self, agent: &str) -> String {
        format!("cannot read the `{}` message from {agent}: {}", self.kind, self.problem)
    }

    /// For a message without which the turn cannot continue.
    pub fn into_error(self, agent: &str) -> Report {
        eyre!(
            "{}\nhint: Update sprintdeck, or install the version of {agent} that it was tested with.",
            self.describe(agent)
        )
    }
}

/// A count of tokens, capped so that sums cannot overflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "u64")]
pub struct Tokens(pub u64);

impl From<u64> for Tokens {
    fn from(count: u64) -> Self {
        Self(count.min(u32::MAX.into()))
    }
}

/// An amount that a program has summed in floating point, without the noise of that.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub Usd);

impl TryFrom<f64> for Dollars {
    type Error = String;

    fn try_from(amount: f64) -> Result<Self, String> {
        let usd = Decimal::from_f64(amount).and_then(|amount| amount.round_dp(9).try_into().ok());
        usd.map(Self).ok_or_else(|| format!("{amount} is not an amount of dollars"))
    }
}
