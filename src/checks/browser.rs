//! Talks to `bin/browser.mjs`, which runs in a sandbox of its own, out of the app's reach.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    path::Path,
    rc::Rc,
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, ensure};
use futures_util::StreamExt;
use tokio::{
    io::AsyncWriteExt,
    net::unix::pipe::{Receiver, Sender},
    sync::{Mutex, mpsc},
    time::timeout,
};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::file::CheckOutcome;
use crate::{
    sandbox::{Bridge, Launch, Policy, Sandbox},
    tools::{mcp::Browser, program::Program},
};

const START_LIMIT: Duration = Duration::from_secs(90);
/// How much longer than its limit a check may take before the program itself counts as stuck.
const OWN_TIME: Duration = Duration::from_secs(5);
const LONGEST_LINE: usize = 1 << 20;

/// A message's kind and text.
type Message = (String, String);

pub struct BrowserProcess {
    sandbox: Sandbox,
    bridge: Bridge,
    _program: Program,
    input: Mutex<Sender>,
    /// Whichever check is waiting reads for all.
    output: Mutex<FramedRead<Receiver, LinesCodec>>,
    waiting: RefCell<HashMap<String, mpsc::UnboundedSender<Message>>>,
    started: Cell<u64>,
    ended: Cell<bool>,
}

impl BrowserProcess {
    pub async fn start(browser: &Browser, policy: Policy, root: &Path, project: &Path) -> Result<Rc<Self>> {
        let sandbox = Sandbox::open(policy.with(browser.grants())).await?;
        let args = [&root.join("bin/browser.mjs"), &browser.playwright, &browser.executable];
        let launch = Launch { cwd: project.to_owned(), ..Launch::new(&browser.node, args) };
        let (program, input, output) = Program::start(&sandbox, launch).await?;
        let mut output = FramedRead::new(output, LinesCodec::new_with_max_length(LONGEST_LINE));
        let first = timeout(START_LIMIT, output.next()).await;
        ensure!(
            matches!(first, Ok(Some(Ok(line))) if line == "ready"),
            "{} does not start: {}\nhint: `sprintdeck doctor` tests the browser.",
            browser.executable.display(),
            program.stderr_tail()
        );
        let (input, output) = (Mutex::new(input), Mutex::new(output));
        let (waiting, started, ended) = Default::default();
        Ok(Rc::new(Self {
            bridge: sandbox.bridge(),
            sandbox,
            _program: program,
            input,
            output,
            waiting,
            started,
            ended,
        }))
    }

    /// Lets it reach the servers that run in the app's sandbox now.
    pub async fn lead_to(&self, app: &Sandbox) -> Result<()> {
        app.expose(&self.bridge).await.map(drop).wrap_err("cannot connect the browser to the app")
    }

    pub fn has_ended(&self) -> bool {
        self.ended.get()
    }

    pub fn is_used(&self) -> bool {
        self.started.get() > 0
    }

    pub async fn close(&self) {
        self.ended.set(true);
        self.sandbox.close().await;
    }

    /// `restart` gives the reason if the app was not restarted.
    pub async fn run(
        &self,
        file: &Path,
        url: &str,
        limit: Duration,
        restart: impl AsyncFn() -> Result<Option<String>>,
    ) -> Result<(CheckOutcome, String)> {
        let id = self.started.replace(self.started.get() + 1).to_string();
        let (sender, mut messages) = mpsc::unbounded_channel();
        self.waiting.borrow_mut().insert(id.clone(), sender);
        self.send(&format!("{id}\trun\t{}\t{}\t{url}", limit.as_secs(), file.display())).await;
        let mut refusal = None;
        let (outcome, output) = loop {
            let Ok(Some((kind, text))) = timeout(limit + OWN_TIME, self.receive(&mut messages)).await else {
                self.close().await;
                break (
                    CheckOutcome::Failed,
                    "It stopped the program that runs it, or never let that continue.".into(),
                );
            };
            match kind.as_str() {
                "passed" => break (CheckOutcome::Passed, text),
                "broken" => break (CheckOutcome::Broken, text),
                "restart" => {
                    refusal = restart().await.wrap_err("cannot restart the app")?;
                    self.send(&format!("{id}\t{}", if refusal.is_some() { "refused" } else { "restarted" }))
                        .await;
                }
                _ => break (CheckOutcome::Failed, text),
            }
        };
        self.waiting.borrow_mut().remove(&id);
        Ok(refusal.map_or((outcome, output), |reason| (CheckOutcome::Failed, reason)))
    }

    /// If the program has ended, the next `receive` says so.
    async fn send(&self, line: &str) {
        let _ = self.input.lock().await.write_all(format!("{line}\n").as_bytes()).await;
    }

    async fn receive(&self, own: &mut mpsc::UnboundedReceiver<Message>) -> Option<Message> {
        loop {
            let line = tokio::select! {
                biased;
                message = own.recv() => return message,
                line = async { self.output.lock().await.next().await } => line?.ok()?,
            };
            let mut fields = line.splitn(3, '\t').map(unescape);
            let mut field = || fields.next().unwrap_or_default();
            if let Some(check) = self.waiting.borrow().get(&field()) {
                let _ = check.send((field(), field()));
            }
        }
    }
}

fn unescape(field: &str) -> String {
    field.split(r"\\").map(|part| part.replace(r"\n", "\n")).collect::<Vec<_>>().join(r"\")
}
