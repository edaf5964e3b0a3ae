//! What all external agent programs share: one process a turn, started again until the turn is done.

mod attempt;
mod calls;
mod decode;
mod link;
mod program;
mod renewal;

use std::time::{Duration, Instant};

use async_trait::async_trait;
pub use attempt::{Attempt, AttemptError, Dialect, Progress};
pub use calls::Finished;
pub use decode::{Dollars, Malformed, Tokens};
use jiff::Timestamp;
pub use link::Link;
pub use program::{
    Access, Variables, environment, grants, locate, read_if_present, require_version, write_temporary,
};
pub use renewal::{LoginState, RENEWAL_MARGIN_SECONDS, Renewal, TokenId, run_login_helper_if_asked};
use serde_json::json;

use super::{Agent, Halt, Message, SessionConfig, Turn};
use crate::{
    model::Backoff,
    run::{
        PauseCause,
        text::one_line,
        words::{between, clip},
    },
    sandbox::Grants,
    tools::mcp,
};

/// How often in a row a program may die or hang without getting anything done.
const RESTARTS: u32 = 3;
/// An attempt that worked for this long is no part of a series of failures.
const HEALTHY: Duration = Duration::from_secs(60);
/// A limit that names no reset time is tried again this often.
const LIMIT_RECHECK: Duration = Duration::from_secs(15 * 60);
/// Keeps a reset time in the past, or a clock that runs ahead, from causing a flood of requests.
const LIMIT_MARGIN: Duration = Duration::from_secs(2);

pub struct External<D> {
    settings: SessionConfig,
    dialect: D,
}

impl<D: Dialect> External<D> {
    pub fn new(settings: SessionConfig) -> Self {
        Self { settings, dialect: D::default() }
    }
}

#[async_trait]
impl<D: Dialect> Agent for External<D> {
    fn grants(&self) -> Grants {
        let mut grants = program::grants(&self.settings.definition);
        grants.readable.extend(mcp::grants(&self.settings.mcp).readable);
        grants
    }

    async fn turn(&mut self, message: &Message, turn: &Turn) -> Result<(), Halt> {
        let (mut text, mut recovery) = (message.text.clone(), Recovery::new(turn.has_fallback()));
        loop {
            turn.wait_out_rate_limit().await?;
            turn.checkpoint()?;
            let (mut attempt, began) = (Attempt::new(&self.settings, turn, &message.whole), Instant::now());
            let failed = match attempt.run(&mut self.dialect, &text).await {
                Ok(()) if turn.steering().is_none() => return Ok(()),
                // Steering that the turn did not take in is all that the next one has to say.
                Ok(()) => {
                    text.clear();
                    continue;
                }
                Err(failed) => failed,
            };
            if attempt.heard {
                text = self.settings.prompts.render("external/again", json!({"message": message.text}))?;
            }
            if attempt.calls.finished_any() && began.elapsed() > HEALTHY {
                recovery = Recovery::new(turn.has_fallback());
            }
            let is_limit = matches!(failed, AttemptError::Limit { .. });
            let (reason, wait) = recovery.plan(failed, &self.settings.definition.name)?;
            let reason = clip(&one_line(&reason), 200);
            if is_limit {
                turn.share_rate_limit(&reason, wait);
            }
            turn.wait(&reason, wait).await?;
        }
    }
}

/// The failures since the agent last got something done.
struct Recovery {
    has_fallback: bool,
    backoff: Backoff,
    restarts: u32,
    limits: u32,
}

impl Recovery {
    fn new(has_fallback: bool) -> Self {
        Self { has_fallback, backoff: Backoff::new(has_fallback), restarts: 0, limits: 0 }
    }

    /// Why to wait before the next attempt and for how long, unless there should be none.
    fn plan(&mut self, failed: AttemptError, agent: &str) -> Result<(String, Duration), Halt> {
        match failed {
            AttemptError::Halt(halt) => Err(halt),
            AttemptError::Limit { reason, until } => {
                *self = Self { limits: self.limits + 1, ..Self::new(self.has_fallback) };
                let margin = (LIMIT_MARGIN * 2u32.pow(self.limits.min(10) - 1)).min(LIMIT_RECHECK);
                Ok((reason, until.map_or(LIMIT_RECHECK, |until| between(Timestamp::now(), until) + margin)))
            }
            AttemptError::Outage(reason) => match self.backoff.next_wait(None, false) {
                Some(wait) => Ok((reason, wait)),
                None => Err(Halt::pause(PauseCause::Outage, format!("{agent} keeps failing: {reason}"))),
            },
            AttemptError::Broken(reason) if self.restarts < RESTARTS => {
                self.restarts += 1;
                Ok((format!("restarting {agent}, which {reason}"), Duration::from_secs(self.restarts.into())))
            }
            AttemptError::Broken(reason) => {
                let detail = format!("{agent} was restarted {RESTARTS} times without success. It {reason}");
                Err(Halt::pause(PauseCause::Fault, detail))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn minutes_until_it_gives_up(mut recovery: Recovery) -> f64 {
        let began = tokio::time::Instant::now();
        while let Ok((_, wait)) = recovery.plan(AttemptError::Outage("overloaded".to_owned()), "codex") {
            tokio::time::sleep(wait).await;
        }
        began.elapsed().as_secs_f64() / 60.0
    }

    #[tokio::test(start_paused = true)]
    async fn an_outage_goes_to_a_fallback_within_two_minutes_also_after_a_usage_limit() {
        assert!(minutes_until_it_gives_up(Recovery::new(false)).await >= 35.0);
        let mut limited = Recovery::new(true);
        limited.plan(AttemptError::Limit { reason: String::new(), until: None }, "codex").unwrap();
        for recovery in [Recovery::new(true), limited] {
            assert!((1.0..=2.0).contains(&minutes_until_it_gives_up(recovery).await));
        }
    }
}
