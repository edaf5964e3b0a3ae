//! Each sprint as a report tells it: the negotiation, the contract and the rounds.

use std::collections::BTreeMap;

use serde::Serialize;

use super::phases::StepTotals;
use crate::run::{
    BuildReport, CheckResult, Checked, Contract, Item, Review, ScoreMark, State, Step, Verdict,
};

#[derive(Serialize)]
pub(super) struct Sprint<'a> {
    number: u32,
    title: String,
    outlay: StepTotals,
    drafts: Vec<Draft<'a>>,
    /// As it last stood, with the operator's edits.
    contract: Option<&'a Contract>,
    edited: bool,
    rounds: Vec<Round<'a>>,
    /// The grading that stands: the delivered one, or else the latest.
    verdict: Option<Verdict>,
}

#[derive(Serialize)]
struct Draft<'a> {
    number: u32,
    rewound: bool,
    items: usize,
    /// What differs from the draft before: `added`, `changed` or `struck`, and the item.
    changes: Vec<(&'static str, &'a Item)>,
    review: Option<&'a Review>,
}

#[derive(Serialize)]
struct Round<'a> {
    number: u32,
    rewound: bool,
    commit: &'a str,
    outlay: StepTotals,
    builds: Vec<&'a BuildReport>,
    check: Option<&'a Checked>,
    /// What the saved checks said, and those that sent the build back.
    replay: Option<(String, Vec<&'a CheckResult>)>,
    gradings: Vec<Graded>,
}

#[derive(Serialize)]
struct Graded {
    verdict: Verdict,
    headline: String,
    rulings: Vec<String>,
    /// Whether each score is below its threshold.
    short: Vec<bool>,
    /// What each item's result rests on.
    bases: Vec<String>,
    /// The operator had it graded again.
    repeated: bool,
}

pub(super) fn sprints(state: &State) -> Vec<Sprint<'_>> {
    let delivered = state.delivered_round();
    steps_by_sprint(state).map(|(number, steps)| sprint(state, number, &steps, delivered.as_ref())).collect()
}

/// How many rounds those list.
pub(super) fn round_count(state: &State) -> usize {
    steps_by_sprint(state).map(|(_, steps)| talks_and_work(&steps).1.chunk_by(together).count()).sum()
}

fn steps_by_sprint(state: &State) -> impl Iterator<Item = (u32, Vec<&Step>)> {
    let mut by_sprint = BTreeMap::<_, Vec<&Step>>::new();
    for step in state.own_steps().filter(|step| step.sprint_number > 0) {
        let number = step.task.sprint.as_ref().and_then(|id| state.terms().number_of(id));
        by_sprint.entry((number.unwrap_or(step.sprint_number), &step.task.sprint)).or_default().push(step);
    }
    by_sprint.into_iter().map(|((number, _), steps)| (number, steps))
}

fn talks_and_work<'a>(steps: &[&'a Step]) -> (Vec<&'a Step>, Vec<&'a Step>) {
    steps.iter().filter(|step| step.side.is_none()).partition(|step| step.is_negotiation())
}

/// Whether they belong to one draft or round.
fn together(a: &&Step, b: &&Step) -> bool {
    a.task.round == b.task.round && b.parent() == Some(a.id)
}

fn sprint<'a>(state: &'a State, number: u32, steps: &[&'a Step], delivered: Option<&Verdict>) -> Sprint<'a> {
    let standing = || steps.iter().rev().filter(|step| !step.rewound && step.side.is_none());
    let (talks, work) = talks_and_work(steps);
    let delivered = delivered.filter(|round| standing().any(|step| step.id == round.step));
    Sprint {
        number,
        title: steps
            .last()
            .and_then(|step| step.sprint())
            .map(|sprint| sprint.title.clone())
            .unwrap_or_default(),
        outlay: StepTotals::of(steps.iter().copied()),
        drafts: talks.chunk_by(together).filter_map(|steps| draft(state, steps)).collect(),
        contract: standing().next().and_then(|step| step.contract()),
        edited: standing().any(|step| step.was_edited()),
        rounds: work.chunk_by(together).filter_map(|steps| round(state, steps)).collect(),
        verdict: delivered.cloned().or_else(|| standing().find_map(|step| state.verdict(step))),
    }
}

fn draft<'a>(state: &'a State, steps: &[&'a Step]) -> Option<Draft<'a>> {
    let first = steps.first()?;
    let contract = first.contract().filter(|_| first.output.is_some())?;
    let before = state.parent_of(first).filter(|parent| parent.shares_sprint_with(first));
    Some(Draft {
        number: first.task.round,
        rewound: first.rewound,
        items: contract.items.len(),
        changes: before
            .and_then(|step| step.contract())
            .map_or_else(Vec::new, |old| contract.changes_since(old)),
        review: steps.iter().rev().find_map(|step| step.review()),
    })
}

fn round<'a>(state: &'a State, steps: &[&'a Step]) -> Option<Round<'a>> {
    let graded = |step: &&Step| {
        let verdict = state.verdict(step)?;
        let rulings = step.rulings().iter().map(ToString::to_string).collect();
        Some(Graded {
            headline: verdict.headline(),
            short: verdict.scores.iter().map(ScoreMark::falls_short).collect(),
            bases: verdict.items.iter().map(|mark| mark.basis().unwrap_or_default()).collect(),
            verdict,
            rulings,
            repeated: step.was_repeated(),
        })
    };
    let last = steps.last()?;
    let is_beside =
        |other: &&Step| other.side.is_some_and(|side| steps.iter().any(|step| step.id == side.of));
    Some(Round {
        number: last.task.round,
        rewound: last.rewound,
        commit: &last.commit,
        outlay: StepTotals::of(steps.iter().copied().chain(state.own_steps().filter(is_beside))),
        builds: steps.iter().filter_map(|step| Some(&step.built()?.report)).collect(),
        check: steps.iter().rev().find_map(|step| step.checked()),
        replay: steps.iter().rev().find_map(|step| {
            let failed = step.replayed()?.results.iter().filter(|result| !result.passed);
            Some((state.handoff_line(step)?, failed.collect()))
        }),
        gradings: steps.iter().filter_map(graded).collect(),
    })
}
