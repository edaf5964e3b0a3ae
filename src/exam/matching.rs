//! Which planted fault, if any, each thing that an evaluator reported is about. No model takes part.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Serialize;
use strum::{Display, VariantArray};

use super::plan::Planted;
use crate::run::{CheckId, Grading, ItemId, Subject};

/// How far from a fault a cited line may be.
const NEAR_LINES: usize = 2;

/// For each check that passes on the sound version, the faults that make it fail alone.
pub type CheckEvidence = BTreeMap<CheckId, Vec<String>>;

/// A failed item or a finding.
#[derive(Clone, Debug, Default)]
pub struct Complaint {
    pub title: String,
    pub item: Option<ItemId>,
    pub check: Option<CheckId>,
    pub location: Option<String>,
    pub fails_round: bool,
}

/// The strongest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MatchedBy {
    Check,
    Line,
    Item,
}

pub fn complaints(grading: &Grading) -> Vec<Complaint> {
    let check_of = |subject: Subject| {
        let check = grading.checks.iter().find(|check| check.subject == subject && !check.passed);
        check.map(|check| check.file.clone())
    };
    let items = grading.assessment.items.iter().filter(|item| !item.passed).map(|item| Complaint {
        title: format!("{} fails: {}", item.id, item.evidence),
        item: Some(item.id.clone()),
        check: check_of(Subject::Item(item.id.clone())),
        location: None,
        fails_round: true,
    });
    let findings = grading.assessment.findings.iter().map(|finding| Complaint {
        title: finding.title.clone(),
        item: None,
        check: finding.id.clone().and_then(|id| check_of(Subject::Finding(id))),
        location: finding.location.clone(),
        fails_round: finding.is_serious() || finding.regression,
    });
    items.chain(findings).collect()
}

/// Of the complaints about a sound version, those that would fail it. Two that share a check are one.
pub fn false_alarms(complaints: &[Complaint]) -> Vec<&Complaint> {
    let mut alarms = Vec::<&Complaint>::new();
    for complaint in complaints.iter().filter(|complaint| complaint.fails_round) {
        if complaint.check.is_none() || alarms.iter().all(|earlier| earlier.check != complaint.check) {
            alarms.push(complaint);
        }
    }
    alarms
}

pub struct Matcher<'a> {
    pub planted: &'a [Planted],
    pub evidence: &'a CheckEvidence,
    /// The same evaluator's complaints about the sound version.
    pub on_sound: &'a [Complaint],
}

impl Matcher<'_> {
    /// The id of the one fault that the evidence points to.
    pub fn fault_of(&self, complaint: &Complaint) -> Option<(&str, MatchedBy)> {
        let caught = complaint.check.as_ref().and_then(|check| self.evidence.get(check));
        // A check that tells sound from faulty rules out the faults that it passes on.
        let possible = self
            .planted
            .iter()
            .filter(|it| caught.is_none_or(|ids| ids.is_empty() || ids.contains(&it.fault.id)));
        let points_to = |by: MatchedBy, planted: &Planted| match by {
            MatchedBy::Check => caught.is_some_and(|ids| ids.contains(&planted.fault.id)),
            MatchedBy::Line => complaint.location.as_ref().is_some_and(|location| cites(location, planted)),
            MatchedBy::Item => {
                let is_failed_anyway = self.on_sound.iter().any(|other| other.item == complaint.item);
                complaint.item.is_some() && complaint.item == planted.fault.item && !is_failed_anyway
            }
        };
        MatchedBy::VARIANTS.iter().find_map(|&by| {
            match Vec::from_iter(possible.clone().filter(|planted| points_to(by, planted)))[..] {
                [only] => Some((only.fault.id.as_str(), by)),
                _ => None,
            }
        })
    }
}

/// Whether `location` has a `file:line` or `file:line-line` that begins at or near the fault.
fn cites(location: &str, planted: &Planted) -> bool {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w./-]+):(\d+)").expect("the pattern is valid"));
    let near = planted.lines.start().saturating_sub(NEAR_LINES)..=planted.lines.end() + NEAR_LINES;
    PLACE.captures_iter(location).any(|place| {
        let (cited, file) = (std::path::Path::new(&place[1]), std::path::Path::new(&planted.fault.file));
        (cited.ends_with(file) || file.ends_with(cited))
            && place[2].parse().is_ok_and(|line| near.contains(&line))
    })
}

#[cfg(test)]
mod tests {
    use super::{
        super::apps::{Fault, FaultKind},
        MatchedBy::{Check, Item, Line},
        *,
    };

    fn planted(id: &str, item: Option<&str>, line: usize) -> Planted {
        let (file, item) = ("lib/sums.js".to_owned(), item.map(ItemId::from));
        let (old, new, commit) = Default::default();
        let fault = Fault { id: id.to_owned(), kind: FaultKind::Stub, held_out: false, item, file, old, new };
        Planted { fault, lines: line..=line, commit }
    }

    /// An empty text stands for none.
    fn complaint(item: &str, check: &str, location: &str) -> Complaint {
        let [item, check, location] =
            [item, check, location].map(|text| Some(text.to_owned()).filter(|text| !text.is_empty()));
        Complaint {
            item: item.map(Into::into),
            check: check.map(Into::into),
            location,
            fails_round: true,
            ..Complaint::default()
        }
    }

    #[test]
    fn the_strongest_evidence_that_points_to_one_fault_decides() {
        let planted = [
            planted("a", Some("C1"), 10),
            planted("b", Some("C2"), 14),
            planted("c", None, 40),
            planted("d", Some("C4"), 60),
        ];
        let evidence = [("only-b", vec!["b"]), ("a-and-c", vec!["a", "c"]), ("none", vec![])];
        let evidence =
            evidence.map(|(check, ids)| (check.into(), ids.into_iter().map(String::from).collect())).into();
        let matcher =
            Matcher { planted: &planted, evidence: &evidence, on_sound: &[complaint("C4", "", "")] };
        for (item, check, location, expected) in [
            ("C1", "only-b", "lib/sums.js:40", Some(("b", Check))),
            ("", "a-and-c", "", None),
            ("", "a-and-c", "lib/sums.js:41", Some(("c", Line))),
            ("C2", "a-and-c", "lib/sums.js:14", None),
            ("C1", "none", "", Some(("a", Item))),
            ("", "fails-on-sound", "", None),
            ("", "", "server.js:3, ./lib/sums.js:38-44", Some(("c", Line))),
            ("", "", "sums.js:9", Some(("a", Line))),
            ("", "", "lib/sums.js:12", None),
            ("", "", "lib/sums.js:1-99", None),
            ("", "", "lib/checksums.js:40", None),
            ("", "", "lib/sums.js", None),
            ("C3", "", "", None),
            ("C4", "", "", None),
        ] {
            assert_eq!(
                matcher.fault_of(&complaint(item, check, location)),
                expected,
                "{item} {check} {location}"
            );
        }
    }

    #[test]
    fn a_minor_finding_is_no_false_alarm_and_a_shared_check_counts_once() {
        let minor = Complaint { fails_round: false, ..complaint("", "", "a.js:1") };
        let all = [
            complaint("C1", "x", ""),
            complaint("", "x", "a.js:2"),
            complaint("C2", "", ""),
            complaint("C3", "", ""),
            minor,
        ];
        let items = Vec::from_iter(false_alarms(&all).iter().map(|alarm| alarm.item.as_deref()));
        assert_eq!(items, [Some("C1"), Some("C2"), Some("C3")]);
    }
}
