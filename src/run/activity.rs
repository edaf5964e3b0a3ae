//! What an agent is seen doing. It goes to the step's transcript, not to the journal.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity<'a> {
    /// What the harness told the agent.
    Brief(&'a str),
    /// What the operator told the agent.
    Steering(&'a str),
    /// A piece of the agent's Markdown; it may end in mid-line.
    Text(&'a str),
    /// A piece of its thinking.
    Thinking(&'a str),
    /// `subject` is the command, path or address, in full.
    ToolStarted {
        id: &'a str,
        name: &'a str,
        subject: &'a str,
    },
    ToolFinished {
        id: &'a str,
        ok: bool,
        took: Duration,
        result: ToolResult<'a>,
    },
    /// A screenshot, by its name in the run's evidence folder.
    Screenshot(&'a str),
    /// A line from the harness: a retry, a cut context, a discarded reply.
    Notice(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolResult<'a> {
    Output(&'a str),
    /// A file, or the part of one, that was written or edited.
    Edit {
        path: &'a str,
        before: &'a str,
        after: &'a str,
    },
}
