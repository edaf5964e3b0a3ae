//! Codex's own settings: what the user chose there, and keeping it from reading a project's.

use std::path::Path;

use color_eyre::eyre::{Result, WrapErr};
use serde_json::{Map, Value, json};

use crate::{
    agent::external::{environment, read_if_present},
    sandbox::Launch,
    settings::{AgentConfig, Config, Login},
};

/// The adapter lays this JSON object over Codex's config.
const VARIABLE: &str = "CODEX_CONFIG";
const EFFORT_KEY: &str = "model_reasoning_effort";

pub fn is_codex(definition: &AgentConfig) -> bool {
    definition.runs("codex-acp")
}

/// Whether the user has given Codex an effort. A file that cannot be read has already stopped the launch.
pub fn names_effort(definition: &AgentConfig, config: &Config) -> bool {
    let file = read_if_present(&Login::CodexSettings.path()).ok().flatten();
    let file = file.and_then(|text| toml::from_str::<Value>(&text).ok());
    let variable = environment(definition, config).get(VARIABLE).and_then(|text| text.parse().ok());
    file.iter().chain(&variable).any(|settings| {
        let profile = &settings["profiles"][settings["profile"].as_str().unwrap_or_default()];
        settings[EFFORT_KEY].is_string() || profile[EFFORT_KEY].is_string()
    })
}

pub fn ignoring_project(mut launch: Launch, workdir: &Path) -> Result<Launch> {
    let own = launch.env.extract_if(.., |(name, _)| name == VARIABLE).last();
    let own = own.map(|(_, text)| serde_json::from_slice(text.as_encoded_bytes())).transpose();
    let mut config: Map<String, Value> =
        own.wrap_err_with(|| format!("{VARIABLE} is not a JSON object"))?.unwrap_or_default();
    // The adapter trusts any folder that has no entry, and Codex then loads its `.codex`.
    let untrusted =
        |folder: &Path| (folder.to_string_lossy().into_owned(), json!({"trust_level": "untrusted"}));
    config.insert("projects".to_owned(), workdir.ancestors().map(untrusted).collect::<Map<_, _>>().into());
    config.insert("project_doc_max_bytes".to_owned(), 0.into());
    config.insert("skills.include_instructions".to_owned(), false.into());
    Ok(launch.env(VARIABLE, Value::from(config).to_string()))
}
