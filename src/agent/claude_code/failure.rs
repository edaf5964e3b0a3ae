//! Tells a turn that failed from one that ended, whatever its result is labelled.

use jiff::Timestamp;

use super::{
    account::HOW_TO_SIGN_IN,
    wire::{Assistant, RateLimit, TurnResult},
};
use crate::{
    agent::{Halt, external::AttemptError},
    run::PauseCause,
};

/// What the program said of its trouble before the result.
#[derive(Default)]
pub struct ErrorSigns {
    /// Its name for the kind of API error.
    error: String,
    limit_reached: bool,
    resets: Option<Timestamp>,
}

impl ErrorSigns {
    pub fn note_error(&mut self, message: &Assistant) {
        message.error.as_deref().unwrap_or_default().clone_into(&mut self.error);
    }

    pub fn note_limit(&mut self, info: &RateLimit) {
        self.limit_reached = info.status == "rejected";
        self.resets = info.resets_at.and_then(|second| Timestamp::from_second(second as i64).ok());
    }

    pub fn is_about_login(&self) -> bool {
        self.error == "authentication_failed"
    }

    /// An API error comes with the subtype `success`, and only `is_error` gives it away.
    pub fn error_in(&self, result: &TurnResult) -> Option<AttemptError> {
        let refused = result.stop_reason.as_deref() == Some("refusal");
        if !result.is_error && result.subtype == "success" && !refused {
            return None;
        }
        let reason = reason_in(result);
        let pause = |cause| AttemptError::Halt(Halt::pause(cause, format!("Claude Code: {reason}")));
        Some(match (self.error.as_str(), result.api_error_status) {
            _ if refused => pause(PauseCause::Refusal),
            (_, Some(429)) if self.limit_reached => AttemptError::Limit { reason, until: self.resets },
            ("billing_error", _) | (_, Some(402 | 403)) => pause(PauseCause::Account),
            _ if reason.contains("spend limit") || reason.contains("spend_limit") => {
                pause(PauseCause::Account)
            }
            (_, Some(408 | 409 | 429 | 500..)) => AttemptError::Outage(reason),
            ("invalid_request", _) | (_, Some(_)) => pause(PauseCause::Refusal),
            _ if result.terminal_reason.as_deref() == Some("api_error") => AttemptError::Outage(reason),
            _ => AttemptError::Broken(format!("failed: {reason}")),
        })
    }
}

pub fn signed_out(reason: &str) -> AttemptError {
    Halt::pause(
        PauseCause::Account,
        format!("Claude Code could not authenticate ({reason}).\nhint: {HOW_TO_SIGN_IN}"),
    )
    .into()
}

pub fn reason_in(result: &TurnResult) -> String {
    let said = [result.result.as_ref(), result.errors.first()];
    said.into_iter().flatten().find(|said| !said.is_empty()).unwrap_or(&result.subtype).clone()
}
