//! What an ACP agent's errors mean for the run.

use serde_json::Value;

use crate::{
    agent::{Halt, external::Setback},
    run::PauseCause,
    settings::AgentConfig,
};

const AUTH_REQUIRED: i64 = -32000;
const QUOTA_EXCEEDED: i64 = -32003;

pub fn wants_login(error: &Value) -> bool {
    error["code"] == AUTH_REQUIRED
}

/// Whether the API refused the credentials themselves, rather than the bill or the request.
pub fn is_unauthorized(said: &str) -> bool {
    said.contains("401 Unauthorized")
}

pub fn describe(error: &Value) -> String {
    let data = &error["data"];
    let parts = [&error["message"], data, &data["message"], &data["details"]];
    parts.iter().filter_map(|part| part.as_str()).collect::<Vec<_>>().join(": ")
}

/// The error as a sentence, with the cure where there is one.
pub fn explain(error: &Value, definition: &AgentConfig) -> String {
    let (name, said) = (&definition.name, describe(error));
    if !wants_login(error) {
        return format!("{name} refused: {said}");
    }
    format!(
        "{name} is not signed in ({said}). Sign in with its own program, or name its key in `pass_env` \
         under [agents.{name}]."
    )
}

/// An error before the prompt, which trying again would not mend.
pub fn of_set_up(error: &Value, definition: &AgentConfig) -> Setback {
    let cause = if wants_login(error) { PauseCause::Account } else { PauseCause::Fault };
    Halt::pause(cause, explain(error, definition)).into()
}

pub fn must_renew_login() -> Setback {
    Setback::Broken("must renew its login".to_owned())
}

pub fn of_prompt(error: &Value, definition: &AgentConfig) -> Setback {
    if wants_login(error) {
        of_set_up(error, definition)
    } else if error["code"] == QUOTA_EXCEEDED || error["data"]["errorKind"] == "rate_limit" {
        let until = error["data"]["resetsAt"].as_str().and_then(|time| time.parse().ok());
        Setback::Limit { reason: describe(error), until }
    } else {
        in_words(describe(error))
    }
}

/// An error of the model's API reaches us only as prose.
pub fn in_words(said: String) -> Setback {
    if is_unauthorized(&said) || said.contains("402 Payment") || said.contains("403 Forbidden") {
        Halt::pause(PauseCause::Account, said).into()
    } else if said.contains("invalid_request_error") {
        Halt::pause(PauseCause::Refusal, said).into()
    } else {
        Setback::Outage(said)
    }
}
