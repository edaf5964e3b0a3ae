//! The ledger that follows each finding from round to round.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{
    Assessment, Change, CheckId, Finding, FindingId, Grading, Replayed, State, Step, StepId, Subject,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum FindingStatus {
    New,
    Repeated,
    /// The latest grading did not say whether it is still there.
    Unconfirmed,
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
    /// The step that last changed its status.
    pub step: StepId,
    /// The operator's reason for dismissing it or opening it again.
    pub ruling: Option<String>,
    /// The saved check that fails for as long as it is there.
    pub check: Option<CheckId>,
}

impl LedgerEntry {
    pub fn is_open(&self) -> bool {
        matches!(self.status, FindingStatus::New | FindingStatus::Repeated | FindingStatus::Unconfirmed)
    }
}

impl State {
    /// Every finding on the active path, oldest first.
    pub fn findings(&self) -> Vec<LedgerEntry> {
        self.head().map(|head| self.findings_at(head)).unwrap_or_default()
    }

    /// The ledger as it stood after `last`.
    pub fn findings_at(&self, last: &Step) -> Vec<LedgerEntry> {
        let mut ledger = FindingLedger::default();
        let path = self.steps_to(last);
        let latest = path.clone().filter(|step| step.grading().is_some()).last().map(|step| step.id);
        for step in path {
            step.replayed().inspect(|replayed| ledger.enter_results(step, replayed));
            // A regrade takes the place of the grading before it, so nothing counts twice.
            if !is_replaced(step) || Some(step.id) == latest {
                ledger.enter(step);
            }
        }
        ledger.entries
    }

    /// The open findings that the grading `step` is asked about. A grading that it replaces may add to them, but its
    /// word that a serious one is fixed or minor no longer counts.
    pub(super) fn findings_to_settle(&self, step: &Step) -> Vec<LedgerEntry> {
        let before = self.lineage(step).skip(1).find(|earlier| !is_replaced(earlier));
        let mut open = before.map(|before| self.findings_at(before)).unwrap_or_default();
        open.retain(|entry| entry.is_open() && entry.finding.is_serious());
        let mut others = self.findings_at(step);
        others.retain(|entry| entry.is_open() && open.iter().all(|serious| serious.id != entry.id));
        [open, others].concat()
    }

    /// Gives each finding its identity: the one it names or shares a title with, else a new one.
    pub fn identify_findings(&self, step: &Step, assessment: &mut Assessment) {
        let mut last = last_number(self.steps.iter().flat_map(reported));
        let mut by_title: HashMap<_, _> = HashMap::new();
        let mut known = HashSet::new();
        for finding in self.steps_to(step).flat_map(reported) {
            known.extend(finding.id.clone());
            by_title.extend(finding.id.clone().map(|id| (comparable(&finding.title), id)));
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

    /// Gives another id to each new finding whose id another lane has taken since it was identified.
    pub fn renumber_findings(&self, step: &Step, grading: &mut Grading) {
        let ids = |steps: &mut dyn Iterator<Item = &Step>| -> HashSet<_> {
            steps.flat_map(reported).filter_map(|finding| finding.id.clone()).collect()
        };
        let taken = &ids(&mut self.steps.iter()) - &ids(&mut self.lineage(step));
        let mut last = last_number(self.steps.iter().flat_map(reported).chain(&grading.assessment.findings));
        let own = grading.assessment.findings.iter_mut().filter_map(|finding| finding.id.as_mut());
        for id in own.filter(|id| taken.contains(*id)) {
            last += 1;
            let old = Subject::Finding(std::mem::replace(id, format!("N{last}").into()));
            for check in grading.checks.iter_mut().filter(|check| check.subject == old) {
                check.subject = Subject::Finding(id.clone());
            }
        }
    }
}

fn is_replaced(step: &Step) -> bool {
    step.was_repeated() && step.rulings().is_empty()
}

fn reported(step: &Step) -> &[Finding] {
    step.grading().map_or(&[], |grading| &grading.assessment.findings)
}

fn last_number<'a>(findings: impl Iterator<Item = &'a Finding>) -> u32 {
    findings.filter_map(|finding| finding.id.as_ref()?.strip_prefix('N')?.parse().ok()).max().unwrap_or(0)
}

fn comparable(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[derive(Default)]
struct FindingLedger {
    entries: Vec<LedgerEntry>,
    places: HashMap<FindingId, usize>,
}

impl FindingLedger {
    fn enter_results(&mut self, step: &Step, replayed: &Replayed) {
        for entry in self.entries.iter_mut().filter(|entry| entry.is_open()) {
            if replayed
                .results
                .iter()
                .any(|result| result.passed && Some(&result.file) == entry.check.as_ref())
            {
                (entry.status, entry.step, entry.check) = (FindingStatus::Fixed, step.id, None);
            }
        }
    }

    fn enter(&mut self, step: &Step) {
        let Some(grading) = step.grading() else { return };
        let lost = |finding: &&Finding| finding.id.as_ref().is_some_and(|id| !self.places.contains_key(id));
        // Those of a grading that this one replaces are known only through it.
        let inherited: Vec<_> = grading.still_open.iter().filter(lost).collect();
        for finding in grading.assessment.findings.iter().chain(inherited) {
            self.report(step, finding);
        }
        for entry in self.entries.iter_mut().filter(|entry| entry.is_open()) {
            let new = grading
                .checks
                .iter()
                .find(|check| matches!(&check.subject, Subject::Finding(id) if *id == entry.id));
            entry.check = new.map(|check| check.file.clone()).or(entry.check.take());
            entry.check.take_if(|id| grading.disputed.iter().any(|check| check.retired && check.file == *id));
            if entry.step == step.id {
                continue;
            }
            if grading.assessment.fixed.contains(&entry.id) {
                (entry.status, entry.step) = (FindingStatus::Fixed, step.id);
            } else if entry.check.is_none() && (entry.finding.is_serious() || !entry.finding.beyond_contract)
            {
                (entry.status, entry.step) = (FindingStatus::Unconfirmed, step.id);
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
                check: None,
            }),
        }
    }
}
