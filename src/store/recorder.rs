//! The engine's one way to change a run: store the events, fold them, and wake whoever waits.

use std::sync::{Arc, Mutex, PoisonError};

use color_eyre::eyre::Result;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::watch;

use super::{EngineLock, JournalReader, JournalWriter, RunDir};
use crate::run::{Event, Live, Record, State, text::Secrets};

#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    run: RunDir,
    secrets: Secrets,
    journal: Mutex<JournalWriter>,
    state: watch::Sender<State>,
    live: watch::Sender<Live>,
    _lock: EngineLock,
}

impl Recorder {
    pub fn open(run: RunDir, lock: EngineLock, secrets: Secrets) -> Result<Self> {
        let mut reader = JournalReader::open(&run.journal())?;
        let state = reader.fold()?;
        Ok(Self(Arc::new(Shared {
            run,
            secrets,
            journal: Mutex::new(JournalWriter::after(reader)?),
            live: watch::Sender::new(Live { records: state.records, ..Live::default() }),
            state: watch::Sender::new(state),
            _lock: lock,
        })))
    }

    pub fn run(&self) -> &RunDir {
        &self.0.run
    }

    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// `look` must not record.
    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.0.state.borrow())
    }

    /// Returns once the events are on the disk, all of them or none.
    pub fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let events: Vec<_> = events.into_iter().collect();
        if events.is_empty() {
            return Ok(());
        }
        let record = Record { at: Timestamp::now(), events: without_secrets(events, self.secrets())? };
        self.0.journal.lock().unwrap_or_else(PoisonError::into_inner).append(&record)?;
        self.0.state.send_modify(|state| state.apply(&record));
        self.announce(|live| live.records += 1);
        Ok(())
    }

    /// Waits until `found` finds something in the state.
    pub async fn until<T>(&self, mut found: impl FnMut(&State) -> Option<T>) -> T {
        let mut states = self.0.state.subscribe();
        loop {
            if let Some(found) = found(&states.borrow_and_update()) {
                return found;
            }
            // `self` keeps the sender alive, so this cannot fail.
            states.changed().await.ok();
        }
    }

    /// Changes what attached screens see of the moment. A slow one only misses the changes in between.
    pub fn announce(&self, change: impl FnOnce(&mut Live)) {
        self.0.live.send_modify(change);
    }

    pub fn live(&self) -> watch::Receiver<Live> {
        self.0.live.subscribe()
    }
}

/// The fields of events that hold free text. Blanking a path, an id or an amount that happens to
/// contain a weak password would corrupt the run.
const PROSE: [&str; 21] = [
    "behaviour",
    "blockers",
    "check",
    "detail",
    "error",
    "evidence",
    "failures",
    "goal",
    "location",
    "log",
    "note",
    "notes",
    "prompt",
    "reason",
    "reprompt",
    "run",
    "spec",
    "steps",
    "summary",
    "text",
    "title",
];

/// An agent that was passed a secret may well quote it in a handoff, and an API in an error.
pub fn without_secrets(events: Vec<Event>, secrets: &Secrets) -> Result<Vec<Event>> {
    fn redact(value: &mut Value, is_prose: bool, secrets: &Secrets, changed: &mut bool) {
        match value {
            Value::String(text) if is_prose && secrets.redact(text) != *text => {
                (*text, *changed) = (secrets.redact(text).into_owned(), true);
            }
            Value::Array(values) => {
                values.iter_mut().for_each(|value| redact(value, is_prose, secrets, changed))
            }
            Value::Object(fields) => {
                fields
                    .iter_mut()
                    .for_each(|(key, value)| redact(value, PROSE.contains(&&**key), secrets, changed));
            }
            _ => {}
        }
    }
    let (mut value, mut changed) = (serde_json::to_value(&events)?, false);
    redact(&mut value, false, secrets, &mut changed);
    Ok(if changed { serde_json::from_value(value)? } else { events })
}
