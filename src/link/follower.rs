//! A client's copy of a run, kept current.

use std::time::Duration;

use color_eyre::eyre::Result;
use tokio::{sync::watch, time::Instant};

use super::{
    client::{Reached, connect},
    wire::Connection,
};
use crate::{
    memory,
    run::{Event, Live, Phase, Record, State},
    store::{JournalReader, RunDir},
};

/// How soon to look again for an engine that is starting, and for one that somebody else may start.
const STARTING_POLL: Duration = Duration::from_millis(3);
const ABSENT_POLL: Duration = Duration::from_secs(1);

pub struct Follower {
    pub run: RunDir,
    pub state: State,
    /// Empty while there is no engine.
    pub live: Live,
    pub engine_alive: bool,
    journal: JournalReader,
    wire: Option<Connection>,
    next_look: Instant,
    /// That of an engine in this process.
    engine_state: Option<watch::Receiver<State>>,
}

impl Follower {
    /// Reads what is stored and waits for nothing, so a first frame can be drawn at once.
    pub fn open(run: RunDir) -> Result<Self> {
        let mut follower = Self::from_start(run)?;
        follower.catch_up(|_, _| {})?;
        Ok(follower)
    }

    /// Stands at the run's creation, for a caller that wants to see every record go by.
    pub fn from_start(run: RunDir) -> Result<Self> {
        let engine_alive = run.has_engine();
        let mut journal = JournalReader::open(&run.journal())?;
        let state = journal.begin()?;
        Ok(Self {
            run,
            state,
            live: Live::default(),
            engine_alive,
            journal,
            wire: None,
            next_look: Instant::now(),
            engine_state: None,
        })
    }

    /// Handoffs are most of a state, and one process need not hold them twice.
    pub fn share_handoffs_with(&mut self, engine_state: watch::Receiver<State>) {
        self.engine_state = Some(engine_state);
    }

    pub fn phase(&self) -> Phase {
        self.state.phase(self.engine_alive)
    }

    /// Waits until the state, `live` or `engine_alive` changes. `each` sees every new record
    /// with the state just after it. Safe to cancel.
    pub async fn changed(&mut self, mut each: impl FnMut(&State, &Record)) -> Result<()> {
        loop {
            let before = (self.state.records, self.engine_alive, self.live.clone());
            self.listen().await;
            if self.wire.is_none() || self.live.records > self.state.records {
                self.catch_up(&mut each)?;
            }
            if (before.0, before.1, &before.2) != (self.state.records, self.engine_alive, &self.live) {
                return Ok(());
            }
        }
    }

    /// Reads what is new in the journal without waiting. Call it after a command to see its effect at once.
    pub fn catch_up(&mut self, mut each: impl FnMut(&State, &Record)) -> Result<()> {
        while let Some(mut record) = self.journal.next_record()? {
            if let Some(engine_state) = &self.engine_state {
                share_handoffs(&mut record, &engine_state.borrow());
            }
            self.state.apply(&record);
            each(&self.state, &record);
            self.next_look = Instant::now();
            memory::trim_soon();
        }
        Ok(())
    }

    async fn listen(&mut self) {
        let Some(wire) = &mut self.wire else {
            tokio::time::sleep_until(self.next_look).await;
            let reached = connect(&self.run, true).await;
            self.engine_alive = reached.is_some() || self.run.has_engine();
            let is_starting = self.engine_alive && !matches!(reached, Some(Reached::OtherProtocol { .. }));
            self.next_look = Instant::now() + if is_starting { STARTING_POLL } else { ABSENT_POLL };
            self.wire = if let Some(Reached::Engine(wire)) = reached { Some(wire) } else { None };
            return;
        };
        let mut latest = wire.receive().await;
        while latest.is_ok() && wire.has_line() {
            latest = wire.receive().await;
        }
        match latest {
            Ok(live) => self.live = live,
            Err(_) => (self.wire, self.live) = (None, Live::default()),
        }
    }
}

/// Swaps each handoff for the equal one in `state`, whose large parts a clone only points to.
fn share_handoffs(record: &mut Record, state: &State) {
    for event in &mut record.events {
        if let Event::StepFinished { step, output, .. } = event
            && let Some(held) = state.step(*step).and_then(|step| step.output.as_ref())
            && held == output
        {
            *output = held.clone();
        }
    }
}
