//! The files that agents hand over, and what makes each valid. An error has a line for each fault.

use std::{collections::HashSet, sync::Arc};

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{Criteria, FindingId, ItemId, Score, all_valid};

/// The largest handoff file that is read.
pub const HANDOFF_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub goal: String,
    pub items: Arc<[Item]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature {
    pub id: String,
    pub title: String,
    /// How a person would check it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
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

    pub fn amended(&self, amendments: &[Item]) -> Self {
        let mut items = self.items.to_vec();
        for amendment in amendments {
            match items.iter_mut().find(|item| item.id == amendment.id) {
                Some(item) => item.clone_from(amendment),
                None => items.push(amendment.clone()),
            }
        }
        Self { goal: self.goal.clone(), items: items.into() }
    }

    pub fn validate(&self) -> Result<(), String> {
        all_valid([
            filled("goal", &self.goal),
            require(!self.items.is_empty(), || "items is empty".to_owned()),
            validate_items("items", &self.items),
        ])
    }
}

fn validate_items(list: &str, items: &[Item]) -> Result<(), String> {
    let fields = items.iter().flat_map(|item| {
        [
            filled(&format!("the behaviour of item {}", item.id), &item.behaviour),
            filled(&format!("the check of item {}", item.id), &item.check),
        ]
    });
    all_valid([distinct(list, items.iter().map(|item| &*item.id))].into_iter().chain(fields))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub agree: bool,
    #[serde(default)]
    pub objections: Vec<Objection>,
    /// Items that replace those of the same id, or else are added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objection {
    pub item: Option<ItemId>,
    pub text: String,
}

impl Review {
    pub fn validate(&self) -> Result<(), String> {
        let objections = self.objections.iter().enumerate();
        all_valid([
            require(self.agree || !self.objections.is_empty(), || {
                "agree is false but objections is empty; say what must change, or agree with amendments"
                    .to_owned()
            }),
            all_valid(
                objections.map(|(at, objection)| filled(&format!("objections[{at}].text"), &objection.text)),
            ),
            validate_items("amendments", &self.amendments),
        ])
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
    /// Saved checks that this work rightly invalidates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outdated: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_tests: Vec<RemovedTest>,
}

/// A test of the project's check that the generator removed, renamed or skipped on purpose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemovedTest {
    /// A final `*` stands for any ending.
    pub name: String,
    pub reason: String,
}

impl RemovedTest {
    pub fn covers(&self, name: &str) -> bool {
        self.name.strip_suffix('*').map_or(self.name == name, |start| name.starts_with(start))
    }
}

impl BuildReport {
    pub fn validate(&self) -> Result<(), String> {
        let removed = self.removed_tests.iter().enumerate().flat_map(|(at, test)| {
            [("name", &test.name), ("reason", &test.reason)]
                .map(|(field, text)| filled(&format!("removed_tests[{at}].{field}"), text))
        });
        all_valid([filled("summary", &self.summary)].into_iter().chain(removed))
    }
}

/// `verdict.json`: what the evaluator saw. Whether that passes is for the harness to say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub scores: Vec<GivenScore>,
    pub items: Vec<ItemResult>,
    pub findings: Vec<Finding>,
    /// Earlier findings that it checked and found fixed.
    #[serde(default)]
    pub fixed: Vec<FindingId>,
    /// Its ruling on each saved check that the generator called outdated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outdated: Vec<CheckRuling>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRuling {
    pub check: String,
    pub retire: bool,
    pub reason: String,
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
    /// A file's name in `out/checks/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// That check covers only part of the item, so it is kept as a guard.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Severity {
    Blocker,
    Major,
    Minor,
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
    /// One that has none is unrated, and fails nothing by itself.
    pub severity: Option<Severity>,
    /// A file's name in `out/checks/`.
    pub check: Option<String>,
    /// It lies outside what was agreed for this sprint.
    #[serde(default)]
    pub beyond_contract: bool,
    /// Something that an earlier sprint delivered no longer works. That fails the round.
    #[serde(default)]
    pub regression: bool,
}

impl Finding {
    /// While it is open, no round passes.
    pub fn is_serious(&self) -> bool {
        matches!(self.severity, Some(Severity::Blocker | Severity::Major))
    }

    pub fn severity_name(&self) -> &'static str {
        self.severity.map_or("unrated", |severity| severity.into_str())
    }
}

impl Assessment {
    /// It must answer `items`, and may answer those that are `optional`.
    pub fn validate(&self, criteria: &Criteria, items: &[Item], optional: &[&ItemId]) -> Result<(), String> {
        let scored = self.scores.iter().map(|score| &*score.criterion);
        let has_items = !(items.is_empty() && optional.is_empty());
        let answered =
            self.items.iter().filter(|item| has_items && !optional.contains(&&item.id)).map(|item| &*item.id);
        let findings = self.findings.iter().enumerate();
        all_valid([
            covers("scores", "criterion", scored, criteria.criteria.iter().map(|criterion| &*criterion.id)),
            covers("items", "item", answered, items.iter().map(|item| &*item.id)),
            all_valid(findings.map(|(at, finding)| filled(&format!("findings[{at}].title"), &finding.title))),
        ])
    }
}

pub(super) fn require(holds: bool, error: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(error()) }
}

/// The longest prompt, note or reason that is accepted.
pub const TEXT_BYTES: usize = 256 << 10;

pub fn check_text(what: &str, text: &str) -> Result<(), String> {
    if text.len() > TEXT_BYTES {
        return Err(format!(
            "{what} is {} KiB long; the limit is {} KiB",
            text.len() >> 10,
            TEXT_BYTES >> 10
        ));
    }
    filled(what, text)
}

pub(super) fn filled(what: &str, text: &str) -> Result<(), String> {
    if text.trim().is_empty() { Err(format!("{what} is empty")) } else { Ok(()) }
}

pub(super) fn distinct<'a>(list: &str, ids: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = HashSet::new();
    all_valid(ids.map(|id| {
        filled(&format!("an id in {list}"), id)?;
        require(seen.insert(id), || format!("{list} has {id:?} twice"))
    }))
}

fn covers<'a>(
    list: &str,
    noun: &str,
    given: impl Iterator<Item = &'a str> + Clone,
    wanted: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), String> {
    let (has, known): (HashSet<_>, HashSet<_>) = (given.clone().collect(), wanted.clone().collect());
    let missing: Vec<_> = wanted.filter(|id| !has.contains(id)).map(|id| format!("{id:?}")).collect();
    let unknown = given.clone().filter(|id| !known.contains(id));
    all_valid([
        distinct(list, given),
        require(missing.is_empty(), || format!("{list} has no entry for {noun} {}", missing.join(", "))),
        all_valid(
            unknown.map(|id| Err(format!("{list} has an entry for {id:?}, but there is no such {noun}"))),
        ),
    ])
}
