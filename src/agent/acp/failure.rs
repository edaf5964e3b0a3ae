//! What an ACP agent's errors mean for the run.

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use serde::Deserialize;
use serde_json::Value;

use super::wire::{ErrorData, Extensible};
use crate::{
    agent::{Halt, external::AttemptError},
    run::PauseCause,
    settings::AgentConfig,
};

const QUOTA_EXCEEDED: ErrorCode = ErrorCode::Other(-32003);

pub fn wants_login(error: &Error) -> bool {
    error.code == ErrorCode::AuthRequired
}

/// Whether the API refused the credentials themselves, rather than the bill or the request.
pub fn is_unauthorized(said: &str) -> bool {
    said.contains("401 Unauthorized")
}

pub fn describe(error: &Error) -> String {
    let (data, plain) = (data_of(error), error.data.as_ref().and_then(Value::as_str));
    let parts = [Some(&*error.message), plain, text(data.message.as_ref()), text(data.details.as_ref())];
    parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
}

fn text(field: Option<&Extensible<String>>) -> Option<&str> {
    field?.known().map(String::as_str)
}

fn data_of(error: &Error) -> ErrorData {
    error.data.as_ref().and_then(|data| ErrorData::deserialize(data).ok()).unwrap_or_default()
}

/// The error as a sentence, with a hint where there is one.
pub fn explain(error: &Error, definition: &AgentConfig) -> String {
    let (name, said) = (&definition.name, describe(error));
    if !wants_login(error) {
        return format!("{name} refused: {said}");
    }
    format!(
        "{name} is not signed in ({said}).\nhint: Sign in with its own program, or name its key in `pass_env` \
         under [agents.{name}]."
    )
}

/// An error before the prompt, which trying again would not fix.
pub fn of_set_up(error: &Error, definition: &AgentConfig) -> AttemptError {
    let cause = if wants_login(error) { PauseCause::Account } else { PauseCause::Fault };
    Halt::pause(cause, explain(error, definition)).into()
}

pub fn of_prompt(error: &Error, definition: &AgentConfig) -> AttemptError {
    let data = data_of(error);
    if wants_login(error) {
        of_set_up(error, definition)
    } else if error.code == QUOTA_EXCEEDED || text(data.error_kind.as_ref()) == Some("rate_limit") {
        let until = text(data.resets_at.as_ref()).and_then(|time| time.parse().ok());
        AttemptError::Limit { reason: describe(error), until }
    } else {
        of_text(describe(error))
    }
}

/// An error of the model's API reaches us only as prose.
pub fn of_text(said: String) -> AttemptError {
    if is_unauthorized(&said) || said.contains("402 Payment") || said.contains("403 Forbidden") {
        Halt::pause(PauseCause::Account, said).into()
    } else if said.contains("invalid_request_error") {
        Halt::pause(PauseCause::Refusal, said).into()
    } else {
        AttemptError::Outage(said)
    }
}
