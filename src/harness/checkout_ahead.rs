//! Writes each lane's evaluator checkout while other agents work, so that no handoff waits for a large one.

use color_eyre::eyre::Result;
use tokio::sync::{Mutex, mpsc};

use super::Harness;
use crate::run::StepId;

/// The steps whose lanes have no such checkout yet.
pub struct CheckoutsAhead {
    sender: mpsc::UnboundedSender<StepId>,
    receiver: Mutex<mpsc::UnboundedReceiver<StepId>>,
}

impl Default for CheckoutsAhead {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { sender, receiver: Mutex::new(receiver) }
    }
}

impl CheckoutsAhead {
    pub fn ask(&self, step: StepId) {
        self.sender.send(step).ok();
    }
}

impl Harness {
    pub(super) async fn check_out_ahead(&self) -> Result<()> {
        let mut asked = self.ahead.receiver.lock().await;
        while let Some(id) = asked.recv().await {
            let step = self.step(id)?;
            // The checkout's first use will meet any failure again, and report it.
            self.while_busy(self.workspace_for(&step).prepare_evaluator(&step.commit)).await.ok();
        }
        Ok(())
    }
}
