//! The instructions that a project keeps for agents, and whose version of them an agent gets.

use color_eyre::eyre::{Result, WrapErr, ensure};
use serde::Serialize;

use crate::sandbox::{Launch, Sandbox};

#[derive(Clone)]
pub struct Instructions {
    /// The agent is to take none from its checkout, since it judges whoever wrote that.
    pub fixed: bool,
    pub files: Vec<InstructionFile>,
}

#[derive(Clone, Serialize)]
pub struct InstructionFile {
    /// From the working folder.
    pub file: String,
    pub text: String,
}

/// Renames the checkout's instructions and agent settings, or gives them their names back. It is for a
/// program that cannot be told to ignore them. Either way it can be repeated after a crash.
pub async fn set_hidden(sandbox: &Sandbox, hidden: bool) -> Result<()> {
    let how = if hidden { "hide" } else { "restore" };
    let launch = Launch::new("sh", ["-c", include_str!("hide_instructions.sh"), "sh", how]);
    let status = sandbox.spawn(launch).await.wrap_err("cannot start sh")?.wait().await;
    ensure!(status.success(), "cannot {how} the project's instructions for agents ({status})");
    Ok(())
}
