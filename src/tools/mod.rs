//! Shell, files and MCP for the built-in agent.

mod bash;
mod capture;
mod edit;
pub mod mcp;
mod picture;
pub mod program;
mod read;
mod toolbox;

pub use capture::{SHELL_OUTPUT_LIMIT, abridge};
pub use picture::Picture;
pub use toolbox::{END_TURN, Toolbox, subject};

use crate::sandbox::Sandbox;

/// Where a tool works.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub sandbox: &'a Sandbox,
    /// Blanks secrets. It must see text before that is cut, or half a secret would get through.
    pub redact: &'a (dyn Fn(&str) -> String + Sync),
}

/// What a call came to. `text` is clean, redacted and short enough for a model.
#[derive(Debug, Default)]
pub struct ToolOutput {
    pub ok: bool,
    pub text: String,
    pub pictures: Vec<Picture>,
    pub change: Option<Change>,
    pub used_browser: bool,
}

#[derive(Debug)]
pub struct Change {
    pub path: String,
    pub before: String,
    pub after: String,
}

impl ToolOutput {
    pub fn done(text: impl Into<String>) -> Self {
        Self { ok: true, text: text.into(), ..Self::default() }
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds a remark of ours on a line of its own.
    pub fn note(&mut self, remark: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.extend(["[", remark, "]"]);
    }
}
