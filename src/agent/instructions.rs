//! The instructions that a project keeps for agents, and whose version of them an agent gets.

use std::collections::HashSet;

use color_eyre::eyre::{Result, WrapErr, ensure};
use serde::Serialize;

use super::Turn;
use crate::{
    run::text::plain,
    sandbox::{Launch, Sandbox},
};

/// Where a project keeps them, in order of preference.
pub const INSTRUCTION_FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];
/// How much of one file goes into a system prompt.
const SHOWN_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub enum Instructions {
    /// Whatever the agent's checkout holds.
    Checkout,
    /// These files, and nothing that the checkout holds, since the agent judges whoever wrote that.
    Fixed(Vec<(&'static str, Vec<u8>)>),
}

#[derive(Default, Serialize)]
pub struct InstructionFile {
    pub file: &'static str,
    pub text: String,
}

impl Instructions {
    pub fn are_fixed(&self) -> bool {
        matches!(self, Self::Fixed(_))
    }

    /// The fixed files, less any that repeats another.
    pub fn fixed(&self, turn: &Turn) -> Vec<InstructionFile> {
        let Self::Fixed(files) = self else { return Vec::new() };
        let mut seen = HashSet::new();
        let distinct = files.iter().filter(|(_, bytes)| seen.insert(bytes));
        distinct.map(|(file, bytes)| shown(file, bytes, "[cut here]", turn)).collect()
    }

    /// The preferred file, for an agent that looks for none by itself.
    pub async fn first(&self, turn: &Turn) -> Option<InstructionFile> {
        if self.are_fixed() {
            return self.fixed(turn).into_iter().next();
        }
        for file in INSTRUCTION_FILES {
            if let Ok(bytes) = turn.sandbox.read(file, 64 * SHOWN_BYTES as u64).await {
                return Some(shown(file, &bytes, "[cut here; read the file for the rest]", turn));
            }
        }
        None
    }
}

fn shown(file: &'static str, bytes: &[u8], cut_mark: &str, turn: &Turn) -> InstructionFile {
    let text = String::from_utf8_lossy(bytes);
    let mut text = turn.redact(&plain(text.trim_start_matches('\u{feff}').trim())).into_owned();
    if text.len() > SHOWN_BYTES {
        text.truncate(text.floor_char_boundary(SHOWN_BYTES));
        text = format!("{text}\n{cut_mark}");
    }
    InstructionFile { file, text }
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
