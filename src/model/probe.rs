//! Tries an API's address, account and model with requests that no model answers, and so at no cost.

use reqwest::{Method, StatusCode};
use serde_json::json;

use super::{Failure, Http};

/// How servers that answer 400 say that they lack a model.
const UNKNOWN_MODEL: [&str; 5] =
    ["not found", "does not exist", "not a valid model", "invalid model", "unknown model"];

#[derive(Debug)]
pub enum ProbeFailure {
    /// With the server's own words.
    UnknownModel(String),
    Other(Failure),
}

impl From<Failure> for ProbeFailure {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl Http {
    pub async fn probe(&self, model: &str) -> Result<(), ProbeFailure> {
        // A list of models proves little: OpenRouter's needs no key, and many gateways have none.
        let empty = json!({"model": model, "messages": [], "max_tokens": 1});
        if let Some((status, failure)) = self.refusal_of(Method::POST, self.wire.path(), Some(empty)).await? {
            // llama.cpp answers a malformed request with 500.
            let is_about_messages = matches!(status.as_u16(), 400 | 422 | 500);
            judge(status, failure, model, is_about_messages)?;
        }
        // A server may look at the model and the credit only once the messages are in order. Not every one has this route.
        let (path, body) = self.wire.model_query(model);
        let method = if body.is_some() { Method::POST } else { Method::GET };
        match self.refusal_of(method, &path, body).await? {
            // A key may be restricted to asking for replies.
            Some((StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _)) | None => Ok(()),
            Some((_, failure)) if failure.reason().contains(&path) => Ok(()),
            Some((status, failure)) => judge(status, failure, model, true),
        }
    }
}

/// A failure that `was_expected` counts only if it is about the account or the model.
fn judge(status: StatusCode, failure: Failure, model: &str, was_expected: bool) -> Result<(), ProbeFailure> {
    let reason = failure.reason();
    let says_unknown = UNKNOWN_MODEL.iter().any(|sign| reason.to_lowercase().contains(sign));
    match failure {
        Failure::Account(_) => Err(failure.into()),
        _ if reason.contains(model) && (status == StatusCode::NOT_FOUND || says_unknown) => {
            Err(ProbeFailure::UnknownModel(reason.to_owned()))
        }
        _ if was_expected => Ok(()),
        _ => Err(failure.into()),
    }
}
