//! One budget over all lanes: whether a request may be sent, and where the bill is heading.

use std::time::Duration;

use jiff::Timestamp;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{
    Cost, Hold, Pause, PauseCause, Price, RoleConfig, Spend, State, Step, StepId, Usage, Usd, words::between,
};

/// How far back the burn rate looks.
pub(super) const BURN_WINDOW: Duration = Duration::from_secs(600);
/// A reply with less room than this is more likely cut off than useful.
const LEAST_USEFUL_OUTPUT: u64 = 1024;

/// The most that a request could use.
#[derive(Clone, Copy, Debug)]
pub struct Quote<'a> {
    pub model: &'a str,
    pub price: Option<Price>,
    /// The whole prompt as the most expensive kind of input it could be billed as, and the output that is wanted.
    pub worst: Usage,
    /// What it is booked at if its engine dies.
    pub likely: Usage,
    pub notional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Admission {
    /// Record this, then send the request with no more output than it allows.
    Hold(Hold),
    /// Other steps hold the money that it needs, and will likely not use it all.
    Wait,
    Pause(Pause),
}

impl State {
    /// Lets a request go, with less output than was wanted as the cap nears.
    pub fn admit(&self, step: StepId, quote: Quote) -> Admission {
        self.admit_from(step, false, quote)
    }

    /// The same for the app in a step's sandbox, whose requests may overlap each other and its agent's.
    pub fn admit_app(&self, step: StepId, quote: Quote) -> Admission {
        self.admit_from(step, true, quote)
    }

    fn admit_from(&self, step: StepId, by_app: bool, quote: Quote) -> Admission {
        let is_held = if by_app { !self.holds.is_empty() } else { self.is_held_by_others(step) };
        let mut worst = quote.worst;
        if let Some(left) = self.budget_left(quote.notional) {
            let Some(price) = quote.price else { return Admission::Pause(unpriced(quote.model)) };
            if price.of(&worst) > left && is_held {
                return Admission::Wait;
            }
            let prompt = price.of(&Usage { output: 0, ..worst });
            let affordable = ((left - prompt).0 * Decimal::from(1_000_000)).checked_div(price.output.0);
            worst.output =
                worst.output.min(affordable.and_then(|tokens| tokens.to_u64()).unwrap_or(u64::MAX));
            if prompt > left || worst.output < quote.worst.output.min(LEAST_USEFUL_OUTPUT) {
                return Admission::Pause(self.over_budget());
            }
        }
        let likely = Usage { output: quote.likely.output.min(worst.output), ..quote.likely };
        let worst = Spend {
            model: quote.model.to_owned(),
            usage: worst,
            usd: quote.price.map(|price| price.of(&worst)),
            estimated: true,
            notional: quote.notional,
            by_app,
        };
        Admission::Hold(Hold {
            id: self.records,
            step,
            worst,
            likely_usd: quote.price.map(|price| price.of(&likely)),
        })
    }

    /// Whether any other step, or any app, has a request under way.
    pub fn is_held_by_others(&self, step: StepId) -> bool {
        self.holds.iter().any(|hold| hold.step != step || hold.worst.by_app)
    }

    /// The pause for a budget that cannot pay for another useful request.
    pub fn over_budget(&self) -> Pause {
        let budget = self.setup.budget;
        let (spent, cap) = (budget.counted(&self.cost), budget.cap.unwrap_or_default());
        let unconfirmed = Some(budget.counted(&self.unconfirmed)).filter(|usd| *usd > Usd::ZERO);
        let unconfirmed =
            unconfirmed.map(|usd| format!(", replies that were cut off may have cost up to {usd} more"));
        let message = format!(
            "{spent} of the {cap} budget is spent{}, and the next request could pass it.\n\
             hint: Raise the budget to continue.",
            unconfirmed.unwrap_or_default()
        );
        Pause::new(PauseCause::Budget, message)
    }

    /// What can still be spent or held; `None` where no cap applies.
    pub fn budget_left(&self, notional: bool) -> Option<Usd> {
        let budget = &self.setup.budget;
        let held: Usd = self.holds.iter().map(|hold| budget.counted(&Cost::from(&hold.worst))).sum();
        Some(budget.cap_on(notional)? - budget.counted(&self.cost) - budget.counted(&self.unconfirmed) - held)
    }

    /// The budget, if it can stop this run.
    pub fn cap(&self) -> Option<Usd> {
        self.setup.budget.cap_on(self.is_notional())
    }

    /// No role is billed by the token, and no fallback has been.
    pub fn is_notional(&self) -> bool {
        let is_notional = |agent: &RoleConfig| agent.abilities.payer.is_notional();
        let fallbacks = self.setup.agents().filter_map(|agent| agent.fallback.as_deref());
        let has_worked = |fallback: &&RoleConfig| self.steps.iter().any(|step| *step.agent == **fallback);
        self.setup.agents().chain(fallbacks.filter(has_worked)).all(is_notional)
    }

    /// The cost of the steps that `wanted` picks, rewound ones too.
    pub fn cost_of(&self, wanted: impl Fn(&Step) -> bool) -> Cost {
        self.steps.iter().filter(|step| wanted(step)).map(|step| step.cost).sum()
    }

    /// Dollars a minute over the last ten minutes.
    pub fn burn_rate(&self, now: Timestamp) -> Usd {
        let recent = self.recent_spend.iter().filter(|(at, _)| between(*at, now) < BURN_WINDOW);
        let seconds = between(self.created, now).min(BURN_WINDOW).as_secs().max(60);
        Usd(recent.map(|(_, usd)| *usd).sum::<Usd>().0 * Decimal::from(60) / Decimal::from(seconds))
    }
}

fn unpriced(model: &str) -> Pause {
    let message = format!(
        "The price of {model} is unknown, so the budget cannot be kept.\nhint: Add it under [models] in the config."
    );
    Pause::new(PauseCause::Account, message)
}
