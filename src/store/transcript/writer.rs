//! Turns an agent's activity into the two files of a transcript.

use std::{collections::HashMap, io, path::Path, time::Duration};

use similar::{ChangeTag, TextDiff};

use super::{Fold, Kind, ToolEnd, appender::Appender, detail_path};
use crate::run::{
    Activity, ToolResult,
    text::{Scrubber, Secrets, one_line, plain},
    words::clip,
};

const LONGEST_NAME: usize = 80;
const LONGEST_SUBJECT: usize = 240;
/// A subject up to this long fits on its fold in most panes; a longer one is repeated inside.
const SHORT_SUBJECT: usize = 32;
/// After this the diff is still right, only less tight. The engine waits for it.
const DIFF_TIME: Duration = Duration::from_millis(50);

pub struct TranscriptWriter {
    log: Appender,
    detail: Appender,
    secrets: Secrets,
    scrubber: Scrubber,
    streaming: Kind,
    running: HashMap<String, Call>,
}

#[derive(Default)]
struct Call {
    started: Option<u64>,
    name: String,
    subject: String,
}

impl TranscriptWriter {
    /// Appends. A line that a crash tore is ended where it stands.
    pub fn open(path: &Path, secrets: Secrets) -> io::Result<Self> {
        Ok(Self {
            log: Appender::open(path)?,
            detail: Appender::open(&detail_path(path))?,
            scrubber: Scrubber::new(secrets.clone()),
            secrets,
            streaming: Kind::Text,
            running: HashMap::new(),
        })
    }

    /// Buffers `activity`, cleaned and redacted.
    pub fn write(&mut self, activity: Activity) -> io::Result<()> {
        if !matches!(activity, Activity::Text(_) | Activity::Thinking(_)) {
            self.end_stream();
        }
        match activity {
            Activity::Text(delta) => self.stream(Kind::Text, delta),
            Activity::Thinking(delta) => self.stream(Kind::Thinking, delta),
            Activity::Steering(text) => self.log.block(Kind::Steering, &self.scrub(text)),
            Activity::Notice(text) => self.log.block(Kind::Notice, &self.scrub(text)),
            Activity::Screenshot(name) => self.log.block(Kind::Screenshot, &self.scrub(name)),
            Activity::Brief(text) => self.brief(text)?,
            Activity::ToolStarted { id, name, subject } => self.start(id, name, subject)?,
            Activity::ToolFinished { id, ok, took, result } => self.finish(id, ok, took, result)?,
        }
        if self.log.is_full() || self.detail.is_full() { self.flush() } else { Ok(()) }
    }

    /// Lets readers see what was written. Detail goes first, so no fold points past its end.
    pub fn flush(&mut self) -> io::Result<()> {
        self.detail.flush()?;
        self.log.flush()
    }

    fn scrub(&self, text: &str) -> String {
        self.secrets.redact(&plain(text)).into_owned()
    }

    fn stream(&mut self, kind: Kind, delta: &str) {
        if kind != self.streaming && !delta.is_empty() {
            self.end_stream();
            self.streaming = kind;
        }
        self.log.stream(self.streaming, &self.scrubber.push(delta));
    }

    fn end_stream(&mut self) {
        self.log.block(self.streaming, &self.scrubber.finish());
    }

    fn brief(&mut self, text: &str) -> io::Result<()> {
        let (start, text) = (self.detail.end(), self.scrub(text));
        self.detail.block(Kind::Text, &text);
        let opening = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        self.fold(Kind::Brief, "brief", opening.trim_start_matches('#'), start, None)
    }

    fn start(&mut self, id: &str, name: &str, subject: &str) -> io::Result<()> {
        let call =
            Call { started: Some(self.log.end()), name: self.scrub(name), subject: self.scrub(subject) };
        let start = self.open_detail(&call);
        self.fold(Kind::ToolStarted, &call.name, &call.subject, start, None)?;
        self.running.insert(id.to_owned(), call);
        Ok(())
    }

    fn finish(&mut self, id: &str, ok: bool, took: Duration, result: ToolResult) -> io::Result<()> {
        // A call that an earlier engine started is known only by its result.
        let mut call =
            self.running.remove(id).unwrap_or_else(|| Call { name: "tool".into(), ..Call::default() });
        let start;
        let changed = match result {
            ToolResult::Output(output) => {
                start = self.open_detail(&call);
                self.detail.block(Kind::Output, &self.scrub(output));
                None
            }
            ToolResult::Edit { path, before, after } => {
                start = self.detail.end();
                if call.subject.is_empty() {
                    call.subject = self.scrub(path);
                }
                Some(self.diff(&self.scrub(before), &self.scrub(after)))
            }
        };
        let outcome = ToolEnd { started: call.started, ok, millis: took.as_millis() as u64, changed };
        self.fold(Kind::ToolFinished, &call.name, &call.subject, start, Some(outcome))
    }

    /// Returns where the call's detail starts.
    fn open_detail(&mut self, call: &Call) -> u64 {
        let start = self.detail.end();
        if call.subject.len() > SHORT_SUBJECT || call.subject.contains('\n') {
            self.detail.block(Kind::Input, &call.subject);
        }
        start
    }

    /// Returns how many lines were added and removed.
    fn diff(&mut self, before: &str, after: &str) -> (usize, usize) {
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
        let (mut added, mut removed) = (0, 0);
        for hunk in diff.unified_diff().iter_hunks() {
            self.detail.block(Kind::Diff, &hunk.header().to_string());
            for change in hunk.iter_changes() {
                added += usize::from(change.tag() == ChangeTag::Insert);
                removed += usize::from(change.tag() == ChangeTag::Delete);
                self.detail.block(Kind::Diff, &format!("{}{}", change.tag(), change.value()));
            }
        }
        (added, removed)
    }

    fn fold(
        &mut self,
        kind: Kind,
        name: &str,
        subject: &str,
        start: u64,
        outcome: Option<ToolEnd>,
    ) -> io::Result<()> {
        let short = |text: &str, most| clip(&one_line(&clip(text, 4 * most)), most);
        let (name, subject) = (short(name, LONGEST_NAME), short(subject, LONGEST_SUBJECT));
        let fold = Fold { name, subject, detail: start..self.detail.end(), outcome };
        self.log.record(kind, &serde_json::to_string(&fold)?);
        Ok(())
    }
}

impl Drop for TranscriptWriter {
    fn drop(&mut self) {
        self.end_stream();
        // The owner has flushed and seen any fault; this adds at most the end of a line.
        self.flush().ok();
    }
}
