//! An agent's access to the run while it works on a step.

use std::{
    borrow::Cow,
    fs,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, eyre};
use jiff::Timestamp;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until, timeout_at},
};

use super::{Halt, Meter, Reservation};
use crate::{
    run::{
        Activity, ContextPolicy, ContextUse, Cue, Event, LaneId, PauseCause, Quote, State, Steering, Step,
        StepId, Wait,
    },
    sandbox::Sandbox,
    store::{Recorder, transcript::TranscriptWriter},
};

/// Whole lines are shown at once, but no more often than this, so that a flood is written in batches.
const WHOLE_LINE_GAP: Duration = Duration::from_millis(4);
/// A line that is still being written is shown this often. Each showing wakes every screen.
const PARTIAL_LINE_GAP: Duration = Duration::from_millis(60);

pub struct Turn {
    pub sandbox: Sandbox,
    pub meter: Meter,
    recorder: Recorder,
    step: StepId,
    lane: LaneId,
    /// Its agent and model, which share a rate limit with other steps.
    agent: String,
    /// An interruption from before this turn began has nothing left to cut short.
    steering_at_start: usize,
    transcript: Mutex<Transcript>,
    unflushed: Notify,
}

struct Transcript {
    writer: TranscriptWriter,
    /// What has not been flushed is more than a part of a line.
    has_whole_line: bool,
    /// Showing cannot fail in the agent's hands; the next checkpoint reports this instead.
    fault: Option<std::io::Error>,
}

impl Turn {
    pub fn open(recorder: Recorder, step: &Step, sandbox: Sandbox) -> Result<Self> {
        let (step, lane, agent) = (step.id, step.lane, step.agent.to_string());
        let path = recorder.run().transcript(step);
        let writer = fs::create_dir_all(recorder.run().transcripts())
            .and_then(|()| TranscriptWriter::open(&path, recorder.secrets().clone()))
            .wrap_err_with(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            sandbox,
            meter: Meter::new(recorder.clone(), step),
            steering_at_start: recorder.read(|state| state.steering.len()),
            recorder,
            step,
            lane,
            agent,
            transcript: Mutex::new(Transcript { writer, has_whole_line: false, fault: None }),
            unflushed: Notify::new(),
        })
    }

    /// Runs `work`, putting what it shows on the disk and the screen each time it waits.
    /// A burst of deltas then costs one write.
    pub async fn while_flushing<T>(&self, work: impl Future<Output = T>) -> T {
        let flushing = async {
            self.unflushed.notified().await;
            loop {
                self.flush();
                let flushed = Instant::now();
                let (earliest, latest) = (flushed + WHOLE_LINE_GAP, flushed + PARTIAL_LINE_GAP);
                self.unflushed.notified().await;
                if Instant::now() < earliest {
                    sleep_until(earliest).await;
                }
                while !self.transcript().has_whole_line && Instant::now() < latest {
                    timeout_at(latest, self.unflushed.notified()).await.ok();
                }
            }
        };
        let done = tokio::select! { biased; done = work => done, never = flushing => never };
        self.flush();
        self.recorder.announce(|live| _ = (live.waits.remove(&self.lane), live.streaming.remove(&self.step)));
        done
    }

    fn flush(&self) {
        self.transcript().attempt(TranscriptWriter::flush);
        self.transcript().has_whole_line = false;
        self.recorder.announce(|live| live.activity += 1);
    }

    fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.transcript.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where all that has been shown so far can be read.
    pub fn transcript_path(&self) -> std::io::Result<std::path::PathBuf> {
        self.transcript().writer.flush().map(|()| self.recorder.run().transcript(self.step))
    }

    pub fn show(&self, activity: Activity) {
        self.transcript().attempt(|writer| writer.write(activity));
        let is_partial =
            matches!(activity, Activity::Text(text) | Activity::Thinking(text) if !text.contains('\n'));
        self.transcript().has_whole_line |= !is_partial;
        self.unflushed.notify_one();
    }

    /// `text` without any secret of the engine's environment.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.recorder.secrets().redact(text)
    }

    fn look<T: Default>(&self, look: impl FnOnce(&Step) -> T) -> T {
        self.recorder.read(|state| state.step(self.step).map(look).unwrap_or_default())
    }

    /// Call it once the turn's message is stored where a later engine would find it.
    pub fn heard(&self) -> Result<()> {
        let unheard = self.look(|step| !step.cue_heard);
        self.recorder.record(unheard.then_some(Event::CueHeard { step: self.step }))
    }

    /// The operator's queued steering, ready to send as one message, and the number to pass to `steering_delivered`.
    pub fn steering(&self) -> Option<(String, usize)> {
        self.recorder.read(|state| self.queued_after(state, 0))
    }

    /// Waits for queued steering beyond what is already on its way, which ended at `through`.
    pub async fn steering_after(&self, through: usize) -> (String, usize) {
        self.recorder.until(|state| self.queued_after(state, through)).await
    }

    fn queued<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Steering> + use<'a> {
        state.step(self.step).into_iter().flat_map(|step| state.steering_for(step))
    }

    fn queued_after(&self, state: &State, sent: usize) -> Option<(String, usize)> {
        let queued = self.queued(state).filter(|steering| steering.id.index() >= sent);
        let said: Vec<_> = queued.map(|steering| format!("The operator says: {}", steering.text)).collect();
        (!said.is_empty()).then(|| (said.join("\n\n"), state.steering.len()))
    }

    /// Marks steering as part of the conversation, and shows it in the transcript.
    pub fn steering_delivered(&self, through: usize) -> Result<()> {
        let messages = self.recorder.read(|state| {
            let delivered = self.queued(state).filter(|steering| steering.id.index() < through);
            delivered
                .inspect(|steering| self.show(Activity::Steering(&steering.text)))
                .map(|steering| steering.id)
                .collect()
        });
        self.recorder.record([Event::SteeringDelivered { step: self.step, messages }])
    }

    /// Holds the cost of a request, after waiting for any other step that holds the money it needs.
    pub async fn reserve(&self, quote: Quote<'_>) -> Result<Reservation, Halt> {
        tokio::select! {
            biased;
            () = self.meter.until_free(quote) => {}
            halt = self.halted() => return Err(halt),
        }
        let reservation = self.meter.reserve(quote)?;
        self.meter.sync().await?;
        Ok(reservation)
    }

    /// Call it before each request and each tool call.
    pub fn checkpoint(&self) -> Result<(), Halt> {
        if let Some(fault) = self.transcript().fault.take() {
            return Err(eyre!(fault).wrap_err("cannot write the transcript").into());
        }
        if self.recorder.read(|state| self.must_halt(state)) { Err(Halt::Interrupted) } else { Ok(()) }
    }

    /// Resolves when a checkpoint would fail: on a pause, and whenever `aborted` does.
    pub async fn halted(&self) -> Halt {
        self.recorder.until(|state| self.must_halt(state).then_some(Halt::Interrupted)).await
    }

    /// Resolves when even the reply or command under way must be cut short: on a stop, a rewind or an interruption.
    pub async fn aborted(&self) -> Halt {
        self.recorder.until(|state| self.must_abort(state).then_some(Halt::Interrupted)).await
    }

    fn must_halt(&self, state: &State) -> bool {
        self.must_abort(state) || state.lane(self.lane).is_some_and(|lane| state.pause_of(lane).is_some())
    }

    fn must_abort(&self, state: &State) -> bool {
        let Some((step, lane)) = state.step(self.step).zip(state.lane(self.lane)) else { return true };
        let mut said_since = state.steering.iter().skip(self.steering_at_start);
        !step.is_open()
            || state.is_over(lane)
            || state.pause_of(lane).is_some_and(|pause| pause.cause == PauseCause::Interrupted)
            || said_since.any(|steering| steering.interrupt && steering.to.is_at_work_in(step))
    }

    /// Waits with a countdown on the screen. `reason` is a phrase such as `the API is overloaded; try 3`.
    pub async fn wait(&self, reason: &str, time: Duration) -> Result<(), Halt> {
        self.show(Activity::Notice(&format!("Waiting {}: {reason}", crate::run::words::span(time))));
        let until = Timestamp::now().checked_add(time).unwrap_or(Timestamp::MAX);
        self.recorder.announce(|live| {
            _ = live.waits.insert(self.lane, Wait { reason: self.redact(reason).into_owned(), until })
        });
        let waited = tokio::select! {
            () = tokio::time::sleep(time) => Ok(()),
            halt = self.halted() => Err(halt),
        };
        self.recorder.announce(|live| {
            live.waits.remove(&self.lane);
            // An operator who pauses and resumes wants another try now.
            live.rate_limits.retain(|agent, _| waited.is_ok() || *agent != self.agent);
        });
        waited
    }

    /// Holds back the other steps of this agent and model for as long as this one has to wait.
    pub fn share_rate_limit(&self, reason: &str, time: Duration) {
        let wait = Wait {
            reason: reason.to_owned(),
            until: Timestamp::now().checked_add(time).unwrap_or(Timestamp::MAX),
        };
        self.recorder.announce(|live| {
            let known = live.rate_limits.entry(self.agent.clone()).or_insert(wait.clone());
            if known.until < wait.until {
                *known = wait;
            }
        });
    }

    /// Call it before each request.
    pub async fn wait_out_rate_limit(&self) -> Result<(), Halt> {
        let limit = || self.recorder.live().borrow().rate_limits.get(&self.agent).cloned();
        while let Some(Wait { reason, until }) = limit().filter(|wait| wait.until > Timestamp::now()) {
            // Lanes that all came back in the same instant would meet the limit again.
            let time = crate::run::words::between(Timestamp::now(), until)
                + Duration::from_millis(fastrand::u64(..250));
            self.wait(&reason, time).await?;
        }
        Ok(())
    }

    /// Shows how full the context is.
    pub fn context(&self, tokens: u64, limit: u64) {
        self.recorder.announce(|live| _ = live.contexts.insert(self.lane, ContextUse { tokens, limit }));
    }

    /// Whether the agent is writing its notes for a reset, when a full context must not halt it again.
    pub fn is_handing_over(&self) -> bool {
        self.look(|step| matches!(step.cue, Cue::Notes(_)))
    }

    /// Whether another agent takes the step over if this one gives up on an outage.
    pub fn has_fallback(&self) -> bool {
        self.look(|step| step.fallback().is_some())
    }

    /// Records that a context of `tokens` was replaced by a summary.
    pub fn compacted(&self, tokens: u64) -> Result<()> {
        self.show(Activity::Notice(&format!("Context compacted at {tokens} tokens")));
        self.recorder.record([Event::ContextCut {
            step: self.step,
            policy: ContextPolicy::Compact,
            tokens,
            notes: None,
        }])
    }

    /// Call it when a browser tool has worked on a page.
    pub fn browser_used(&self) -> Result<()> {
        let first = self.look(|step| !step.used_browser);
        self.recorder.record(first.then_some(Event::BrowserUsed { step: self.step }))
    }

    /// Keeps an image as evidence, and returns the name by which a finding can cite it.
    pub fn screenshot(&self, image: &[u8], extension: &str) -> Result<String> {
        let name = format!("{}-{}.{extension}", self.step, self.look(|step| step.screenshots.len()) + 1);
        let folder = self.recorder.run().evidence();
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(&name), image))
            .wrap_err_with(|| format!("cannot keep a screenshot in {}", folder.display()))?;
        self.show(Activity::Screenshot(&name));
        self.recorder.record([Event::ScreenshotKept { step: self.step, name: name.clone() }])?;
        Ok(name)
    }
}

impl Transcript {
    fn attempt(&mut self, write: impl FnOnce(&mut TranscriptWriter) -> std::io::Result<()>) {
        if let Err(error) = write(&mut self.writer) {
            self.fault = Some(error);
        }
    }
}
