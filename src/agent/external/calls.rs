//! Shows the tool calls of an external agent, and keeps the evidence that they bring.

use std::{collections::HashMap, time::Instant};

use color_eyre::eyre::Result;
use serde_json::Value;

use crate::{
    agent::{Halt, Turn, builtin::Repeats},
    run::{Activity, ToolResult},
    tools::{mcp, subject},
};

#[derive(Default)]
pub struct Calls {
    open: HashMap<String, Open>,
    finished_any: bool,
    repeats: Repeats,
    /// The pause for an agent that repeats the same calls, until the next checkpoint.
    pub(super) circling: Option<Halt>,
}

struct Open {
    tool: String,
    subject: String,
    input: Value,
    since: Instant,
}

pub struct Finished<'a> {
    pub ok: bool,
    pub text: &'a str,
    pub images: Vec<Vec<u8>>,
    /// What to show in place of the text.
    pub edit: Option<ToolResult<'a>>,
}

impl Calls {
    /// `title` stands in for an input that names no subject.
    pub fn start(&mut self, turn: &Turn, id: &str, tool: &str, input: &Value, title: &str) {
        let subject =
            Some(subject(input)).filter(|subject| !subject.is_empty()).unwrap_or_else(|| title.to_owned());
        turn.show(Activity::ToolStarted { id, name: tool, subject: &subject });
        self.open.insert(
            id.to_owned(),
            Open { tool: tool.to_owned(), subject, input: input.clone(), since: Instant::now() },
        );
    }

    pub fn finish(&mut self, turn: &Turn, id: &str, finished: Finished) -> Result<()> {
        let Some(call) = self.open.remove(id) else { return Ok(()) };
        let Finished { ok, text, images, edit } = finished;
        let result = edit.filter(|_| ok).unwrap_or(ToolResult::Output(text));
        turn.show(Activity::ToolFinished { id, ok, took: call.since.elapsed(), result });

        self.finished_any = true;
        self.repeats.add((&call.tool, &call.subject, &call.input, text));
        if let Err(halt) = self.repeats.end_round(&call.tool, &call.subject, turn) {
            self.circling = Some(halt);
        }
        if ok && mcp::worked_on_a_page(&call.tool, text) {
            turn.browser_used()?;
        }
        for image in images.iter().filter(|_| call.tool.contains("browser_")) {
            if let Some(extension) =
                image::guess_format(image).ok().and_then(|kind| kind.extensions_str().first())
            {
                turn.screenshot(image, extension)?;
            }
        }
        Ok(())
    }

    /// Closes the calls that the program's end left without a result.
    pub fn abandon(&mut self, turn: &Turn) {
        for (id, call) in self.open.drain() {
            let result = ToolResult::Output("Cut off before it finished.");
            turn.show(Activity::ToolFinished { id: &id, ok: false, took: call.since.elapsed(), result });
        }
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.open.contains_key(id)
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn finished_any(&self) -> bool {
        self.finished_any
    }
}
