//! What one sprint takes, and how that is known.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Role, Switches, Usd};

/// Dollars for a million output tokens of the model that the published runs used.
const PUBLISHED_OUTPUT_PRICE: u32 = 25;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    pub usd: Option<Usd>,
    pub seconds: u64,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    ThisRun,
    EarlierRuns(usize),
    Rough,
}

impl Pace {
    pub fn mean(paces: &[Self]) -> Option<Self> {
        let usd = paces.iter().map(|pace| pace.usd).sum::<Option<Usd>>();
        Some(Self {
            seconds: paces.iter().map(|pace| pace.seconds).sum::<u64>().checked_div(paces.len() as u64)?,
            usd: usd.map(|usd| Usd(usd.0 / Decimal::from(paces.len()))),
            basis: Basis::EarlierRuns(paces.len()),
        })
    }

    /// From the method's published runs: ten sprints for $200 in six hours, and one long build for $125 in 3 h 50 min.
    /// A checklist's feature is taken as a tenth of a sprint. Without a plan there is nothing to go by.
    pub fn rough(switches: &Switches, output_price: Option<Usd>) -> Option<Self> {
        let (dollars, minutes) = match switches.uses(Role::Planner).then_some(switches.sprints)? {
            true if switches.has_checklist() => (2, 4),
            true => (20, 36),
            false => (125, 230),
        };
        let usd = output_price.map(|price| at_price(dollars.into(), price));
        Some(Self { usd, seconds: minutes * 60, basis: Basis::Rough })
    }
}

/// From the method's published gradings, which cost about $3.50 each.
pub fn rough_cost_of_gradings(gradings: usize, output_price: Usd) -> Usd {
    at_price(Decimal::new(35, 1) * Decimal::from(gradings), output_price)
}

fn at_price(published_dollars: Decimal, output_price: Usd) -> Usd {
    Usd(output_price.0 * published_dollars / Decimal::from(PUBLISHED_OUTPUT_PRICE))
}
