//! Merges the main line into a sprint's work, with no model.

use color_eyre::eyre::Result;

use super::Harness;
use crate::{
    agent::Halt,
    run::{
        Activity, Merged, Output, Step,
        text::one_line,
        words::{clip, short, some_of},
    },
    workspace::Workspace,
};

impl Harness {
    pub(super) async fn merge(&self, step: &Step, workspace: &Workspace) -> Result<(), Halt> {
        let main_line = self.step(step.parents[1])?.commit;
        let title = step.sprint().map(|sprint| one_line(&sprint.title)).unwrap_or_default();
        let message = format!("Merge sprint {}: {}", step.sprint_number, clip(&title, 60));
        let (commit, conflicts) = workspace.merge(&step.commit, &main_line, &message).await?;
        let result = match conflicts.is_empty() {
            true => "no conflict".to_owned(),
            false => format!("conflicts in {}", some_of(&conflicts)),
        };
        let notice = format!("Merged the main line at {}, with {result}", short(&main_line));
        self.open_transcript(step)?(&[Activity::Notice(&notice)]);
        self.finish_step(step, commit, Output::Merge(Merged { conflicts }))
    }
}
