//! The one retry policy: how long to wait after each failure, and when to give up.

use std::time::Duration;

use tokio::time::Instant;
use tracing::{info, warn};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Each try of a stream that keeps breaking is paid for, so such tries come further apart.
const LONGEST_WAIT_WHEN_BILLED: Duration = Duration::from_secs(300);
/// A half-hour outage, with time to spare.
const PATIENCE: Duration = Duration::from_secs(35 * 60);
/// Long enough for a blip, since the agent that takes over starts with an empty context.
const PATIENCE_WITH_FALLBACK: Duration = Duration::from_secs(120);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// The failures of one request.
#[derive(Debug, Default)]
pub struct Backoff {
    failures: u32,
    since: Option<Instant>,
    has_fallback: bool,
}

impl Backoff {
    pub fn new(has_fallback: bool) -> Self {
        Self { has_fallback, ..Self::default() }
    }

    /// How long to wait before the next try, or `None` to give up.
    pub fn next_wait(&mut self, retry_after: Option<Duration>, billed: bool) -> Option<Duration> {
        let lasted = self.since.get_or_insert_with(Instant::now).elapsed();
        let longest = if billed { LONGEST_WAIT_WHEN_BILLED } else { LONGEST_WAIT };
        let doubled = (FIRST_WAIT * 2u32.pow(self.failures.min(16))).min(longest);
        let jittered = doubled.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.failures += 1;
        // The server's wait is a floor, so one that keeps saying "now" is not hammered.
        let wait = retry_after.map_or(jittered, |asked| asked.max(jittered));
        let falls_back = self.has_fallback && lasted.saturating_add(wait) > PATIENCE_WITH_FALLBACK;
        if falls_back || lasted >= PATIENCE || wait > LONGEST_RETRY_AFTER {
            warn!(failures = self.failures, ?lasted, ?retry_after, "not retrying");
            return None;
        }
        info!(failures = self.failures, ?wait, ?retry_after, "retrying");
        Some(wait)
    }

    pub fn failures(&self) -> u32 {
        self.failures
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn endless_outage(retry_after: Option<Duration>, billed: bool) -> Vec<Duration> {
        waits_of(Backoff::default(), retry_after, billed).await
    }

    async fn waits_of(mut backoff: Backoff, retry_after: Option<Duration>, billed: bool) -> Vec<Duration> {
        let mut waits = Vec::new();
        while let Some(wait) = backoff.next_wait(retry_after, billed) {
            tokio::time::sleep(wait).await;
            waits.push(wait);
        }
        waits
    }

    #[tokio::test(start_paused = true)]
    async fn it_retries_for_half_an_hour_and_then_gives_up() {
        for (billed, most_tries) in [(false, 55), (true, 18)] {
            let waits = endless_outage(None, billed).await;
            let minutes = waits.iter().sum::<Duration>().as_secs() / 60;
            assert!((34..=40).contains(&minutes), "{minutes} minutes");
            assert!(waits[0] <= FIRST_WAIT && waits.len() <= most_tries, "{waits:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn with_a_fallback_it_gives_up_within_two_minutes() {
        let waited: Duration = waits_of(Backoff::new(true), None, false).await.iter().sum();
        assert!((60..=120).contains(&waited.as_secs()), "{waited:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn retry_after_is_obeyed_up_to_an_hour() {
        let asked = Duration::from_secs(50 * 60);
        assert_eq!(endless_outage(Some(asked), false).await, [asked]);
        assert!(endless_outage(Some(asked * 2), false).await.is_empty());
        assert!(endless_outage(Some(Duration::ZERO), false).await.len() <= 55);
    }
}
