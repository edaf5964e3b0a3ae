//! Grading several runs' final commits on equal terms.

use crate::run::{Audit, Criteria, Item, Planned, RoleConfig, State, Verdict};

/// Everything that the evaluator is given, but the commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    pub prompt: String,
    pub planned: Option<Planned>,
    pub criteria: Criteria,
    pub evaluator: RoleConfig,
}

impl Conditions {
    /// The grading of this run's final commit. A run that has no commit yet has none.
    pub fn audit(&self, state: &State) -> Option<Audit> {
        let features = self.planned.iter().flat_map(|planned| &planned.plan.features);
        Some(Audit {
            commit: state.commit()?.to_owned(),
            prompt: self.prompt.clone(),
            planned: self.planned.clone(),
            items: features.map(Item::from).collect(),
            criteria: self.criteria.clone(),
            evaluator: self.evaluator.clone(),
            case: None,
            exam: false,
        })
    }

    /// The latest conditions under which every one of these runs was graded, and each run's verdict.
    pub(super) fn shared_by(states: &[&State]) -> Option<(Self, Vec<Verdict>)> {
        states.first()?.lanes.iter().rev().find_map(|lane| {
            let Audit { prompt, planned, criteria, evaluator, .. } = Audit::clone(lane.audit()?);
            let conditions = Self { prompt, planned, criteria, evaluator };
            let verdicts = states.iter().map(|state| conditions.verdict(state)).collect::<Option<_>>()?;
            Some((conditions, verdicts))
        })
    }

    fn verdict(&self, state: &State) -> Option<Verdict> {
        let audit = self.audit(state)?;
        let mut done = state.steps.iter().rev().filter(|step| step.audit.as_deref() == Some(&audit));
        done.find_map(|step| state.verdict(step))
    }
}
