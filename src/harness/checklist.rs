//! The feature list in the repository, of which an agent may change `passes` and nothing else.

use std::collections::HashSet;

use color_eyre::eyre::{Result, WrapErr};
use serde::{Deserialize, Serialize};

use super::exchange;
use crate::{
    run::{Feature, Plan, all_valid},
    sandbox::Sandbox,
};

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
    let entry = |feature: &Feature| Entry {
        id: feature.id.clone(),
        title: feature.title.clone(),
        steps: feature.steps.clone(),
        passes: passing.contains(&feature.id),
    };
    plan.features.iter().map(entry).collect()
}

/// Puts the list, all failing, and a progress file beside the initializer's work.
pub async fn begin(sandbox: &Sandbox, list: &str, plan: &Plan) -> Result<()> {
    if sandbox.open_file(PROGRESS).await.is_err() {
        sandbox
            .write(PROGRESS, b"# Progress\n")
            .await
            .wrap_err_with(|| format!("{PROGRESS} cannot be written"))?;
    }
    write(sandbox, list, &entries(plan, &HashSet::new())).await
}

/// Brings the file in line with the journal, which the operator's edits change first.
pub async fn write(sandbox: &Sandbox, list: &str, entries: &[Entry]) -> Result<()> {
    if entries.is_empty()
        || exchange::json(sandbox, list, |_| Ok(())).await.is_ok_and(|found: Vec<Entry>| found == entries)
    {
        return Ok(());
    }
    let json = serde_json::to_string_pretty(entries)? + "\n";
    sandbox.write(list, json.as_bytes()).await.wrap_err_with(|| format!("{list} cannot be written"))
}

/// The features whose `passes` the agent changed. It may set that of its `own` to true, and any to false.
pub async fn flips(
    sandbox: &Sandbox,
    list: &str,
    before: &[Entry],
    own: &[&Feature],
) -> Result<Vec<(String, bool)>, String> {
    if before.is_empty() {
        return Ok(Vec::new());
    }
    let after = exchange::json(sandbox, list, |after: &Vec<Entry>| validate(before, after, own)).await?;
    let flipped = after.into_iter().zip(before).filter(|(now, was)| now.passes != was.passes);
    Ok(flipped.map(|(now, _)| (now.id, now.passes)).collect())
}

fn validate(before: &[Entry], after: &[Entry], own: &[&Feature]) -> Result<(), String> {
    let altered =
        |fault: String| Err(format!("only `passes` may change, but {fault}; put it back as it was"));
    let find = |list: &[Entry], id: &str| list.iter().position(|entry| entry.id == id);
    let mut results = Vec::new();
    for was in before {
        let (id, now) = (&was.id, find(after, &was.id).map(|place| &after[place]));
        match now {
            None => results.push(altered(format!("feature {id:?} was removed"))),
            Some(now) if (&now.title, &now.steps) != (&was.title, &was.steps) => {
                results.push(altered(format!("feature {id:?} was changed")));
            }
            Some(_) => {}
        }
        if now.is_some_and(|now| now.passes && !was.passes) && own.iter().all(|feature| feature.id != *id) {
            results.push(Err(format!("feature {id:?} is not this step's, so its `passes` must stay false")));
        }
    }
    let added = after.iter().filter(|now| find(before, &now.id).is_none());
    results.extend(added.map(|now| altered(format!("feature {:?} was added", now.id))));
    if !after.iter().filter_map(|now| find(before, &now.id)).is_sorted_by(|a, b| a < b) {
        results.push(altered("features were moved or repeated".to_owned()));
    }
    all_valid(results)
}
