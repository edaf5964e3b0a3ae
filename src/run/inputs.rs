//! What the user gave a run beside its prompt, and how its result is to be committed.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::{Feature, words::some_of};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    /// The branch that the project had checked out.
    pub branch: Option<String>,
    /// The working tree as a commit on top of the project's base, if the run starts from that.
    pub working_tree: Option<String>,
    /// Run in each checkout before anything works there.
    pub setup_command: Option<String>,
    /// Untracked files and folders that each checkout gets, from the top of the repository.
    pub copied: Vec<String>,
    pub attachments: Vec<String>,
    /// The user's own, which the planner only splits into sprints.
    pub spec: Option<String>,
    pub tasks: Option<TaskList>,
    /// Where a checklist is kept, if the project has a file of the usual name already.
    pub checklist_file: Option<String>,
    /// The project's `sprintdeck.toml`, as it was trusted.
    pub team_config: Option<String>,
    pub history: History,
    /// What the user should know of the project before anything is spent.
    pub notices: Vec<String>,
}

impl Inputs {
    pub const CHECKLIST_FILE: &str = "feature_list.json";

    pub fn checklist_file(&self) -> &str {
        self.checklist_file.as_deref().unwrap_or(Self::CHECKLIST_FILE)
    }

    pub(super) fn preamble(&self) -> Vec<String> {
        let lines = [
            self.setup_command.as_ref().map(|command| format!("Each checkout is set up with: {command}")),
            (!self.copied.is_empty())
                .then(|| format!("Copied in, and never committed: {}.", some_of(&self.copied))),
            self.tasks.as_ref().map(|tasks| {
                format!("The task list has {} to do, and {} done.", tasks.open.len(), tasks.done.len())
            }),
        ];
        lines.into_iter().flatten().chain(self.notices.clone()).collect()
    }
}

/// The user's own list of what to build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskList {
    pub open: Vec<Feature>,
    pub done: Vec<Feature>,
}

/// What one commit of the result holds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum History {
    Sprints,
    /// The run's own commits, as they are. A stored run that names no history has this.
    #[default]
    Rounds,
}
