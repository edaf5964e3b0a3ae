//! Keeps the provider's cache alive through a long reply, command, grading or gate.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{
    conversation::Conversation,
    cost_policy,
    model_session::{Ask, ModelSession},
};
use crate::{
    agent::Meter,
    model::{Failure, Tally},
};

/// How long a renewal under way may hold up the real work. Past that, it is booked as an estimate.
const GRACE: Duration = Duration::from_secs(5);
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
}

impl ModelSession {
    pub async fn with_cache_alive<T>(
        &self,
        conversation: &Conversation,
        meter: &Meter,
        work: impl Future<Output = T>,
    ) -> T {
        let done = CancellationToken::new();
        let work = async {
            let _cancel = done.drop_guard_ref();
            work.await
        };
        tokio::join!(work, self.keep_cache_alive(conversation, meter, &done)).0
    }

    /// Renews the cache entry shortly before each lapse, until `done` or until that no longer pays.
    pub async fn keep_cache_alive(
        &self,
        conversation: &Conversation,
        meter: &Meter,
        done: &CancellationToken,
    ) {
        let size = conversation.window.size;
        let Some(price) = self.tariff().price(size.tokens()).filter(|_| size.cached > 0) else { return };
        let (mut renewals, mut earliest) = (0, Instant::now());
        while let Some((due, lapses)) =
            self.keep_alive.schedule().filter(|_| cost_policy::renewal_pays(renewals, &price))
        {
            let is_due = done.run_until_cancelled(sleep_until(due.max(earliest))).await.is_some();
            let began = Instant::now();
            if !is_due || began >= lapses || !meter.run_is_active() {
                return;
            }
            match self.renew(conversation, meter, done).await {
                Some(Ok(tally)) if tally.usage.cache_read > 0 => drop(self.keep_alive.touch(Some(began))),
                Some(Err(Failure::Transient { .. })) => earliest = Instant::now() + RETRY_WAIT,
                // The next real request will meet whatever is wrong, and report it.
                _ => return,
            }
            renewals += 1;
        }
    }

    async fn renew(
        &self,
        conversation: &Conversation,
        meter: &Meter,
        done: &CancellationToken,
    ) -> Option<Result<Tally, Failure>> {
        let size = conversation.window.size;
        let reservation = meter.reserve(self.tariff().quote(size, 0)).ok()?;
        let request = self.request(conversation, Ask { aside: None, max_tokens: 0 });
        let mut tally = Tally::default();
        let overdue = async {
            done.cancelled().await;
            sleep(GRACE).await;
        };
        let result = tokio::select! {
            result = self.client.renew_cache(request, &mut tally) => Some(result),
            () = overdue => None,
        };
        meter.settle(reservation, self.tariff().spend(&tally, size, 0, None)).ok()?;
        Some(result?.map(|()| tally))
    }
}
