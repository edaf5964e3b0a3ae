//! An error for the app, in the form that its SDK reads.

use color_eyre::eyre::Report;
use hyper::{
    StatusCode,
    header::{CONTENT_TYPE, HeaderValue},
};
use serde_json::json;

use super::kind::AppApiKind;
use crate::{run::words::error_line, sandbox::Response};

#[derive(Debug)]
pub struct ApiRefusal {
    pub status: StatusCode,
    pub message: String,
}

impl ApiRefusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn into_response(self, kind: AppApiKind) -> Response {
        let (anthropic, openai) = match self.status.as_u16() {
            401 => ("authentication_error", "invalid_api_key"),
            402 => ("billing_error", "insufficient_quota"),
            403 => ("permission_error", "permission_error"),
            404 => ("not_found_error", "not_found_error"),
            413 => ("request_too_large", "request_too_large"),
            500.. => ("api_error", "server_error"),
            _ => ("invalid_request_error", "invalid_request_error"),
        };
        let message = format!("sprintdeck: {}", self.message);
        let body = match kind {
            AppApiKind::Messages => {
                json!({"type": "error", "error": {"type": anthropic, "message": message}})
            }
            AppApiKind::Responses | AppApiKind::Chat => {
                json!({"error": {"message": message, "type": openai, "param": null, "code": openai}})
            }
        };
        let mut response = Response::new(body.to_string().into());
        *response.status_mut() = self.status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

impl From<Report> for ApiRefusal {
    fn from(error: Report) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error_line(&error))
    }
}
