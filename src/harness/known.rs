//! What a step's conversation already holds, and so its brief need not repeat.

use serde::Serialize;

use crate::run::{Item, State, Step, StepKind};

/// The default is a conversation that holds nothing.
#[derive(Default, Serialize)]
pub struct Known {
    knows_request: bool,
    knows_spec: bool,
    knows_sprint: bool,
    knows_criteria: bool,
    /// No other agent has built anything since.
    knows_files: bool,
    /// Their details.
    knows_findings: bool,
    /// How to run the saved checks.
    knows_commands: bool,
    /// With `knows_items`, the items that have been `added`, `changed` or `struck` since.
    knows_items: bool,
    item_changes: Vec<(&'static str, Item)>,
}

impl Known {
    /// With `cut_keeps_brief`, the agent is given a step's whole brief again when its context is cut.
    pub fn of(state: &State, step: &Step, cut_keeps_brief: bool) -> Self {
        let is_continued = step.resets == 0 && state.lane(step.lane).is_some_and(|lane| lane.rewinds == 0);
        let earlier = state.lineage(step).skip(1);
        let own = earlier
            .clone()
            .filter(|other| is_continued && other.conversation == step.conversation && other.had_agent());
        let last_cut = own.clone().find(|other| other.context_cuts > 0).filter(|_| cut_keeps_brief);
        let mut remembered = own.take_while(|other| other.context_cuts == 0).chain(last_cut).peekable();
        let Some(&last) = remembered.peek() else { return Self::default() };
        let (seen, terms) = (last.terms_at_handoff(), step.terms());
        let knows_sprint = last.shares_sprint_with(step) && seen.planned == terms.planned;
        let contracts = seen.contract.as_ref().zip(terms.contract.as_ref());
        let changes = contracts.map(|(seen, now)| now.changes_since(seen)).unwrap_or_default();
        let mut since = earlier.clone().take_while(|other| other.id != last.id);
        let knows_files = since.clone().all(|other| other.built().is_none());
        let knows_findings =
            knows_sprint && since.all(|other| other.grading().is_none() && !state.has_merged_work(other));
        let first_checks =
            earlier.filter(|other| other.grading().is_some_and(|it| !it.checks.is_empty())).last();
        Self {
            knows_request: true,
            knows_spec: seen.planned.as_ref().map(|it| &it.spec) == terms.planned.as_ref().map(|it| &it.spec),
            knows_files,
            knows_sprint,
            knows_findings,
            knows_criteria: last.criteria == step.criteria,
            knows_commands: first_checks.is_some_and(|grading| {
                remembered.any(|other| other.kind() == StepKind::Build && other.id > grading.id)
            }),
            knows_items: knows_sprint && contracts.is_none_or(|(seen, now)| seen.goal == now.goal),
            item_changes: changes.into_iter().map(|(change, item)| (change, item.clone())).collect(),
        }
    }
}
