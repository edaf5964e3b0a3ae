//! The run behind the screen, kept current, with how much of the screen each change affects.

use color_eyre::eyre::Result;
use jiff::Timestamp;

use super::context::{Facts, ViewContext};
use crate::{
    link::Follower,
    run::{Event, LaneStatus, Live, Record, Usd},
    settings::{Paths, Theme},
    store::RunDir,
    tui::text::Waker,
};

/// How much of the screen has to be drawn again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Redraw {
    Clean,
    Transcript,
    TranscriptAndCost,
    All,
}

pub struct Watched {
    pub follower: Follower,
    pub facts: Facts,
    paths: Paths,
    wake: Waker,
    /// A record has come that `facts` has not seen.
    facts_old: bool,
    seen: (u64, bool, Live),
}

fn is_only_spending(record: &Record) -> bool {
    record
        .events
        .iter()
        .all(|event| matches!(event, Event::Held(_) | Event::Spent { .. } | Event::CueHeard { .. }))
}

impl Watched {
    pub fn open(run: RunDir, paths: &Paths, wake: Waker) -> Result<Self> {
        let follower = Follower::open(run)?;
        let (facts, seen) = (
            Facts::of(&follower.state, follower.engine_alive, 0),
            (follower.state.records, follower.engine_alive, Live::default()),
        );
        Ok(Self { follower, facts, paths: paths.clone(), wake, facts_old: false, seen })
    }

    pub fn context<'a>(&'a self, theme: &'a Theme) -> ViewContext<'a> {
        let Self { follower: Follower { run, state, live, .. }, facts, paths, wake, .. } = self;
        let gate = facts.view.gate.map(|gate| gate.id).unwrap_or_default();
        ViewContext {
            run,
            state,
            live,
            phase: facts.view.state,
            facts,
            theme,
            paths,
            now: Timestamp::now(),
            gate,
            wake,
        }
    }

    /// Safe to cancel. Call `settle` afterwards.
    pub async fn changed(&mut self) -> Result<()> {
        self.follower.changed(|_, record| self.facts_old |= !is_only_spending(record)).await
    }

    pub fn catch_up(&mut self) -> Result<()> {
        self.follower.catch_up(|_, record| self.facts_old |= !is_only_spending(record))
    }

    /// Has every page laid out again, as after a change of theme.
    pub fn forget_layout(&mut self) {
        self.facts.revision += 1;
    }

    pub fn focus_next_lane(&mut self) {
        let (state, lanes) = (&mut self.follower.state, &self.facts.view.lanes);
        let next = lanes.iter().skip_while(|lane| lane.id != state.front_lane().id).nth(1);
        state.focus = next.or(lanes.first()).map(|lane| lane.id);
        self.facts = Facts::of(state, self.follower.engine_alive, self.facts.revision + 1);
    }

    /// Brings the facts up to date.
    pub fn settle(&mut self) -> Redraw {
        let Follower { state, live, engine_alive, .. } = &mut self.follower;
        if state.has_ended() || state.front_lane().status == LaneStatus::Free {
            state.focus = None;
        }
        let (records, alive, was) =
            std::mem::replace(&mut self.seen, (state.records, *engine_alive, live.clone()));
        if std::mem::take(&mut self.facts_old) || alive != *engine_alive {
            self.facts = Facts::of(state, *engine_alive, self.facts.revision + 1);
            return Redraw::All;
        }
        let bill = |live: &Live| {
            (
                (state.cost.usd + live.streaming.values().copied().sum::<Usd>()).to_string(),
                live.contexts.clone(),
            )
        };
        if (&was.waits, &was.preview) != (&live.waits, &live.preview) {
            Redraw::All
        } else if records != state.records || bill(&was) != bill(live) {
            Redraw::TranscriptAndCost
        } else if was.activity != live.activity {
            Redraw::Transcript
        } else {
            Redraw::Clean
        }
    }
}
