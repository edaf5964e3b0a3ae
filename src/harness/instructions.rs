//! Chooses the version of the project's instructions that each role works under.

use color_eyre::eyre::{OptionExt, Result};

use super::Harness;
use crate::{
    agent::{INSTRUCTION_FILES, Instructions},
    run::Role,
    workspace::file_at,
};

impl Harness {
    /// The evaluator's come from the commit that the run began at, which no agent wrote.
    pub(super) async fn instructions_for(&self, role: Role) -> Result<Instructions> {
        if role != Role::Evaluator {
            return Ok(Instructions::Checkout);
        }
        let (commit, project) =
            self.recorder.read(|state| (state.first_commit.clone(), state.setup.project.clone()));
        let commit = commit.ok_or_eyre("the run has no first commit")?;
        let mut files = Vec::new();
        for file in INSTRUCTION_FILES {
            let found = file_at(self.recorder.run().path(), &commit, &project.subfolder.join(file)).await?;
            files.extend(found.map(|bytes| (file, bytes)));
        }
        Ok(Instructions::Fixed(files))
    }
}
