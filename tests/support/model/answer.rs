//! A scripted reply fitted to its request: the part of answering that every API shares.

use std::io;

use serde_json::{Value, json};

use super::bill::Tokens;
use super::http::Connection;
use super::reply::{Call, Fault, Problem, Reply};
use super::request::Request;

/// Codex's one way to a shell for a GPT-6 model. It is a custom tool, whose input is JavaScript.
pub const SCRIPT_TOOL: &str = "exec";

pub struct Answer<'a> {
    pub request: &'a Request,
    /// Makes ids unique.
    pub number: usize,
    pub reply: Reply,
    pub calls: Vec<ToolCall>,
    /// By its Anthropic name.
    pub stop: String,
    pub tokens: Tokens,
    /// Told how many output tokens are owed so far.
    pub bill_output: &'a dyn Fn(u64),
}

pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl ToolCall {
    pub fn fragments(&self) -> [&str; 3] {
        let (head, tail) = self.arguments.split_at(self.arguments.floor_char_boundary(9));
        ["", head, tail]
    }
}

impl<'a> Answer<'a> {
    pub fn new(
        request: &'a Request,
        number: usize,
        reply: Reply,
        prompt: Tokens,
        bill: &'a dyn Fn(u64),
    ) -> Self {
        let output = reply.output_tokens.min(request.max_tokens().unwrap_or(u64::MAX));
        let named = reply.calls.iter().map(|call| name_call(call, &request.tools())).enumerate();
        let mut calls: Vec<_> = named
            .map(|(index, (name, arguments))| ToolCall { id: format!("{number}_{index}"), name, arguments })
            .collect();
        let mut stop =
            reply.stop.as_deref().unwrap_or(if calls.is_empty() { "end_turn" } else { "tool_use" });
        if output < reply.output_tokens {
            stop = "max_tokens";
            if let Some(ToolCall { arguments, .. }) = calls.last_mut() {
                arguments.truncate(arguments.floor_char_boundary(arguments.len() / 2));
            }
        }
        let (stop, tokens) = (stop.to_owned(), Tokens { output, ..prompt });
        Self { request, number, reply, calls, stop, tokens, bill_output: bill }
    }

    /// Passes on each piece of the text, and returns all of it. `send` is also told if a piece is the first.
    pub fn speak(&mut self, mut send: impl FnMut(&str, bool) -> io::Result<()>) -> io::Result<String> {
        let mut said = String::new();
        for piece in self.reply.pieces.by_ref().filter(|piece| !piece.is_empty()) {
            (self.bill_output)(((said.len() + piece.len()) as u64).div_ceil(4).min(self.tokens.output));
            send(&piece, said.is_empty())?;
            said += &piece;
        }
        if let Some(latch) = &self.reply.latch {
            latch.hold();
        }
        Ok(said)
    }

    /// Fails as scripted, or else bills the whole reply so that it may be closed.
    pub fn conclude(&self, out: &mut Connection, error: impl FnOnce(&Problem) -> Value) -> io::Result<()> {
        match self.reply.fault {
            None => {
                (self.bill_output)(self.tokens.output);
                return Ok(());
            }
            Some(Fault::StreamError) => out.event(&error(&self.reply.problem)).and_then(|()| out.end())?,
            Some(Fault::EndedEarly) => out.end()?,
            Some(Fault::Silent) => out.wait_for_hang_up()?,
            Some(_) => {}
        }
        Err(io::ErrorKind::ConnectionAborted.into())
    }

    pub fn cache_details(&self) -> Value {
        json!({"cached_tokens": self.tokens.read, "cache_write_tokens": self.tokens.write_short})
    }
}

fn name_call(call: &Call, offered: &[&str]) -> (String, String) {
    let find = |wanted: &str| {
        let fits =
            |name: &&&str| name.rsplit("__").next().is_some_and(|own| own.eq_ignore_ascii_case(wanted));
        offered.iter().find(fits).map_or(wanted, |name| name).to_owned()
    };
    match call {
        Call::Shell(command) if offered.contains(&"exec_command") => {
            ("exec_command".into(), json!({"cmd": command}).to_string())
        }
        Call::Shell(command) if offered.contains(&SCRIPT_TOOL) => (
            SCRIPT_TOOL.into(),
            format!("text((await tools.exec_command({})).output)", json!({"cmd": command})),
        ),
        Call::Shell(command) => (find("bash"), json!({"command": command}).to_string()),
        Call::Tool { name, arguments } => (find(name), arguments.clone()),
    }
}
