//! The files that agents hand over, and what makes each valid.

use std::collections::HashSet;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use strum::{Display, IntoStaticStr};

use super::{Criteria, FindingId, ItemId, Score};

/// The largest handoff file that is read.
pub const HANDOFF_BYTES: u64 = 4 << 20;

/// Reads JSON that an agent or the operator wrote. The error names the field and the line.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    let value = serde_path_to_error::deserialize(&mut json).map_err(|error| error.to_string())?;
    json.end().map_err(|error| error.to_string())?;
    Ok(value)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub goal: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: ItemId,
    #[serde(alias = "behavior")]
    pub behaviour: String,
    pub check: String,
}

impl Item {
    /// `added` or `changed`, if it differs from the draft before.
    pub fn change_since(&self, before: &Contract) -> Option<&'static str> {
        match before.items.iter().find(|old| old.id == self.id) {
            None => Some("added"),
            Some(old) => (old != self).then_some("changed"),
        }
    }
}

impl Contract {
    /// Each item that was `added`, `changed` or `struck`.
    pub fn changes_since<'a>(&'a self, before: &'a Self) -> Vec<(&'static str, &'a Item)> {
        let kept = self.items.iter().filter_map(|item| Some((item.change_since(before)?, item)));
        let struck = before.items.iter().filter(|old| self.items.iter().all(|item| item.id != old.id));
        kept.chain(struck.map(|item| ("struck", item))).collect()
    }

    pub fn validate(&self) -> Result<(), String> {
        filled("goal", &self.goal)?;
        if distinct("items", self.items.iter().map(|item| &*item.id))?.is_empty() {
            return Err("items is empty".to_owned());
        }
        self.items.iter().try_for_each(|item| {
            filled(&format!("the behaviour of item {}", item.id), &item.behaviour)?;
            filled(&format!("the check of item {}", item.id), &item.check)
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub agree: bool,
    pub objections: Vec<Objection>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub item: Option<ItemId>,
    pub text: String,
}

impl Review {
    pub fn validate(&self) -> Result<(), String> {
        if !self.agree && self.objections.is_empty() {
            return Err("agree is false but objections is empty; say what must change".to_owned());
        }
        self.objections.iter().try_for_each(|objection| filled("an objection's text", &objection.text))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Approach {
    Refine,
    Pivot,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildReport {
    pub summary: String,
    /// The command with which a person would try the result.
    pub run: Option<String>,
    pub approach: Option<Approach>,
}

impl BuildReport {
    pub fn validate(&self) -> Result<(), String> {
        filled("summary", &self.summary)
    }
}

/// `verdict.json`: what the evaluator saw. Whether that passes is for the harness to say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub scores: Vec<GivenScore>,
    pub items: Vec<ItemResult>,
    pub findings: Vec<Finding>,
    /// Carried-over findings that it checked and found fixed.
    #[serde(default)]
    pub fixed: Vec<FindingId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenScore {
    pub criterion: String,
    pub score: Score,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemResult {
    pub id: ItemId,
    pub passed: bool,
    pub evidence: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The evaluator names an earlier finding here; the harness fills in the rest.
    pub id: Option<FindingId>,
    pub title: String,
    pub detail: String,
    pub location: Option<String>,
    /// The name of the screenshot that shows it.
    pub screenshot: Option<String>,
    /// It carries over to later sprints instead of holding up this one.
    #[serde(default)]
    pub beyond_contract: bool,
    /// Something that an earlier sprint delivered no longer works. That fails the round.
    #[serde(default)]
    pub regression: bool,
}

impl Assessment {
    pub fn validate(&self, criteria: &Criteria, items: &[Item]) -> Result<(), String> {
        let scored = distinct("scores", self.scores.iter().map(|score| &*score.criterion))?;
        covers("scores", "criterion", scored, criteria.criteria.iter().map(|criterion| &*criterion.id))?;
        if !items.is_empty() {
            let checked = distinct("items", self.items.iter().map(|item| &*item.id))?;
            covers("items", "item", checked, items.iter().map(|item| &*item.id))?;
        }
        self.findings.iter().try_for_each(|finding| filled("a finding's title", &finding.title))
    }
}

pub(super) fn filled(what: &str, text: &str) -> Result<(), String> {
    if text.trim().is_empty() { Err(format!("{what} is empty")) } else { Ok(()) }
}

pub(super) fn distinct<'a>(
    list: &str,
    ids: impl Iterator<Item = &'a str>,
) -> Result<HashSet<&'a str>, String> {
    let mut seen = HashSet::new();
    for id in ids {
        filled(&format!("an id in {list}"), id)?;
        if !seen.insert(id) {
            return Err(format!("{list} has {id:?} twice"));
        }
    }
    Ok(seen)
}

fn covers<'a>(
    list: &str,
    noun: &str,
    mut given: HashSet<&'a str>,
    wanted: impl Iterator<Item = &'a str>,
) -> Result<(), String> {
    let missing: Vec<_> = wanted.filter(|id| !given.remove(id)).map(|id| format!("{id:?}")).collect();
    if !missing.is_empty() {
        return Err(format!("{list} has no entry for {noun} {}", missing.join(", ")));
    }
    match given.iter().min() {
        Some(unknown) => Err(format!("{list} has an entry for {unknown:?}, but there is no such {noun}")),
        None => Ok(()),
    }
}
