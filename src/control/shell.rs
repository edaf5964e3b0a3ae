//! A checkout at a gate for the operator to edit. What they change there becomes the next build.

use std::{ffi::OsString, fs::File};

use color_eyre::eyre::Result;
use tokio::process;

use super::bad_input;
use crate::{
    harness, link,
    run::{
        Command, GateId, HandEdit, State, decide,
        words::{count, short},
    },
    settings::{Config, Paths},
    store::RunDir,
    workspace::{Checkout, Workspace, file_changes, tree_id},
};

const CONTINUE_HINT: &str =
    "Continue with `sprintdeck shell`, or drop the changes with `sprintdeck shell --discard`.";

pub struct GateShell {
    run: RunDir,
    gate: GateId,
    /// The one at the gate.
    commit: String,
    workspace: Workspace,
    _lock: File,
}

impl GateShell {
    /// Holds the gate open. The folder keeps any changes that the last shell at this gate left.
    pub async fn open(paths: &Paths, run: &RunDir, state: &State, gate: GateId) -> Result<Self> {
        let hold = Command::Shell { gate, open: true };
        decide(state, &hold).map_err(bad_input)?;
        let step = state
            .gate(gate)
            .and_then(|gate| state.step(gate.step))
            .ok_or_else(|| bad_input("no gate is open"))?;
        let config = Config::of_run(paths, &state.setup).map_err(bad_input)?;
        let workspace = harness::client_workspace(paths, run, &state.setup, &config);
        let workspace = workspace.in_lane(&step.lane.to_string());
        let _lock = workspace
            .try_lock(Checkout::Shell)?
            .ok_or_else(|| bad_input("a shell is already open at this gate"))?;
        if !step.in_shell {
            workspace.checkout(Checkout::Shell, &step.commit).await?;
        }
        link::send(run, hold).await?;
        Ok(Self { run: run.clone(), gate, commit: step.commit.clone(), workspace, _lock })
    }

    pub fn greeting(&self) -> String {
        format!(
            "This is a checkout of {}. When you exit, what you have changed becomes the next build.",
            short(&self.commit)
        )
    }

    /// `words` or, with none, the user's shell. It has the user's own rights.
    pub fn command(&self, words: &[OsString]) -> process::Command {
        let shell = std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into());
        let mut command = process::Command::new(words.first().unwrap_or(&shell));
        command.args(words.iter().skip(1)).current_dir(self.workspace.workdir(Checkout::Shell));
        command
    }

    /// The changes so far, as a commit.
    async fn edit(&self) -> Result<Option<HandEdit>> {
        let commit = self.workspace.commit_files(Checkout::Shell, &self.commit, "Edit by hand").await?;
        let (tree, files) = tokio::try_join!(
            tree_id(self.run.path(), &commit),
            file_changes(self.run.path(), &self.commit, &commit)
        )?;
        Ok((commit != self.commit).then_some(HandEdit { commit, tree, files }))
    }

    /// Says what became of the changes.
    pub async fn hand_in(self) -> Result<String> {
        if let Some(fault) = self.workspace.submodule_edits(Checkout::Shell, &self.commit).await?.pop() {
            return Err(bad_input(format!("{fault}\nhint: {CONTINUE_HINT}")));
        }
        let Some(edit) = self.edit().await? else {
            return self.release("Nothing was changed. The gate is still open.").await;
        };
        let said = format!(
            "Your changes to {} are the next build, {}.",
            count(edit.files.len(), "file"),
            short(&edit.commit)
        );
        let kept = format!(
            "your changes were not handed in, and are kept in {}",
            self.workspace.workdir(Checkout::Shell).display()
        );
        link::send(&self.run, Command::HandEdit { gate: self.gate, edit })
            .await
            .map_err(|error| error.wrap_err(kept))?;
        Ok(said)
    }

    /// After a command that failed, whose changes may be half made.
    pub async fn keep(self) -> Result<String> {
        match self.edit().await? {
            None => self.release("Nothing was changed.").await,
            Some(_) => Ok(format!("Its changes are kept, and hold the gate.\nhint: {CONTINUE_HINT}")),
        }
    }

    pub async fn discard(self) -> Result<String> {
        let kept = self.edit().await?.map(|edit| {
            format!("Dropped the changes. The run keeps them as commit {}.", short(&edit.commit))
        });
        self.release(kept.as_deref().unwrap_or("Nothing was changed.")).await
    }

    async fn release(self, said: &str) -> Result<String> {
        link::send(&self.run, Command::Shell { gate: self.gate, open: false }).await.map(|()| said.to_owned())
    }
}
