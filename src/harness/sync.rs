//! Takes in what the user has committed since the last result, with no model.

use super::Harness;
use crate::{
    agent::Halt,
    run::{Activity, Output, Step, Synced},
    workspace::{Since, Taken, Workspace},
};

impl Harness {
    pub(super) async fn sync(&self, step: &Step, workspace: &Workspace) -> Result<(), Halt> {
        let (setup, request) = self.recorder.read(|state| (state.setup.clone(), state.request().clone()));
        let (mut commit, mut synced) = (step.commit.clone(), Synced::default());
        // A fork has delivered nothing yet, so nothing can have been committed on that.
        if let Some(delivery) = &request.delivery {
            workspace.check_project(Some(&delivery.commit)).await?;
            let Taken { on_result, beside, count, note } =
                Since::new(&setup, delivery).take(self.recorder.run().path(), request.syncs).await?;
            (synced.commits, synced.note) = (count, note);
            if let Some(theirs) = beside {
                (commit, synced.conflicts) =
                    workspace.merge(&on_result, &theirs, &setup.sync_title()).await?;
                synced.parents = vec![on_result, theirs];
            } else if on_result != delivery.commit {
                (commit, synced.parents) = (on_result.clone(), vec![on_result]);
            }
        }
        self.open_transcript(step)?(&[Activity::Notice(&format!("Your commits: {synced}"))]);
        self.finish_step(step, commit, Output::Sync(synced))
    }
}
