//! Why a request failed, sorted by what can be done about it.

use std::time::Duration;

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use super::fields::text;
use crate::run::{text::one_line, words::clip};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Worth another try. `reason` is a phrase such as `the API is overloaded`.
    Transient {
        reason: String,
        retry_after: Option<Duration>,
        /// Any other request to this model would meet it too.
        is_rate_limit: bool,
    },
    /// A bad key, a billing error or the provider's own spend cap.
    Account(String),
    /// The conversation cannot be sent as it is. Some servers say how large their window is.
    Overflow { window: Option<u64>, detail: String },
    /// The server no longer accepts the signed thinking in the conversation.
    StaleThinking(String),
    /// The model takes no images, and the conversation has some.
    ImagesUnsupported(String),
    /// No cure is known. There is no status if the server gave none.
    Rejected { status: Option<StatusCode>, reason: String },
}

const ACCOUNT: &[&str] = &[
    "authentication_error",
    "billing_error",
    "permission_error",
    "spend_limit_reached",
    "insufficient_quota",
    "invalid_api_key",
    "credit balance",
    "usage limits",
    "anthropic-workspace-id",
];
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "request_too_large",
    "exceed_context_size",
    "context_length_exceeded",
    "maximum context length",
    "context window",
    "exceed context limit",
];
const REJECTED: &[&str] = &["invalid_", "not_found_error", "_policy"];

impl Failure {
    pub fn reason(&self) -> &str {
        match self {
            Self::Transient { reason, .. }
            | Self::Account(reason)
            | Self::Overflow { detail: reason, .. }
            | Self::StaleThinking(reason)
            | Self::ImagesUnsupported(reason)
            | Self::Rejected { reason, .. } => reason,
        }
    }

    /// For the diagnostic log, which must not hold the reason: a server may quote the key or the prompt.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Transient { .. } => "transient",
            Self::Account(_) => "account",
            Self::Overflow { .. } => "context overflow",
            Self::StaleThinking(_) => "stale thinking",
            Self::ImagesUnsupported(_) => "images unsupported",
            Self::Rejected { .. } => "rejected",
        }
    }

    pub(super) fn transient(reason: impl Into<String>) -> Self {
        Self::Transient { reason: reason.into(), retry_after: None, is_rate_limit: false }
    }

    pub(super) fn rejected(reason: impl Into<String>) -> Self {
        Self::Rejected { status: None, reason: reason.into() }
    }

    /// The server found fault with what the request holds.
    pub fn is_bad_request(&self) -> bool {
        matches!(self, Self::Rejected { status: Some(StatusCode::BAD_REQUEST), .. })
    }

    fn rate_limit(reason: String) -> Self {
        Self::Transient { reason, retry_after: None, is_rate_limit: true }
    }

    pub(super) fn of_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let error = match serde_json::from_slice::<Value>(body) {
            Ok(body) => {
                // Gemini's is a list of one.
                let body = body.get(0).unwrap_or(&body);
                body.get("error").unwrap_or(body).clone()
            }
            Err(_) => String::from_utf8_lossy(body).into(),
        };
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let retry_after = retry_after(header("retry-after-ms"), header("retry-after"));
        match (Self::sort(Some(status.as_u16()), &error), header("x-should-retry")) {
            (Self::Transient { reason, .. }, Some("false")) => {
                Self::Rejected { status: Some(status), reason }
            }
            (Self::Transient { reason, is_rate_limit, .. }, _) => {
                Self::Transient { reason, retry_after, is_rate_limit }
            }
            // OpenRouter's way to say that requests under way hold the credit.
            (Self::Account(reason), _) if status == StatusCode::PAYMENT_REQUIRED && retry_after.is_some() => {
                Self::Transient { reason, retry_after, is_rate_limit: true }
            }
            (Self::Rejected { reason, .. }, Some("true")) => {
                Self::Transient { reason, retry_after, is_rate_limit: false }
            }
            (failure, _) => failure,
        }
    }

    /// An error that arrived in a stream, after the status 200.
    pub(super) fn of_event(error: &Value) -> Self {
        Self::sort(error["code"].as_u64().and_then(|code| code.try_into().ok()), error)
    }

    fn sort(status: Option<u16>, error: &Value) -> Self {
        let message = &stated_reason(error);
        let signs =
            [text(&error["type"]), text(&error["code"]), text(&error["details"]["error_code"]), message];
        let signs = signs.join(" ").to_lowercase();
        let shows = |any: &[&str]| any.iter().any(|sign| signs.contains(sign));
        let source = status.map_or("in the stream".to_owned(), |status| format!("HTTP {status}"));
        let detail = match clip(&one_line(message), 400) {
            message if message.is_empty() => source,
            message => format!("{source}: {message}"),
        };
        match status {
            Some(401..=403) => Self::Account(detail),
            _ if shows(ACCOUNT) => Self::Account(detail),
            _ if status == Some(413) || shows(OVERFLOW) || tells_of_size(status, &signs) => {
                Self::Overflow { window: error["n_ctx"].as_u64().or_else(|| stated_window(&signs)), detail }
            }
            _ if shows(&["bound to a different conversation", "invalid_encrypted_content"]) => {
                Self::StaleThinking(detail)
            }
            _ if shows(&["image input", "multimodal"])
                || (shows(&["image", "vision"]) && shows(&["not support"])) =>
            {
                Self::ImagesUnsupported(detail)
            }
            _ if status == Some(429) || shows(&["rate_limit"]) => {
                Self::rate_limit(format!("the rate limit is reached ({detail})"))
            }
            _ if status == Some(529) || shows(&["overloaded_error"]) => {
                Self::rate_limit(format!("the API is overloaded ({detail})"))
            }
            None if shows(REJECTED) => Self::rejected(detail),
            None | Some(408 | 409 | 500..) => Self::transient(format!("the API failed ({detail})")),
            Some(status) => Self::Rejected { status: StatusCode::from_u16(status).ok(), reason: detail },
        }
    }
}

/// The message, with the field that it is about and what a gateway passes on from the provider behind it.
fn stated_reason(error: &Value) -> String {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let has_words = |value: &&Value| {
        !value.is_null() && **value != "" && value.as_object().is_none_or(|object| !object.is_empty())
    };
    let message = [&error["message"], &error["detail"], error].into_iter().find(has_words).map(as_text);
    let field = error["param"].as_str().map(|field| format!("(`{field}`)"));
    let upstream = Some(&error["metadata"]["raw"]).filter(has_words).map(as_text);
    Vec::from_iter([message, field, upstream].into_iter().flatten()).join(" ")
}

/// Whether it says, in any words, that the conversation is too large.
fn tells_of_size(status: Option<u16>, signs: &str) -> bool {
    let shows = |any: &[&str]| any.iter().any(|sign| signs.contains(sign));
    match status {
        // Any other is a rate limit, which waiting cures.
        Some(429) => shows(&["request too large"]),
        Some(400 | 422) => {
            shows(&["too long", "too large", "too many", "exceed", "greater than", "longer than"])
                && shows(&["input", "prompt", "context", "message", "max_model_len", "sequence length"])
                && !shows(&["image"])
        }
        _ => false,
    }
}

/// From `maximum context length is 8192 tokens` or `210000 tokens > 200000 maximum`.
fn stated_window(message: &str) -> Option<u64> {
    let (_, rest) = message.split_once("context length is ").or_else(|| message.split_once("tokens > "))?;
    rest.split(' ').next()?.parse().ok()
}

fn retry_after(millis: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let date = |text| {
        let at = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        Some(crate::run::words::between(jiff::Timestamp::now(), at))
    };
    let precise = millis.and_then(seconds).map(|time| time / 1000);
    precise.or_else(|| seconds_or_date.and_then(|text| seconds(text).or_else(|| date(text))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(status: u16, headers: &[(&'static str, &str)], error: Value) -> Failure {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let body = json!({ "error": error }).to_string();
        Failure::of_response(status.try_into().unwrap(), &headers.collect(), body.as_bytes())
    }

    fn wait(headers: &[(&'static str, &str)]) -> Option<Duration> {
        match failure(429, headers, json!({"type": "rate_limit_error"})) {
            Failure::Transient { retry_after, .. } => retry_after,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_spend_cap_is_no_rate_limit() {
        let anthropic =
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
        for error in [anthropic, json!({"code": "insufficient_quota"})] {
            assert!(matches!(failure(429, &[], error), Failure::Account(_)));
        }
    }

    #[test]
    fn each_server_has_its_own_words_for_an_overfull_context() {
        for (error, expected) in [
            (json!({"message": "prompt is too long: 210000 tokens > 200000 maximum"}), Some(200_000)),
            (json!({"type": "exceed_context_size_error", "n_ctx": 4096}), Some(4096)),
            (json!({"message": "This model's maximum context length is 8192 tokens."}), Some(8192)),
            (json!({"code": "context_length_exceeded"}), None),
            (json!({"message": "Input is too long for requested model."}), None),
            (json!({"message": "The length 9000 is greater than max_model_len"}), None),
            (
                json!({"message": "Provider returned error", "metadata": {"raw": "The input token count exceeds the maximum"}}),
                None,
            ),
        ] {
            assert!(
                matches!(failure(400, &[], error), Failure::Overflow { window, .. } if window == expected)
            );
        }
    }

    #[test]
    fn waiting_is_tried_only_where_it_can_help() {
        let limited = |message| failure(429, &[], json!({ "message": message }));
        assert!(matches!(
            limited("Request too large for gpt-5.5 on tokens per min"),
            Failure::Overflow { .. }
        ));
        assert!(matches!(
            limited("This would exceed your input tokens per minute"),
            Failure::Transient { .. }
        ));
        assert!(matches!(failure(402, &[("retry-after", "5")], json!({})), Failure::Transient { .. }));
        assert!(matches!(failure(402, &[], json!({})), Failure::Account(_)));
        assert!(failure(400, &[], json!("max_tokens is too large")).is_bad_request());
    }

    #[test]
    fn a_bad_request_is_known_by_its_status_and_not_by_its_words() {
        assert!(Failure::of_event(&json!({"code": 400, "message": "no"})).is_bad_request());
        assert!(!failure(404, &[], json!("HTTP 400")).is_bad_request());
        assert!(!Failure::rejected("HTTP 400").is_bad_request());
    }

    #[test]
    fn the_providers_reason_is_found_in_any_shape() {
        for body in [
            r#"[{"error": {"message": "the cause"}}]"#,
            r#"{"detail": [{"msg": "the cause"}]}"#,
            r#"{"error": {"message": "Provider returned error", "metadata": {"raw": "the cause"}}}"#,
            r#"{"why": "the cause"}"#,
            "the cause",
        ] {
            let failure = Failure::of_response(StatusCode::BAD_REQUEST, &HeaderMap::new(), body.as_bytes());
            assert!(failure.reason().contains("the cause"), "{failure:?}");
        }
    }

    #[test]
    fn retry_after_is_read_in_all_three_forms() {
        assert_eq!(wait(&[("retry-after", "7")]), Some(Duration::from_secs(7)));
        assert_eq!(
            wait(&[("retry-after", "7"), ("retry-after-ms", "250")]),
            Some(Duration::from_millis(250))
        );
        assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]) > Some(Duration::from_secs(3600)));
        assert_eq!(wait(&[("retry-after", "-1")]), None);
    }

    #[test]
    fn the_server_decides_on_retrying() {
        assert!(matches!(failure(500, &[("x-should-retry", "false")], json!({})), Failure::Rejected { .. }));
        assert!(matches!(failure(400, &[("x-should-retry", "true")], json!({})), Failure::Transient { .. }));
    }
}
