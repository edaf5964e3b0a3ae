//! Holds and books one step's money, so that no request can pass the budget.

use color_eyre::eyre::Result;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::Halt;
use crate::{
    run::{Event, Hold, PauseCause, Price, Spend, State, StepId, Usage, Usd},
    store::Recorder,
};

/// A reply with less room than this is more likely cut off than useful.
const LEAST_USEFUL_OUTPUT: u64 = 1024;

#[derive(Clone)]
pub struct Meter {
    recorder: Recorder,
    step: StepId,
}

/// The most that a request could use.
#[derive(Clone, Copy, Debug)]
pub struct Quote<'a> {
    pub model: &'a str,
    pub price: Option<Price>,
    /// The whole prompt as the dearest kind of input it could be billed as, and the output that is wanted.
    pub worst: Usage,
    pub notional: bool,
}

/// Money held for one request. Dropping it unsettled leaves the hold for the next engine to book.
#[must_use]
#[derive(Debug)]
pub struct Reservation {
    hold: u64,
    /// The output that the budget allows.
    pub max_tokens: u64,
}

impl Meter {
    pub fn new(recorder: Recorder, step: StepId) -> Self {
        Self { recorder, step }
    }

    /// Holds the cost of a request, with less output than was wanted as the cap nears.
    pub fn reserve(&self, quote: Quote) -> Result<Reservation, Halt> {
        let mut worst = quote.worst;
        if let Some(left) = self.left(quote.notional) {
            let price = quote.price.ok_or_else(|| unpriced(quote.model))?;
            let prompt = price.of(&Usage { output: 0, ..worst });
            let affordable = ((left - prompt).0 * Decimal::from(1_000_000)).checked_div(price.output.0);
            worst.output =
                worst.output.min(affordable.and_then(|tokens| tokens.to_u64()).unwrap_or(u64::MAX));
            if prompt > left || worst.output < quote.worst.output.min(LEAST_USEFUL_OUTPUT) {
                return Err(self.over_budget());
            }
        }
        let usd = quote.price.map(|price| price.of(&worst));
        let spend = Spend {
            model: quote.model.to_owned(),
            usage: worst,
            usd,
            estimated: true,
            notional: quote.notional,
        };
        let hold = self.recorder.read(|state| state.records);
        self.recorder.record([Event::Held(Hold { id: hold, step: self.step, worst: spend })])?;
        Ok(Reservation { hold, max_tokens: worst.output })
    }

    /// Releases the hold and books what the request cost; `None` if it was refused and cost nothing.
    pub fn settle(&self, reservation: Reservation, spend: Option<Spend>) -> Result<()> {
        self.enter(Some(reservation.hold), spend)
    }

    /// Books money that an external agent has already spent. Follow it with `within_budget`.
    pub fn book(&self, spend: Spend) -> Result<()> {
        self.enter(None, Some(spend))
    }

    fn enter(&self, hold: Option<u64>, spend: Option<Spend>) -> Result<()> {
        self.streaming(Usd::ZERO);
        self.recorder.record([Event::Spent { step: self.step, hold, spend }])
    }

    /// Moves the meter while a reply streams: `so_far` is what it has cost, not yet booked.
    pub fn streaming(&self, so_far: Usd) {
        self.recorder.announce(|live| live.streaming = so_far);
    }

    /// `None` where no cap applies.
    pub fn left(&self, notional: bool) -> Option<Usd> {
        self.recorder.read(|state| state.budget_left(notional))
    }

    /// For an agent whose requests cannot be held in advance.
    pub fn within_budget(&self, notional: bool) -> Result<(), Halt> {
        if self.left(notional) == Some(Usd::ZERO) { Err(self.over_budget()) } else { Ok(()) }
    }

    /// The pause for a budget that cannot pay for another useful request.
    pub fn over_budget(&self) -> Halt {
        let describe = |state: &State| {
            let budget = state.setup.budget;
            let (spent, cap) = (budget.counted(&state.cost), budget.cap.unwrap_or_default());
            let unconfirmed =
                Some(budget.counted(&state.unconfirmed)).filter(|unconfirmed| *unconfirmed > Usd::ZERO);
            let unconfirmed = unconfirmed.map(|unconfirmed| {
                format!(", replies that were cut off may have cost up to {unconfirmed} more")
            });
            format!(
                "{spent} of the {cap} budget is spent{}, and the next request could pass it. \
                 Raise the budget to go on.",
                unconfirmed.unwrap_or_default()
            )
        };
        Halt::pause(PauseCause::Budget, self.recorder.read(describe))
    }

    /// Whether the run is neither paused nor ended. Nothing is spent in the background unless it is.
    pub fn run_is_active(&self) -> bool {
        self.recorder.read(State::is_active)
    }
}

fn unpriced(model: &str) -> Halt {
    let detail = format!(
        "The price of {model} is unknown, so the budget cannot be kept. Add it under [models] in the config."
    );
    Halt::pause(PauseCause::Account, detail)
}
