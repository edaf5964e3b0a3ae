//! Agents that wait between the steps of their conversation, with the provider's cache kept alive.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{
    agent::{Agent, Meter},
    run::LaneId,
};

/// At most one for each lane.
#[derive(Default)]
pub struct IdleAgents(Mutex<HashMap<LaneId, Idle>>);

struct Idle {
    session: String,
    needed_again: CancellationToken,
    agent: JoinHandle<Box<dyn Agent>>,
}

impl IdleAgents {
    fn all(&self) -> MutexGuard<'_, HashMap<LaneId, Idle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn keep(&self, lane: LaneId, session: String, mut agent: Box<dyn Agent>, meter: Meter) {
        let needed_again = CancellationToken::new();
        let token = needed_again.clone();
        let agent = tokio::spawn(async move {
            agent.keep_cache_alive(&meter, &token).await;
            agent
        });
        self.all().insert(lane, Idle { session, needed_again, agent });
    }

    /// The lane's idle agent, with the name of its session.
    pub async fn take(&self, lane: LaneId) -> Option<(String, Box<dyn Agent>)> {
        let idle = self.all().remove(&lane)?;
        idle.needed_again.cancel();
        Some((idle.session, idle.agent.await.ok()?))
    }

    pub async fn dismiss_all(&self) {
        let lanes: Vec<_> = self.all().keys().copied().collect();
        join_all(lanes.into_iter().map(|lane| self.take(lane))).await;
    }
}
