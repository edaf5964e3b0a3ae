//! Keeps the provider's cache alive through a long reply, command, grading or gate.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::cost_policy;
use crate::{
    agent::Meter,
    model::{Failure, Tally},
    run::Price,
};

const RETRY_WAIT: Duration = Duration::from_secs(8);

pub struct KeepAlive {
    /// `None` where the cache cannot be renewed.
    lifetime: Option<Duration>,
    /// When the last request that used the cache began, which is when its lifetime starts.
    touched: Mutex<Option<Instant>>,
}

impl KeepAlive {
    pub fn new(lifetime: Option<Duration>) -> Self {
        Self { lifetime, touched: Mutex::new(None) }
    }

    /// Returns the time that it replaces.
    pub fn touch(&self, at: Option<Instant>) -> Option<Instant> {
        std::mem::replace(&mut self.touched(), at)
    }

    fn touched(&self) -> MutexGuard<'_, Option<Instant>> {
        self.touched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// When to renew the entry, and when it is too late.
    fn schedule(&self) -> Option<(Instant, Instant)> {
        let (touched, lifetime) = self.touched().zip(self.lifetime)?;
        Some((touched + cost_policy::renewal_interval(lifetime), touched + lifetime))
    }

    /// Calls `renew` shortly before each expiry, until `done` or until that no longer pays at `price`.
    pub async fn run<F: Future<Output = Option<Result<Tally, Failure>>>>(
        &self,
        price: &Price,
        meter: &Meter,
        done: &CancellationToken,
        renew: impl Fn() -> F,
    ) {
        let (mut renewals, mut earliest) = (0, Instant::now());
        while let Some((due, lapses)) = self.schedule().filter(|_| cost_policy::renewal_pays(renewals, price))
        {
            let is_due = done.run_until_cancelled(sleep_until(due.max(earliest))).await.is_some();
            let began = Instant::now();
            if !is_due || began >= lapses || !meter.lane_is_active() {
                return;
            }
            match renew().await {
                Some(Ok(tally)) if tally.usage.cache_read > 0 => drop(self.touch(Some(began))),
                Some(Err(Failure::Transient { .. })) => earliest = Instant::now() + RETRY_WAIT,
                // The next real request will meet whatever is wrong, and report it.
                _ => return,
            }
            renewals += 1;
        }
    }
}
