//! Measures the evaluator against the operator, by grading overridden rounds again.

use serde::Serialize;

use super::{Audit, Cost, Lane, State, StepId, Usd, Verdict};

impl State {
    /// One audit for each grading that the operator overrode. Each gets the current criteria and
    /// every lesson but those drawn from its own commit.
    pub fn calibration(&self) -> Vec<Audit> {
        let ruled = self.steps.iter().filter(|step| step.teaches());
        ruled
            .map(|step| {
                let own = |id| self.step(id).is_some_and(|source| source.commit == step.commit);
                let (left_out, kept): (Vec<_>, Vec<_>) =
                    self.lessons.iter().partition(|lesson| own(lesson.step));
                let mut criteria = self.criteria().clone();
                // A lesson that was saved into the criteria file would give the answer away as well.
                criteria.examples.retain(|example| left_out.iter().all(|lesson| lesson.example != *example));
                Audit {
                    commit: step.commit.clone(),
                    prompt: self.prompts(),
                    planned: step.planned().cloned(),
                    items: step.asked.to_vec(),
                    criteria: criteria.taught(kept),
                    evaluator: self.setup.cast.evaluator.clone(),
                    case: Some(step.id),
                    exam: false,
                }
            })
            .collect()
    }

    /// What `gradings` more would cost at this run's average, if it has one.
    pub fn likely_cost(&self, gradings: usize) -> Option<Usd> {
        let done: Vec<_> = self.own_steps().filter(|step| step.grading().is_some()).collect();
        let total = done.iter().map(|step| step.cost).sum::<Cost>().known()?;
        (total.0 * rust_decimal::Decimal::from(gradings)).checked_div(done.len().into()).map(Usd)
    }

    /// From the latest audit of each overridden grading.
    pub fn latest_calibration(&self) -> Calibration {
        let mut cases = std::collections::HashSet::new();
        let is_latest =
            |lane: &&Lane| lane.audit().and_then(|audit| audit.case).is_some_and(|case| cases.insert(case));
        self.calibration_result(self.lanes.iter().rev().filter(is_latest))
    }

    /// How the evaluator's first gradings, and then the given audits of them, compare with the operator.
    pub fn calibration_result<'a>(&self, audits: impl IntoIterator<Item = &'a Lane>) -> Calibration {
        let mut result = Calibration::default();
        for lane in audits {
            let verdict = |id: Option<StepId>| self.verdict(self.step(id?)?);
            let case = lane.audit().and_then(|audit| audit.case);
            let (Some(ruled), Some(again)) = (verdict(case), verdict(lane.head())) else { continue };
            result.before.add(&ruled, &ruled);
            result.after.add(&ruled, &again);
        }
        result
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Calibration {
    pub before: Agreement,
    pub after: Agreement,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Agreement {
    pub cases: usize,
    /// Cases where the evaluator's pass or fail was the operator's.
    pub agreed: usize,
    /// How many scores the operator had set, and the mean distance from them.
    pub scores: usize,
    pub mean_score_error: Option<f64>,
}

impl Agreement {
    fn add(&mut self, ruled: &Verdict, graded: &Verdict) {
        self.cases += 1;
        self.agreed += usize::from(graded.evaluator_passed == ruled.passed);
        for mark in &ruled.scores {
            let given = graded.scores.iter().find(|other| other.id == mark.id).and_then(|other| other.given);
            let (Some(right), Some(given)) = (mark.ruled, given) else { continue };
            let sum = self.mean_score_error.unwrap_or_default() * self.scores as f64;
            self.scores += 1;
            self.mean_score_error = Some((sum + (right.get() - given.get()).abs()) / self.scores as f64);
        }
    }
}
