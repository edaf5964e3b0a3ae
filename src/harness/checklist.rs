//! The feature list in the repository, of which an agent may change `passes` and nothing else.

use std::collections::HashSet;

use color_eyre::eyre::{Result, WrapErr};
use serde::{Deserialize, Serialize};

use super::exchange;
use crate::{
    run::{Plan, parse_json},
    sandbox::Sandbox,
};

const LIST: &str = "feature_list.json";
const PROGRESS: &str = "progress.md";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    id: String,
    title: String,
    steps: Vec<String>,
    passes: bool,
}

pub fn entries(plan: &Plan, passing: &HashSet<String>) -> Vec<Entry> {
    let entry = |feature: &crate::run::Feature| Entry {
        id: feature.id.clone(),
        title: feature.title.clone(),
        steps: feature.steps.clone(),
        passes: passing.contains(&feature.id),
    };
    plan.features.iter().map(entry).collect()
}

/// Puts the list, all failing, and a progress file beside the initializer's work.
pub async fn begin(sandbox: &Sandbox, plan: &Plan) -> Result<()> {
    if sandbox.open_file(PROGRESS).await.is_err() {
        sandbox
            .write(PROGRESS, b"# Progress\n")
            .await
            .wrap_err_with(|| format!("{PROGRESS} cannot be written"))?;
    }
    write(sandbox, &entries(plan, &HashSet::new())).await
}

/// Brings the file in line with the journal, which the operator's edits change first.
pub async fn write(sandbox: &Sandbox, entries: &[Entry]) -> Result<()> {
    if entries.is_empty() || read(sandbox).await.is_ok_and(|found| found == entries) {
        return Ok(());
    }
    let json = serde_json::to_string_pretty(entries)? + "\n";
    sandbox.write(LIST, json.as_bytes()).await.wrap_err_with(|| format!("{LIST} cannot be written"))
}

async fn read(sandbox: &Sandbox) -> Result<Vec<Entry>, String> {
    parse_json(&exchange::text(sandbox, LIST).await?).map_err(|error| format!("{LIST}: {error}"))
}

/// The features whose `passes` the agent changed.
pub async fn flips(sandbox: &Sandbox, before: &[Entry]) -> Result<Vec<(String, bool)>, String> {
    if before.is_empty() {
        return Ok(Vec::new());
    }
    let after = read(sandbox).await?;
    let altered = before.iter().enumerate().find(|(place, was)| {
        after
            .get(*place)
            .is_none_or(|now| (&now.id, &now.title, &now.steps) != (&was.id, &was.title, &was.steps))
    });
    let fault = match (altered, after.get(before.len())) {
        (Some((_, was)), _) => format!("feature {:?} was changed, moved or removed", was.id),
        (None, Some(extra)) => format!("feature {:?} was added", extra.id),
        (None, None) => {
            let flipped = after.into_iter().zip(before).filter(|(now, was)| now.passes != was.passes);
            return Ok(flipped.map(|(now, _)| (now.id, now.passes)).collect());
        }
    };
    Err(format!("{LIST}: only `passes` may change, but {fault}; put it back as it was"))
}
