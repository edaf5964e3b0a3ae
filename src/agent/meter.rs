//! Holds and books one step's money, so that no request can pass the budget.

use color_eyre::eyre::Result;

use super::Halt;
use crate::{
    run::{Admission, Event, Pause, Quote, Spend, State, StepId, Usd},
    store::Recorder,
};

#[derive(Clone)]
pub struct Meter {
    recorder: Recorder,
    step: StepId,
    by_app: bool,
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
        Self { recorder, step, by_app: false }
    }

    /// For the requests of the app that runs in the step's sandbox.
    pub fn for_app(recorder: Recorder, step: StepId) -> Self {
        Self { recorder, step, by_app: true }
    }

    fn admit(&self, state: &State, quote: Quote) -> Admission {
        if self.by_app { state.admit_app(self.step, quote) } else { state.admit(self.step, quote) }
    }

    /// Holds the cost of a request if that can be done at once. Await `sync` before sending it.
    pub fn reserve(&self, quote: Quote) -> Result<Reservation, Halt> {
        match self.recorder.read(|state| self.admit(state, quote)) {
            Admission::Hold(hold) => {
                let reservation = Reservation { hold: hold.id, max_tokens: hold.worst.usage.output };
                self.recorder.record([Event::Held(hold)])?;
                Ok(reservation)
            }
            Admission::Wait => Err(Halt::BudgetHeld),
            Admission::Pause(pause) => Err(Halt::Pause(pause)),
        }
    }

    /// Resolves when `reserve` would no longer have to wait for other steps.
    pub async fn until_free(&self, quote: Quote<'_>) {
        self.recorder.until(|state| (self.admit(state, quote) != Admission::Wait).then_some(())).await
    }

    /// Puts the holds on the disk, so that not even a power cut loses a request from the bill.
    pub async fn sync(&self) -> Result<()> {
        self.recorder.sync().await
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
        if !self.by_app {
            self.recorder.announce(|live| _ = live.streaming.remove(&self.step));
        }
        let spend = spend.map(|spend| Spend { by_app: self.by_app, ..spend });
        self.recorder.record([Event::Spent { step: self.step, hold, spend }])
    }

    /// Moves the meter while a reply streams: `so_far` is what it has cost, not yet booked.
    pub fn streaming(&self, so_far: Usd) {
        self.recorder.announce(|live| _ = live.streaming.insert(self.step, so_far));
    }

    /// `None` where no cap applies.
    pub fn left(&self, notional: bool) -> Option<Usd> {
        self.recorder.read(|state| state.budget_left(notional))
    }

    /// For an agent whose requests cannot be held in advance.
    pub fn within_budget(&self, notional: bool) -> Result<(), Halt> {
        if self.left(notional) == Some(Usd::ZERO) { Err(self.over_budget()) } else { Ok(()) }
    }

    /// The halt for a budget that cannot pay for another useful request.
    pub fn over_budget(&self) -> Halt {
        match self.recorder.read(|state| state.is_held_by_others(self.step)) {
            true => Halt::BudgetHeld,
            false => Halt::Pause(self.budget_pause()),
        }
    }

    pub fn budget_pause(&self) -> Pause {
        self.recorder.read(State::over_budget)
    }

    /// Nothing is spent in the background for a lane that is paused or over.
    pub fn lane_is_active(&self) -> bool {
        let is_active = |state: &State| Some(state.is_lane_active(state.lane(state.step(self.step)?.lane)?));
        self.recorder.read(is_active) == Some(true)
    }
}
