//! What `doctor` prints: one entry for each thing that it checks, fit to paste into a bug report.

use std::process::ExitCode;

use color_eyre::eyre::Result;

use super::terminal::say;
use crate::{
    agent::builtin::header_values,
    host::Engine,
    run::{text::Secrets, words::error_text},
    sandbox::secrets_in_settings,
    settings::{AgentConfig, Config, expand_home},
};

/// A shorter part of a header is no credential, and would be blanked wherever it occurs by chance.
const SHORTEST_HEADER_SECRET: usize = 8;

pub struct Findings {
    failures: usize,
    /// Those of the environment, and those that the config itself holds.
    secrets: [Secrets; 2],
}

impl Findings {
    pub fn new(config: &Config) -> Self {
        let agents = config.agent_names().into_iter().filter_map(|name| config.agent(name).ok());
        let configured = agents.flat_map(|agent| secrets_of(&agent)).collect();
        Self { failures: 0, secrets: [Engine::secrets(config, None), Secrets::new(configured)] }
    }

    pub fn need(&mut self, subject: &str, outcome: Result<String>) {
        self.failures += usize::from(outcome.is_err());
        self.report(subject, outcome, "FAIL");
    }

    /// For what a run can do without.
    pub fn mention(&self, subject: &str, outcome: Result<String>) {
        self.report(subject, outcome, "--");
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(u8::from(self.failures > 0))
    }

    fn report(&self, subject: &str, outcome: Result<String>, if_bad: &str) {
        let (mark, detail) =
            outcome.map_or_else(|error| (if_bad, error_text(&error)), |detail| ("ok", detail));
        let detail = self.secrets.iter().fold(detail, |detail, secrets| secrets.redact(&detail).into_owned());
        let home = expand_home("~");
        let detail = match home.parent() {
            Some(_) => detail.replace(&*home.join("").to_string_lossy(), "~/"),
            None => detail,
        };
        say(format!("{mark:<4}  {subject:<11} {}", detail.replace('\n', &format!("\n{:18}", ""))));
    }
}

fn secrets_of(agent: &AgentConfig) -> Vec<String> {
    let headers = header_values(agent);
    let words = headers.iter().flat_map(|value| value.split_whitespace());
    let variables =
        agent.env.iter().flat_map(|(name, value)| secrets_in_settings(&format!("{name}={value}")));
    words.filter(|word| word.len() >= SHORTEST_HEADER_SECRET).map(str::to_owned).chain(variables).collect()
}
