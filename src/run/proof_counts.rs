//! How much of a run is proven, how much was judged by eye, and what is still open.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use super::{State, Verdict, words::count};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofCounts {
    /// Items that hold, by a saved check or by the evaluator's or operator's word alone.
    pub proven: usize,
    pub by_eye: usize,
    pub failing: usize,
    pub open_findings: usize,
    pub saved_checks: usize,
    /// Those of them that failed when they were last run.
    pub failing_checks: usize,
}

impl State {
    /// Over the latest verdict of each sprint; `None` before the first.
    pub fn proof_counts(&self) -> Option<ProofCounts> {
        self.proof_counts_from(&self.verdicts())
    }

    /// The same, for a caller that has all the `verdicts` already.
    pub(super) fn proof_counts_from(&self, verdicts: &[Verdict]) -> Option<ProofCounts> {
        let graded = self.standing_steps().filter(|step| step.grading().is_some());
        let latest: HashMap<_, _> = graded.map(|step| (&step.task.sprint, step.id)).collect();
        let latest: HashSet<_> = latest.into_values().collect();
        let counted = verdicts.iter().filter(|verdict| latest.contains(&verdict.step));
        let items: Vec<_> = counted.flat_map(|verdict| &verdict.items).collect();
        let (holding, proven) = (
            items.iter().filter(|mark| mark.holds()).count(),
            items.iter().filter(|mark| mark.is_proven()).count(),
        );
        let checks = self.saved_checks();
        let files = |all: bool| {
            checks
                .iter()
                .filter(|check| all || !check.passes)
                .map(|check| &check.id)
                .collect::<HashSet<_>>()
                .len()
        };
        (!latest.is_empty()).then(|| ProofCounts {
            proven,
            by_eye: holding - proven,
            failing: items.len() - holding,
            open_findings: self.findings().iter().filter(|entry| entry.is_open()).count(),
            saved_checks: files(true),
            failing_checks: files(false),
        })
    }
}

impl ProofCounts {
    /// `21 proven`, `3 judged by eye` and so on, less what there is none of.
    pub fn parts(&self) -> Vec<String> {
        let has_items = self.proven + self.by_eye + self.failing > 0;
        let failing = if self.failing_checks > 0 {
            format!(" ({} failing)", self.failing_checks)
        } else {
            String::new()
        };
        let parts = [
            (has_items, format!("{} proven", count(self.proven, "item"))),
            (self.by_eye > 0, format!("{} judged by eye", self.by_eye)),
            (self.failing > 0, format!("{} failing", self.failing)),
            (true, count(self.open_findings, "open finding")),
            (true, count(self.saved_checks, "saved check") + &failing),
        ];
        parts.into_iter().filter_map(|(applies, part)| applies.then_some(part)).collect()
    }
}

impl fmt::Display for ProofCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts().join(", "))
    }
}
