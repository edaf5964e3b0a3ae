//! The one loop that runs every lane: it records what `next` decides, and starts the jobs that it names.

use std::{collections::HashSet, time::Instant};

use color_eyre::eyre::Result;
use futures_util::{StreamExt, future::OptionFuture, stream::FuturesUnordered};
use jiff::Timestamp;

use super::Harness;
use crate::{
    agent::Halt,
    run::{Activity, Event, Job, LaneId, Next, Pause, State, halt, next, words::between},
};

impl Harness {
    pub(super) async fn schedule(&self) -> Result<()> {
        let (mut jobs, mut working) = (FuturesUnordered::new(), HashSet::new());
        'decide: loop {
            let (lanes, records) = self.recorder.read(|state| (next(state, Timestamp::now()), state.records));
            let mut deadlines = Vec::new();
            for (lane, next) in lanes {
                match next {
                    _ if working.contains(&lane) => {}
                    Next::Wait(deadline) => deadlines.extend(deadline),
                    Next::Record(events) => {
                        self.recorder.record(events)?;
                        continue 'decide;
                    }
                    Next::Run(job) => {
                        working.insert(lane);
                        jobs.push(async move { (lane, self.while_busy(self.run_job(lane, job)).await) });
                    }
                }
            }
            let timer =
                deadlines.into_iter().min().map(|at| tokio::time::sleep(between(Timestamp::now(), at)));
            tokio::select! {
                biased;
                Some((lane, done)) = jobs.next() => {
                    working.remove(&lane);
                    done?;
                }
                () = self.recorder.until(|state| (state.records != records).then_some(())) => {}
                Some(()) = OptionFuture::from(timer) => {}
            }
        }
    }

    async fn run_job(&self, lane: LaneId, job: Job) -> Result<()> {
        self.recorder.sync().await?;
        // The operator may have stopped or rewound the lane in the meantime.
        let is_wanted =
            |state: &State| next(state, Timestamp::now()).contains(&(lane, Next::Run(job.clone())));
        if !self.recorder.read(is_wanted) {
            return Ok(());
        }
        let began = Instant::now();
        let done = match &job {
            Job::Prepare => self.prepare().await,
            Job::Work(step) => self.work(*step).await,
            Job::Deliver { request, commit } => self.deliver(*request, commit).await,
        };
        tracing::debug!(%lane, ?job, finished = done.is_ok(), took = ?began.elapsed(), "job");
        match (done, &job) {
            (Err(Halt::Pause(pause)), _) => self.halt_lane(lane, pause)?,
            (Err(Halt::BudgetHeld), Job::Work(step)) => {
                self.recorder
                    .until(|state| (!state.is_held_by_others(*step) || !is_wanted(state)).then_some(()))
                    .await;
            }
            // The state says what comes next, which may be the same job again.
            (Ok(()) | Err(Halt::Interrupted | Halt::ContextFull | Halt::BudgetHeld), _) => {}
        }
        Ok(())
    }

    fn halt_lane(&self, lane: LaneId, pause: Pause) -> Result<()> {
        tracing::info!(%lane, cause = %pause.cause, "lane halted");
        let events = self.recorder.read(|state| halt(state, lane, pause));
        if let [Event::FellBack { step, agent, reason }] = events.as_slice()
            && let Ok(mut show) = self.open_transcript(&self.step(*step)?)
        {
            show(&[Activity::Notice(&agent.takeover_line(reason))]);
        }
        self.recorder.record(events)
    }
}
