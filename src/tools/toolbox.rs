//! The list of tools, and the way from a call to the tool that it names.

use std::time::{Duration, Instant};

use color_eyre::eyre::{Result, WrapErr, eyre};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Picture, SHELL_OUTPUT_LIMIT, Site, ToolOutput, bash,
    capture::Capture,
    edit,
    mcp::{Servers, retired_tools},
    read,
};
use crate::{
    model::ToolSpec,
    run::words::{clip, span},
    sandbox::Sandbox,
    settings::{McpServer, Prompts},
};

/// Ends the turn, so it is the agent's loop that answers it.
pub const END_TURN: &str = "end_turn";
const OWN_TOOLS: [&str; 5] = ["bash", "read", "write", "edit", END_TURN];

pub struct Toolbox {
    /// The time limit of a call that names none.
    time_limit: Duration,
    configured: Vec<McpServer>,
    /// Started when a step first needs them.
    servers: Option<Servers>,
}

impl Toolbox {
    pub fn new(configured: Vec<McpServer>, time_limit: Duration) -> Self {
        Self { time_limit, configured, servers: None }
    }

    pub async fn specs(&mut self, prompts: &Prompts, sandbox: &Sandbox) -> Result<Vec<ToolSpec>> {
        let limits = json!({
            "seconds": self.time_limit.as_secs(),
            "output_bytes": SHELL_OUTPUT_LIMIT,
            "page_bytes": read::PAGE_LIMIT,
        });
        let spec = |name: &str, required: &[&str], optional: &[(&str, &str)]| -> Result<_> {
            let fields = required.iter().map(|field| (*field, "string")).chain(optional.iter().copied());
            let properties: Value = fields.map(|(field, kind)| (field, json!({"type": kind}))).collect();
            Ok(ToolSpec {
                name: name.to_owned(),
                description: prompts.render(&format!("agent/{name}"), &limits)?,
                schema: json!({"type": "object", "properties": properties, "required": required}),
            })
        };
        let mut specs = vec![
            spec("bash", &["command"], &[("timeout", "integer")])?,
            spec("read", &["path"], &[("offset", "integer"), ("limit", "integer")])?,
            spec("write", &["path", "content"], &[])?,
            ToolSpec { schema: edit::schema(), ..spec("edit", &[], &[])? },
            spec(END_TURN, &[], &[])?,
        ];
        specs.extend(self.servers(sandbox).await?.specs());
        Ok(specs)
    }

    /// A failure is an outcome too, since the model can often fix it. Dropping the future ends the call.
    pub async fn run(&mut self, name: &str, input: &Value, site: Site<'_>) -> ToolOutput {
        let failed = |error| ToolOutput::failed(clip(&(site.redact)(&format!("{error:#}")), 2000));
        let began = Instant::now();
        let mut outcome = self.dispatch(name, input, site).await.unwrap_or_else(failed);
        // A name that was never offered is the model's own text.
        let offered =
            OWN_TOOLS.contains(&name) || self.servers.as_ref().is_some_and(|servers| servers.offers(name));
        let tool = if offered { name } else { "unknown" };
        tracing::debug!(tool, ok = outcome.ok, bytes = outcome.text.len(), took = ?began.elapsed(), "tool call ended");
        site.sandbox.take_notices().iter().for_each(|notice| outcome.note(notice));
        // The Anthropic API refuses an empty error.
        if outcome.text.trim().is_empty() && outcome.pictures.is_empty() {
            outcome.note("no output");
        }
        outcome
    }

    async fn dispatch(&mut self, name: &str, input: &Value, site: Site<'_>) -> Result<ToolOutput> {
        match name {
            "bash" => bash::run(arguments(input)?, self.time_limit, site).await,
            "read" => read::run(arguments(input)?, site).await,
            "write" => edit::write(arguments(input)?, site).await,
            "edit" => edit::replace(arguments(input)?, site).await,
            _ => self.call_server(name, input, site).await,
        }
    }

    async fn call_server(&mut self, name: &str, input: &Value, site: Site<'_>) -> Result<ToolOutput> {
        let limit = self.time_limit;
        let servers = self.servers(site.sandbox).await?;
        let may_be_retired = !servers.offers(name) && servers.offers("browser_run");
        let call = match retired_tools::replacement(name, input).filter(|_| may_be_retired) {
            Some(Ok((name, input))) => servers.call(name, input),
            Some(Err(advice)) => return Err(eyre!(advice)),
            None => servers.call(name, input.clone()),
        };
        let Ok(answer) = tokio::time::timeout(limit, call).await else {
            self.leave();
            return Err(eyre!("No answer came within {}. The next call restarts the server.", span(limit)));
        };
        let mut capture = Capture::new(site, &format!("{name} {input}"), read::PAGE_LIMIT);
        capture.push(answer.text.as_bytes())?;
        let mut outcome = ToolOutput {
            ok: answer.ok,
            used_browser: answer.used_browser,
            ..ToolOutput::done(capture.finish()?)
        };
        for bytes in answer.images {
            match tokio::task::spawn_blocking(|| Picture::fit(bytes)).await? {
                Ok(picture) => outcome.pictures.push(picture),
                Err(error) => outcome.note(&format!("an image was left out: {error}")),
            }
        }
        Ok(outcome)
    }

    async fn servers(&mut self, sandbox: &Sandbox) -> Result<&Servers> {
        let servers = match self.servers.take() {
            Some(servers) => servers,
            None => Servers::start(&self.configured, &OWN_TOOLS, sandbox).await?,
        };
        Ok(self.servers.insert(servers))
    }

    /// Ends the MCP servers.
    pub fn leave(&mut self) {
        self.servers = None;
    }
}

fn arguments<T: DeserializeOwned>(input: &Value) -> Result<T> {
    serde_path_to_error::deserialize(input).wrap_err("The arguments are wrong, so nothing was done")
}

/// What a call acts on: its command, script, path or address, or else all its arguments.
pub fn subject(input: &Value) -> String {
    const NAMES: [&str; 9] =
        ["command", "script", "file_path", "pattern", "path", "url", "element", "query", "description"];
    let named = NAMES.into_iter().find_map(|field| input[field].as_str());
    match named {
        // Saved scripts all begin with the same imports.
        Some(subject) if let Some(check) = input["save"].as_str() => format!("{check}: {subject}"),
        Some(subject) => subject.to_owned(),
        None if input.as_object().is_none_or(|fields| fields.is_empty()) => String::new(),
        None => input.to_string(),
    }
}
