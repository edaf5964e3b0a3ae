//! Accepts connections, checks each request, asks the script and keeps the records.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use rust_decimal::Decimal;
use serde_json::json;

use super::answer::Answer;
use super::bill::{self, Tokens};
use super::cache::{self, Block, Cache};
use super::http::{Connection, Incoming};
use super::reply::{Fault, Problem, Reply};
use super::request::{Request, Wire};
use super::{KEY, chat, messages, messages_rules, responses};

pub struct ModelServer {
    /// Without `/v1`.
    pub url: String,
    shared: Arc<Shared>,
}

type Script = dyn Fn(&Arc<Request>) -> Reply + Send + Sync;

struct Shared {
    script: Box<Script>,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    requests: Vec<Arc<Request>>,
    refusals: Vec<String>,
    overflows: usize,
    bill: Vec<(Arc<Request>, Tokens)>,
    cache: Cache,
    window: Option<u64>,
    account_problem: Option<Problem>,
    needs_workspace: bool,
    clock: Duration,
}

impl ModelServer {
    pub fn start(script: impl Fn(&Arc<Request>) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared { script: Box::new(script), records: Mutex::default() });
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(shared) = weak.upgrade() else { return };
                thread::spawn(move || shared.serve(stream));
            }
        });
        Self { url, shared }
    }

    /// Every request for a reply that had the right key, refused or not.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.records().requests.clone()
    }

    /// Why requests were refused as malformed since the last call.
    pub fn take_refusals(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.records().refusals)
    }

    /// Prompts longer than this are refused from now on. The default is a million tokens.
    pub fn set_window(&self, tokens: u64) {
        self.shared.records().window = Some(tokens);
    }

    /// From now on, every request that is well formed gets this error.
    pub fn refuse_account(&self, refusal: Reply) {
        self.shared.records().account_problem = Some(refusal.problem);
    }

    /// From now on, the key is one that belongs to no single workspace.
    pub fn require_workspace(&self) {
        self.shared.records().needs_workspace = true;
    }

    pub fn overflows(&self) -> usize {
        self.shared.records().overflows
    }

    /// Moves the clock by which cache entries expire. It stands still otherwise.
    pub fn advance(&self, time: Duration) {
        self.shared.records().clock += time;
    }

    /// One line for each reply. One that broke off owes its prompt and the text that was sent.
    pub fn bill(&self) -> Vec<(Arc<Request>, Tokens)> {
        self.shared.records().bill.clone()
    }

    pub fn usd(&self) -> Decimal {
        self.bill().iter().map(|(request, tokens)| tokens.usd(request.model())).sum()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        // Wakes the accepting thread, which ends once it finds the server gone.
        let address = self.url.trim_start_matches("http://").to_owned();
        self.shared = Arc::new(Shared { script: Box::new(|_| Reply::done()), records: Mutex::default() });
        let _ = TcpStream::connect(address);
    }
}

impl Shared {
    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    fn serve(&self, stream: TcpStream) -> io::Result<()> {
        let mut connection = Connection::new(stream)?;
        loop {
            let incoming = connection.receive()?;
            self.route(&mut connection, incoming)?;
        }
    }

    fn route(&self, out: &mut Connection, incoming: Incoming) -> io::Result<()> {
        let Incoming { method, path, headers, body } = incoming;
        let received = Instant::now();
        let wire = match path.as_str() {
            "/v1/responses" => Wire::Responses,
            "/v1/chat/completions" => Wire::Chat,
            path if path.starts_with("/v1/models/gpt-") => Wire::Responses,
            _ => Wire::Messages,
        };
        let request =
            Request { wire, headers, body: serde_json::from_slice(&body).unwrap_or_default(), received };
        let problem = |status, message: &str| Problem { status, ..Problem::invalid(message) };
        let by_key = wire == Wire::Messages && request.header("x-api-key") == KEY;
        if !by_key && request.header("authorization").strip_prefix("Bearer ") != Some(KEY) {
            return refuse(out, wire, &[], &problem(401, "invalid API key"));
        }
        if self.records().needs_workspace && request.header("anthropic-workspace-id").is_empty() {
            return refuse(out, wire, &[], &problem(400, "anthropic-workspace-id is required for this key"));
        }
        let asks_for_reply = ["/v1/messages", "/v1/responses", "/v1/chat/completions"].contains(&&*path);
        // The schema is checked first, so this tells a client nothing about its model or its credit.
        if asks_for_reply && request.body["messages"] == json!([]) {
            return refuse(out, wire, &[], &problem(400, "messages: at least one message is required"));
        }
        let account_problem = self.records().account_problem.clone();
        if let Some(problem) = account_problem.filter(|_| method == "POST") {
            return refuse(out, wire, &[], &problem);
        }
        let about_model = |out: &mut Connection, model: &str, answer| match bill::models()
            .any(|known| model.starts_with(known))
        {
            true => out.json(200, &[], &answer),
            false => refuse(out, wire, &[], &problem(404, &format!("model: {model}"))),
        };
        match (method.as_str(), path.as_str()) {
            ("POST", _) if asks_for_reply => self.reply(out, Arc::new(request)),
            ("POST", "/v1/messages/count_tokens") => {
                let tokens: u64 = cache::blocks(&request).iter().map(|block| block.tokens).sum();
                about_model(out, request.model(), json!({"input_tokens": tokens}))
            }
            ("GET", path) if let Some(model) = path.strip_prefix("/v1/models/") => {
                about_model(out, model, json!({"id": model, "object": "model"}))
            }
            ("GET", "/v1/models") => {
                let models: Vec<_> = bill::models().map(|id| json!({"id": id})).collect();
                out.json(200, &[], &json!({"data": models, "has_more": false}))
            }
            _ => refuse(out, wire, &[], &problem(404, "not served here")),
        }
    }

    fn reply(&self, out: &mut Connection, request: Arc<Request>) -> io::Result<()> {
        self.records().requests.push(request.clone());
        let prompt = cache::blocks(&request);
        let reply = match self.admit(&request, &prompt) {
            Ok(reply) => reply,
            Err(problem) => return refuse(out, request.wire, &[], &problem),
        };
        if let Some(Fault::Status) = reply.fault {
            return refuse(out, request.wire, &reply.headers, &reply.problem);
        }
        let streamed = request.body["stream"] == true;
        out.begin(200, if streamed { "text/event-stream" } else { "application/json" }, &reply.headers)?;
        if let Some(Fault::Raw(bytes)) = &reply.fault {
            return out.chunk(bytes).and_then(|()| out.end());
        }
        let (line, tokens) = self.charge(&request, &prompt, reply.extra_input_tokens);
        if request.wire == Wire::Messages
            && reply.output_tokens == 0
            && reply.stop.as_deref() == Some("refusal")
        {
            self.records().bill[line].1 = Tokens::default();
        }
        let bill_output = |output| self.records().bill[line].1.output = output;
        let mut answer = Answer::new(&request, line + 1, reply, tokens, &bill_output);
        match request.wire {
            Wire::Messages if streamed => messages::stream(out, &mut answer, &prompt),
            Wire::Messages => messages::whole(out, &mut answer),
            Wire::Responses if streamed => responses::stream(out, &mut answer),
            Wire::Responses => responses::whole(out, &mut answer),
            Wire::Chat if streamed => chat::stream(out, &mut answer),
            Wire::Chat => chat::whole(out, &mut answer),
        }?;
        out.end()
    }

    fn admit(&self, request: &Arc<Request>, prompt: &[Block]) -> Result<Reply, Problem> {
        let refusal = |complaint: String| {
            self.records().refusals.push(complaint.clone());
            Problem::invalid(complaint)
        };
        match request.wire {
            Wire::Messages => messages_rules::check(request, prompt),
            Wire::Responses => responses::check(request),
            Wire::Chat => chat::check(request),
        }
        .map_err(refusal)?;
        let size: u64 = prompt.iter().map(|block| block.tokens).sum();
        let window = self.records().window.unwrap_or(1_000_000);
        if size > window {
            self.records().overflows += 1;
            return Err(overflow(request.wire, size, window));
        }
        // This only refreshes the cache, so the script has no say in it.
        if request.max_tokens() == Some(0) {
            return Ok(Reply::text(""));
        }
        catch_unwind(AssertUnwindSafe(|| (self.script)(request)))
            .map_err(|_| refusal("the script panicked".into()))
    }

    fn charge(&self, request: &Arc<Request>, prompt: &[Block], extra: u64) -> (usize, Tokens) {
        let records = &mut *self.records();
        let mut tokens = records.cache.charge(request, prompt, records.clock);
        tokens.input += extra;
        // Before GPT-5.6, and on compatible servers, filling the cache is ordinary input.
        if request.wire != Wire::Messages && !bill::is_gpt_5_6_or_later(request.model()) {
            tokens.input += std::mem::take(&mut tokens.write_short);
        }
        records.bill.push((request.clone(), tokens));
        (records.bill.len() - 1, tokens)
    }
}

fn overflow(wire: Wire, size: u64, window: u64) -> Problem {
    if wire == Wire::Messages {
        return Problem::invalid(format!("prompt is too long: {size} tokens > {window} maximum"));
    }
    let problem = Problem::invalid("Your input exceeds the context window of this model.");
    Problem { code: Some("context_length_exceeded".into()), ..problem }
}

fn refuse(
    out: &mut Connection,
    wire: Wire,
    headers: &[(String, String)],
    problem: &Problem,
) -> io::Result<()> {
    out.json(
        problem.status,
        headers,
        &if wire == Wire::Messages { problem.anthropic() } else { problem.openai() },
    )
}
