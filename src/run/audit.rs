//! Gradings on the side, which measure the evaluator or compare runs.

use serde::{Deserialize, Serialize};

use super::{Cost, Criteria, Item, Planned, RoleConfig, State, Step, StepId, StepKind, Usd, Verdict};

/// Everything that one such grading is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub commit: String,
    pub prompt: String,
    pub planned: Option<Planned>,
    pub items: Vec<Item>,
    pub criteria: Criteria,
    pub evaluator: RoleConfig,
    /// The grading that is repeated, when calibrating.
    pub case: Option<StepId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AuditJob {
    pub audit: Audit,
    pub step: Option<StepId>,
    /// Why it was given up.
    pub dropped: Option<String>,
}

impl State {
    /// The first audit that is neither done nor given up.
    pub fn pending_audit(&self) -> Option<&AuditJob> {
        self.audits.iter().find(|job| self.is_pending(job))
    }

    pub fn is_pending(&self, job: &AuditJob) -> bool {
        job.dropped.is_none() && job.step.and_then(|id| self.step(id)).is_none_or(Step::is_open)
    }

    pub fn audit_of(&self, step: StepId) -> Option<&Audit> {
        self.audits.iter().find(|job| job.step == Some(step)).map(|job| &job.audit)
    }

    /// One audit for each grading that the operator overrode. Each gets the current criteria and
    /// every lesson but those drawn from its own commit.
    pub fn calibration(&self) -> Vec<Audit> {
        let ruled = self.steps.iter().filter(|step| !step.rulings.is_empty());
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
                    prompt: self.setup.prompt.clone(),
                    planned: step.planned.as_deref().cloned(),
                    items: step.asked.clone(),
                    criteria: criteria.taught(kept),
                    evaluator: self.setup.cast.evaluator.clone(),
                    case: Some(step.id),
                }
            })
            .collect()
    }

    /// What `gradings` more would cost at this run's average, if it has one.
    pub fn likely_cost(&self, gradings: usize) -> Option<Usd> {
        let done: Vec<_> = self
            .steps
            .iter()
            .filter(|step| step.kind() == StepKind::Grade && step.output.is_some())
            .collect();
        let total = done.iter().map(|step| step.cost).sum::<Cost>().known()?;
        (total.0 * rust_decimal::Decimal::from(gradings)).checked_div(done.len().into()).map(Usd)
    }

    /// How the evaluator's first gradings, and then the given audits of them, compare with the operator.
    pub fn calibration_result(&self, jobs: &[AuditJob]) -> Calibration {
        let mut result = Calibration::default();
        for job in jobs {
            let verdict = |id: Option<StepId>| self.verdict(self.step(id?)?);
            let (Some(ruled), Some(again)) = (verdict(job.audit.case), verdict(job.step)) else { continue };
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
