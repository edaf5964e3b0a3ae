//! The engine's one way to change a run: store the events, fold them, and wake whoever waits.

use std::sync::{Arc, Mutex, PoisonError};

use color_eyre::eyre::Result;
use jiff::Timestamp;
use tokio::sync::watch;

use super::{EngineLock, JournalReader, JournalWriter, RunDir, append_log::Syncer};
use crate::{
    memory,
    run::{Event, Live, Record, State, text::Secrets, without_secrets},
};

#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    run: RunDir,
    secrets: Secrets,
    journal: Mutex<JournalWriter>,
    syncer: Syncer,
    state: watch::Sender<State>,
    live: watch::Sender<Live>,
    _lock: EngineLock,
}

impl Recorder {
    pub fn open(run: RunDir, lock: EngineLock, secrets: Secrets) -> Result<Self> {
        let mut reader = JournalReader::open(&run.journal())?;
        let state = reader.fold()?;
        let journal = JournalWriter::after(reader)?;
        Ok(Self(Arc::new(Shared {
            run,
            secrets,
            syncer: journal.syncer(),
            journal: Mutex::new(journal),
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

    /// Stores all of the events or none. They then survive a crash of this process, and after `sync` one of the machine.
    pub fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let events: Vec<_> = events.into_iter().collect();
        if events.is_empty() {
            return Ok(());
        }
        let record = Record { at: Timestamp::now(), events: without_secrets(events, self.secrets())? };
        self.0.journal.lock().unwrap_or_else(PoisonError::into_inner).append(&record)?;
        self.0.state.send_modify(|state| state.apply(&record));
        self.announce(|live| live.records += 1);
        memory::trim_soon();
        Ok(())
    }

    /// Await it before any effect that a record announces: a request to a model, a job, an answer to a client.
    pub async fn sync(&self) -> Result<()> {
        self.0.syncer.sync().await
    }

    /// Waits until `found` finds something in the state.
    pub async fn until<T>(&self, mut found: impl FnMut(&State) -> Option<T>) -> T {
        let mut states = self.state();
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

    /// Unlike a clone of the recorder, it does not keep the run locked.
    pub fn state(&self) -> watch::Receiver<State> {
        self.0.state.subscribe()
    }

    pub fn live(&self) -> watch::Receiver<Live> {
        self.0.live.subscribe()
    }
}
