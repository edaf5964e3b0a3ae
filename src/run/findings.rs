//! The ledger that follows each finding from round to round.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{Assessment, Change, Finding, FindingId, State, Step, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum FindingStatus {
    New,
    Repeated,
    Fixed,
    Dismissed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LedgerEntry {
    pub id: FindingId,
    pub status: FindingStatus,
    /// Its latest wording.
    pub finding: Finding,
    /// How many gradings reported it.
    pub times: u32,
    /// The sprint that first reported it.
    pub sprint: u32,
    /// The grading that last changed its status.
    pub step: StepId,
    /// The operator's reason for dismissing it or opening it again.
    pub ruling: Option<String>,
}

impl LedgerEntry {
    pub fn is_open(&self) -> bool {
        matches!(self.status, FindingStatus::New | FindingStatus::Repeated)
    }
}

impl State {
    /// Every finding on the active path, oldest first.
    pub fn findings(&self) -> Vec<LedgerEntry> {
        self.findings_through(StepId(u32::MAX))
    }

    /// The ledger as it stood after step `last` of the active path.
    pub fn findings_through(&self, last: StepId) -> Vec<LedgerEntry> {
        let mut ledger = Ledger::default();
        let mut path =
            self.active_path().filter(|step| step.id <= last && step.grading().is_some()).peekable();
        while let Some(step) = path.next() {
            // A regrade takes the place of the grading before it, so nothing counts twice.
            if !(step.was_repeated() && step.rulings().is_empty() && path.peek().is_some()) {
                ledger.enter(step);
            }
        }
        ledger.entries
    }

    /// Gives each finding its identity: the one it names or shares a title with, else a new one.
    pub fn identify_findings(&self, assessment: &mut Assessment) {
        let earlier = |step: &'_ Step| step.grading().map(|grading| grading.assessment.findings.clone());
        let numbers = self.steps.iter().filter_map(earlier).flatten();
        let mut last: u32 =
            numbers.filter_map(|finding| finding.id?.strip_prefix('N')?.parse().ok()).max().unwrap_or(0);
        let mut by_title: HashMap<_, _> = HashMap::new();
        let mut known = HashSet::new();
        for finding in self.active_path().filter_map(earlier).flatten() {
            known.extend(finding.id.clone());
            by_title.extend(finding.id.map(|id| (comparable(&finding.title), id)));
        }
        let mut taken = HashSet::new();
        for finding in &mut assessment.findings {
            let named = finding.id.take().filter(|id| known.contains(id));
            let same = named.or_else(|| by_title.get(&comparable(&finding.title)).cloned());
            finding.id = Some(same.filter(|id| taken.insert(id.clone())).unwrap_or_else(|| {
                last += 1;
                format!("N{last}").into()
            }));
        }
    }
}

fn comparable(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[derive(Default)]
struct Ledger {
    entries: Vec<LedgerEntry>,
    places: HashMap<FindingId, usize>,
}

impl Ledger {
    fn enter(&mut self, step: &Step) {
        let Some(assessment) = step.grading().map(|grading| &grading.assessment) else { return };
        for finding in &assessment.findings {
            self.report(step, finding);
        }
        for entry in self.entries.iter_mut().filter(|entry| entry.is_open() && entry.step != step.id) {
            // Nobody is asked to test beyond the contract, so there silence proves nothing.
            if !entry.finding.beyond_contract || assessment.fixed.contains(&entry.id) {
                (entry.status, entry.step) = (FindingStatus::Fixed, step.id);
            }
        }
        for ruling in step.rulings() {
            for change in &ruling.changes {
                let Change::Finding { id, dismissed } = change else { continue };
                let Some(entry) = self.places.get(id).map(|place| &mut self.entries[*place]) else {
                    continue;
                };
                entry.status = if *dismissed { FindingStatus::Dismissed } else { FindingStatus::Repeated };
                (entry.step, entry.ruling) = (step.id, Some(ruling.reason.clone()));
            }
        }
    }

    fn report(&mut self, step: &Step, finding: &Finding) {
        let Some(id) = &finding.id else { return };
        let place = *self.places.entry(id.clone()).or_insert(self.entries.len());
        match self.entries.get_mut(place) {
            Some(entry) if entry.status == FindingStatus::Dismissed => {}
            Some(entry) => {
                (entry.status, entry.step, entry.finding) =
                    (FindingStatus::Repeated, step.id, finding.clone());
                entry.times += 1;
            }
            None => self.entries.push(LedgerEntry {
                id: id.clone(),
                status: FindingStatus::New,
                finding: finding.clone(),
                times: 1,
                sprint: step.sprint_number,
                step: step.id,
                ruling: None,
            }),
        }
    }
}
