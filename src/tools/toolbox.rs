//! The list of tools, and the way from a call to the tool that it names.

use std::time::Duration;

use color_eyre::eyre::{Result, WrapErr, bail};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Outcome, Site, bash, edit, read};
use crate::{
    model::ToolSpec,
    sandbox::Sandbox,
    settings::{McpServer, Prompts},
};

pub struct Toolbox {
    /// The time limit of a call that names none.
    time_limit: Duration,
    configured: Vec<McpServer>,
}

impl Toolbox {
    pub fn new(configured: Vec<McpServer>, time_limit: Duration) -> Self {
        Self { time_limit, configured }
    }

    pub async fn specs(&mut self, prompts: &Prompts, _sandbox: &Sandbox) -> Result<Vec<ToolSpec>> {
        let spec = |name: &str, required: &[&str], optional: &[(&str, &str)]| -> Result<_> {
            let fields = required.iter().map(|field| (*field, "string")).chain(optional.iter().copied());
            let properties: Value = fields.map(|(field, kind)| (field, json!({"type": kind}))).collect();
            Ok(ToolSpec {
                name: name.to_owned(),
                description: prompts
                    .render(&format!("agent/{name}"), json!({"seconds": self.time_limit.as_secs()}))?,
                schema: json!({"type": "object", "properties": properties, "required": required}),
            })
        };
        let specs = vec![
            spec("bash", &["command"], &[("timeout", "integer")])?,
            spec("read", &["path"], &[("offset", "integer"), ("limit", "integer")])?,
            spec("write", &["path", "content"], &[])?,
            spec("edit", &["path", "old", "new"], &[("all", "boolean")])?,
        ];
        Ok(specs)
    }

    /// A failure is an outcome too, since the model can often mend it. Dropping the future ends the call.
    pub async fn run(&mut self, name: &str, input: &Value, site: Site<'_>) -> Outcome {
        let outcome = self.dispatch(name, input, site).await;
        outcome.unwrap_or_else(|error| Outcome::failed((site.redact)(&clip(&format!("{error:#}"), 2000))))
    }

    async fn dispatch(&mut self, name: &str, input: &Value, site: Site<'_>) -> Result<Outcome> {
        match name {
            "bash" => bash::run(arguments(input)?, self.time_limit, site).await,
            "read" => read::run(arguments(input)?, site).await,
            "write" => edit::write(arguments(input)?, site.sandbox).await,
            "edit" => edit::replace(arguments(input)?, site.sandbox).await,
            _ => bail!("There is no tool named {name} {}", self.configured.len()),
        }
    }

    /// Forgets the servers of a sandbox that is closing.
    pub fn leave(&mut self) {}
}
use crate::run::words::clip;

fn arguments<T: DeserializeOwned>(input: &Value) -> Result<T> {
    serde_path_to_error::deserialize(input).wrap_err("The arguments are wrong, so nothing was done")
}

/// What a call acts on: its command, path or address, or else all its arguments.
pub fn subject(input: &Value) -> String {
    let named = ["command", "path", "url", "element"].into_iter().find_map(|field| input[field].as_str());
    match named {
        Some(subject) => subject.to_owned(),
        None if input.as_object().is_none_or(|fields| fields.is_empty()) => String::new(),
        None => input.to_string(),
    }
}
