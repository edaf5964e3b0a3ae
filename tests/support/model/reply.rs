//! What a script tells the server to answer.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

pub struct Reply {
    pub(super) thinking: Option<String>,
    pub(super) pieces: Box<dyn Iterator<Item = String> + Send>,
    pub(super) calls: Vec<Call>,
    pub(super) stop: Option<String>,
    pub(super) output_tokens: u64,
    pub(super) extra_input_tokens: u64,
    pub(super) headers: Vec<(String, String)>,
    pub(super) latch: Option<Latch>,
    pub(super) fault: Option<Fault>,
    pub(super) problem: Problem,
}

pub(super) enum Call {
    Shell(String),
    Tool { name: String, arguments: String },
}

pub(super) enum Fault {
    Status,
    StreamError,
    Cut,
    EndedEarly,
    Silent,
    Raw(Vec<u8>),
}

#[derive(Clone, Default)]
pub(super) struct Problem {
    pub status: u16,
    pub code: Option<String>,
    pub param: Option<String>,
    pub message: String,
}

impl Reply {
    /// Ends the turn.
    pub fn done() -> Self {
        Self::text("Done.")
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::pieces(Some(text.into()).filter(|text| !text.is_empty()))
    }

    /// Each piece is sent as soon as the iterator yields it.
    pub fn pieces(pieces: impl IntoIterator<Item = String, IntoIter: Send + 'static>) -> Self {
        Self {
            thinking: Some("Considering the next step.".into()),
            pieces: Box::new(pieces.into_iter()),
            calls: Vec::new(),
            stop: None,
            output_tokens: 200,
            extra_input_tokens: 0,
            headers: Vec::new(),
            latch: None,
            fault: None,
            problem: Problem { message: "scripted failure".into(), ..Problem::default() },
        }
    }

    /// Calls the client's shell tool, whatever it is named.
    pub fn bash(command: impl Into<String>) -> Self {
        Self::text("Working on it.").and_bash(command)
    }

    /// An MCP tool goes by its own name, without the prefix that a client may give it.
    pub fn call(name: &str, input: Value) -> Self {
        Self::text("Working on it.").and_call(name, input)
    }

    /// A refusal before any output, which reports its prompt and costs nothing.
    pub fn refusal() -> Self {
        Self::text("").thinking(None).output_tokens(0).stop("refusal")
    }

    /// An HTTP error, with the body that the API in use gives it.
    pub fn status(status: u16) -> Self {
        let mut reply = Self::done().failing(Fault::Status);
        reply.problem.status = status;
        reply
    }

    /// These bytes as the whole stream, unbilled.
    pub fn raw(stream: impl Into<Vec<u8>>) -> Self {
        Self::done().failing(Fault::Raw(stream.into()))
    }

    pub fn and_bash(mut self, command: impl Into<String>) -> Self {
        self.calls.push(Call::Shell(command.into()));
        self
    }

    pub fn and_call(self, name: &str, input: Value) -> Self {
        self.and_raw_call(name, &input.to_string())
    }

    /// A call whose arguments need not be valid JSON.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push(Call::Tool { name: name.into(), arguments: arguments.into() });
        self
    }

    pub fn thinking(self, thinking: Option<&str>) -> Self {
        Self { thinking: thinking.map(str::to_owned), ..self }
    }

    /// By its Anthropic name. `max_tokens` and `refusal` are translated for the other APIs.
    pub fn stop(self, reason: &str) -> Self {
        Self { stop: Some(reason.into()), ..self }
    }

    /// A reply longer than the request allows is truncated, its last call included.
    pub fn output_tokens(self, output_tokens: u64) -> Self {
        Self { output_tokens, ..self }
    }

    /// Reports and bills a prompt that much larger than it is.
    pub fn extra_input_tokens(self, extra_input_tokens: u64) -> Self {
        Self { extra_input_tokens, ..self }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    pub fn code(mut self, code: &str) -> Self {
        self.problem.code = Some(code.into());
        self
    }

    /// The field that OpenAI's APIs blame.
    pub fn param(mut self, param: &str) -> Self {
        self.problem.param = Some(param.into());
        self
    }

    pub fn message(mut self, message: &str) -> Self {
        self.problem.message = message.into();
        self
    }

    /// Stands still after its text until the test releases it.
    pub fn held(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }

    /// After its content, sends the error event that goes with this HTTP status.
    pub fn stream_error(mut self, status: u16) -> Self {
        self.problem.status = status;
        self.failing(Fault::StreamError)
    }

    /// After its content, drops the connection.
    pub fn cut(self) -> Self {
        self.failing(Fault::Cut)
    }

    /// After its content, ends the HTTP body properly but without the closing events.
    pub fn ended_early(self) -> Self {
        self.failing(Fault::EndedEarly)
    }

    /// After its content, sends nothing until the client hangs up.
    pub fn silent(self) -> Self {
        self.failing(Fault::Silent)
    }

    pub fn is_failure(&self) -> bool {
        self.fault.is_some()
    }

    fn failing(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }
}

impl Problem {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { status: 400, message: message.into(), ..Self::default() }
    }

    pub fn anthropic(&self) -> Value {
        let kind = match self.status {
            400 => "invalid_request_error",
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            409 => "conflict_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            504 => "timeout_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        let mut error = json!({"type": kind, "message": self.message});
        if let Some(code) = &self.code {
            error["details"] = json!({"error_code": code});
        }
        json!({"type": "error", "error": error, "request_id": "req_scripted"})
    }

    pub fn openai(&self) -> Value {
        let (kind, code) = match self.status {
            401 => ("invalid_request_error", Some("invalid_api_key")),
            429 => (self.code.as_deref().unwrap_or("requests"), Some("rate_limit_exceeded")),
            500.. => ("server_error", Some("server_error")),
            _ => ("invalid_request_error", None),
        };
        let code = self.code.as_deref().or(code);
        json!({"error": {"type": kind, "message": self.message, "param": self.param, "code": code}})
    }
}

/// Lets a test act while the model is at a known point.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<Progress>, Condvar)>);

#[derive(Default)]
struct Progress {
    reached: bool,
    released: bool,
}

impl Latch {
    /// Called in a script, it holds the reply back before its first byte.
    pub fn hold(&self) {
        self.change(|progress| progress.reached = true);
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |progress| !progress.released));
    }

    /// Waits until a reply is being held.
    #[track_caller]
    pub fn reached(&self) {
        let patience = Duration::from_secs(120);
        let waited = self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), patience, |now| !now.reached);
        let timed_out = waited.unwrap().1.timed_out();
        assert!(!timed_out, "no reply reached the latch");
    }

    pub fn release(&self) {
        self.change(|progress| progress.released = true);
    }

    fn change(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.0.0.lock().unwrap());
        self.0.1.notify_all();
    }
}
