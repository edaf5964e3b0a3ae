//! Takes in what the user has committed on the last result, with no model.

use super::Harness;
use crate::{
    agent::Halt,
    run::{Activity, Output, Step, Synced, words::count},
    workspace::Workspace,
};

impl Harness {
    pub(super) async fn sync(&self, step: &Step, workspace: &Workspace) -> Result<(), Halt> {
        // A fork has delivered nothing yet, so nothing can have been committed on that.
        let delivery = self.recorder.read(|state| state.request().delivery.clone());
        let (commit, synced) = match delivery {
            Some(delivery) => workspace.take_commits(&delivery).await?,
            None => (step.commit.clone(), Synced { commits: 0, note: None }),
        };
        let taken = format!("Took in {} of yours", count(synced.commits, "commit"));
        let notices: Vec<_> =
            [&taken].into_iter().chain(&synced.note).map(|line| Activity::Notice(line)).collect();
        self.open_transcript(step)?(&notices);
        self.finish_step(step, commit, Output::Sync(synced))
    }
}
