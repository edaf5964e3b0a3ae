//! Writes each lane's evaluator checkout while other agents work, so that no handoff waits for a large one.

use color_eyre::eyre::Result;
use tokio::sync::watch;

use super::Harness;
use crate::run::{Step, StepId};

/// The steps whose lanes have yet to be looked at.
#[derive(Default)]
pub struct CheckoutsAhead(watch::Sender<Vec<StepId>>);

impl CheckoutsAhead {
    pub fn ask(&self, step: &Step) {
        self.0.send_modify(|steps| steps.push(step.id));
    }
}

impl Harness {
    pub(super) async fn check_out_ahead(&self) -> Result<()> {
        let mut asked = self.ahead.0.subscribe();
        loop {
            asked.wait_for(|steps| !steps.is_empty()).await?;
            for id in self.ahead.0.send_replace(Vec::new()) {
                let step = self.step(id)?;
                // The checkout's first use will meet any failure again, and report it.
                self.while_busy(self.workspace_for(&step).prepare_evaluator(&step.commit)).await.ok();
            }
        }
    }
}
