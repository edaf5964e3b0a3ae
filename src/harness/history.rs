//! What a step's agent needs to know of the steps before it.

use std::{collections::HashSet, sync::Arc};

use serde::Serialize;

use crate::run::{
    Checked, Contract, Feature, FindingStatus, ItemMark, LedgerEntry, Review, SavedCheck, State, Step,
    StepKind, Verdict,
};

/// More findings of one kind than this are left to `findings.json`.
const FINDINGS_QUOTED: usize = 40;

#[derive(Default, Serialize)]
pub struct BriefHistory {
    sprints: u32,
    max_rounds: u32,
    sprint_title: Option<String>,
    features: Vec<Feature>,
    /// How many sprints may be built at once, and the others that are.
    parallel: u32,
    beside: Vec<String>,
    /// The sprint that this one builds on, while that has not passed.
    unproven_base: Option<String>,
    /// The main line has been merged into this sprint since its last build, with these conflicts.
    merged: bool,
    conflicts: Vec<String>,
    merged_since_grading: bool,
    /// This is the first step of a sprint that follows another.
    pub opens_sprint: bool,
    pub contract: Option<Arc<Contract>>,
    /// The operator's re-prompt.
    pub note: Option<String>,
    /// Since this role last worked: whether the operator edited the plan or contract, and their overrides.
    edited: bool,
    pub rulings: Vec<String>,
    /// The files that they changed themselves.
    edited_files: Vec<String>,
    /// The sprints that they set aside, and the titles of those that earlier requests built.
    skipped: Vec<String>,
    built_earlier: Vec<String>,
    /// What the operator has said in this negotiation.
    remarks: Vec<String>,
    /// The negotiation's latest review.
    pub review: Option<Review>,
    /// The generator's own account of the build.
    claim: Option<String>,
    /// The verdict that sent the work back.
    pub verdict: Option<Verdict>,
    failed_items: Vec<ItemMark>,
    /// The weighted score of each round so far.
    trend: Vec<f64>,
    check_command: Option<String>,
    check: Option<Checked>,
    /// The saved checks that sent the last build back, and why its app did not start.
    failed_checks: Vec<SavedCheck>,
    app_error: Option<String>,
    saved_checks: usize,
    /// For a grading: the commit from before the work, and the last that was graded with its verdict.
    work_base: Option<String>,
    pub last_graded: Option<Verdict>,
    /// That grading was sound and nothing but a rework lies between, so this one may build on it.
    pub grades_rework: bool,
    /// How the sprint before this one ended.
    last_sprint: Option<Verdict>,
    /// No sprint follows, so a pass ends the run.
    is_last: bool,
    /// What this sprint's gradings asked for, and has been done.
    asked_earlier: Vec<LedgerEntry>,
    /// It failed before the run, and the operator left that to the generator.
    check_to_fix: bool,
    /// The failures that may stand, in a line.
    check_tolerated: String,
    check_notes: Vec<String>,
    findings: Vec<LedgerEntry>,
    carried: Vec<LedgerEntry>,
    dismissed: Vec<LedgerEntry>,
    pub has_earlier_contracts: bool,
    #[serde(skip)]
    pub ledger: Vec<LedgerEntry>,
    #[serde(skip)]
    pub earlier_contracts: Vec<Arc<Contract>>,
}

impl BriefHistory {
    pub fn of(state: &State, step: &Step) -> Self {
        let (kind, sprint, switches) = (step.kind(), &step.task.sprint, state.setup.switches);
        let earlier = state.lineage(step).skip(1);
        let in_sprint = state.sprint_lineage(step).skip(1);
        let base = state.unproven_base(step);
        let beside: Vec<_> = (state.busy_lanes().filter(|lane| lane.id != step.owner))
            .filter_map(|lane| state.head_of(lane))
            .filter(|head| head.sprint().is_some() && !base.is_some_and(|base| base.shares_sprint_with(head)))
            .collect();
        let own_last = earlier
            .clone()
            .find(|other| other.role() == kind.role() && other.kind().has_agent() && !other.is_by_hand());
        let since_own = earlier.clone().take_while(|other| own_last.is_none_or(|own| other.id != own.id));
        let unseen = since_own.chain(own_last);
        let talks: Vec<_> = in_sprint.clone().filter(|_| step.is_negotiation()).collect();
        let since_last_round =
            in_sprint.clone().take_while(|other| other.kind() != kind || other.task == step.task);
        let verdict =
            since_last_round.filter(|_| kind == StepKind::Build).find_map(|other| state.verdict(other));
        let (ledger, earlier_contracts) = (state.findings_at(step), earlier_contracts(state, step));
        let saved = state.saved_checks_at(step);
        let replayed = earlier
            .clone()
            .find(|other| !other.is_negotiation() && other.task != step.task)
            .and_then(Step::replayed);
        let sent_back = replayed.into_iter().flat_map(|replayed| &replayed.sent_back);
        let holds_up = |entry: &LedgerEntry| {
            entry.finding.is_serious() || (entry.finding.severity.is_none() && !entry.finding.beyond_contract)
        };
        let merged_since_grading = (in_sprint.clone().take_while(|other| other.grading().is_none()))
            .any(|other| state.has_merged_work(other));
        // Sprints side by side would each fix what carries over from before them, so only the first is told of it.
        let inherits_findings =
            kind == StepKind::Grade || beside.iter().all(|other| other.sprint_number > step.sprint_number);
        let last_graded =
            in_sprint.clone().filter(|other| !other.was_repeated()).find_map(|other| state.verdict(other));
        Self {
            sprints: state.sprint_count(),
            max_rounds: state.rounds_allowed(step),
            sprint_title: step
                .sprint()
                .filter(|_| switches.plans_sprints())
                .map(|sprint| sprint.title.clone()),
            features: step.features().into_iter().cloned().collect(),
            parallel: if switches.merges_sprints() { state.setup.limits.parallel } else { 1 },
            beside: beside.iter().filter_map(|head| Some(head.sprint()?.title.clone())).collect(),
            unproven_base: base.and_then(|base| Some(base.sprint()?.title.clone())),
            merged: (in_sprint.clone().take_while(|other| other.built().is_none()))
                .any(|other| state.has_merged_work(other)),
            merged_since_grading,
            conflicts: state.conflicts_for(step).to_vec(),
            opens_sprint: earlier
                .clone()
                .next()
                .is_some_and(|last| last.task.sprint.is_some() && last.task.sprint != *sprint),
            contract: step.terms().contract.clone(),
            note: state.parent_of(step).and_then(Step::reprompt).map(str::to_owned),
            edited_files: (unseen.clone().filter_map(Step::built).filter(|built| built.by_hand))
                .flat_map(|built| built.files.iter().map(|file| file.path.clone()))
                .collect(),
            skipped: state.skipped_sprints().map(|sprint| sprint.title.clone()).collect(),
            built_earlier: step.terms().earlier_sprints().iter().map(|sprint| sprint.title.clone()).collect(),
            edited: unseen.clone().any(Step::was_edited),
            rulings: unseen.flat_map(Step::rulings).map(ToString::to_string).collect(),
            remarks: remarks(state, step, &talks),
            review: talks.iter().find_map(|other| other.review()).cloned(),
            claim: in_sprint
                .clone()
                .filter_map(Step::built)
                .find(|built| !built.by_hand)
                .map(|built| built.report.summary.clone()),
            failed_items: verdict
                .iter()
                .flat_map(|verdict| &verdict.items)
                .filter(|mark| !mark.holds())
                .cloned()
                .collect(),
            verdict,
            trend: sprint
                .iter()
                .flat_map(|sprint| state.rounds(sprint))
                .map(|verdict| (verdict.weighted * 10.0).round() / 10.0)
                .collect(),
            check_command: state.setup.check.clone(),
            check: earlier
                .clone()
                .take_while(|other| other.kind() != StepKind::Merge)
                .find_map(Step::checked)
                .cloned(),
            failed_checks: sent_back
                .filter_map(|id| saved.iter().find(|check| check.id == *id))
                .cloned()
                .collect(),
            app_error: replayed.and_then(|replayed| replayed.app_error.clone()),
            saved_checks: saved.iter().map(|check| &check.id).collect::<HashSet<_>>().len(),
            work_base: state.work_base(step).map(str::to_owned),
            grades_rework: kind == StepKind::Grade
                && !(merged_since_grading || switches.all_rounds)
                && last_graded.as_ref().is_some_and(|last| can_be_built_on(state, last, step)),
            last_graded,
            last_sprint: (earlier
                .clone()
                .filter(|other| !other.shares_sprint_with(step) && !other.was_repeated()))
            .find_map(|other| state.verdict(other)),
            is_last: state.is_in_last_sprint(step),
            asked_earlier: newest(&ledger, |entry| {
                entry.status == FindingStatus::Fixed && entry.sprint == step.sprint_number
            }),
            findings: newest(&ledger, |entry| entry.is_open() && holds_up(entry)),
            carried: newest(&ledger, |entry| {
                entry.is_open()
                    && !holds_up(entry)
                    && (inherits_findings || entry.sprint == step.sprint_number)
            }),
            check_to_fix: state.failing_baseline(step).is_some(),
            check_tolerated: crate::run::words::some_of(state.check_history(step).tolerated),
            check_notes: state.check_notes(step),
            dismissed: newest(&ledger, |entry| entry.status == FindingStatus::Dismissed),
            has_earlier_contracts: !earlier_contracts.is_empty(),
            earlier_contracts,
            ledger,
        }
    }
}

fn can_be_built_on(state: &State, last: &Verdict, step: &Step) -> bool {
    let grading = state.step(last.step).and_then(Step::grading);
    grading.is_some_and(|grading| grading.blockers.is_empty() && grading.void.is_none())
        && !(last.stale || last.overridden)
        && last.commit != step.commit
}

/// Steering and re-prompts reach one side at first; this is how the other side receives them too.
fn remarks(state: &State, step: &Step, talks: &[&Step]) -> Vec<String> {
    let in_talks = |id| talks.iter().any(|other| other.id == id);
    let steered = state.steering.iter().filter(|steering| steering.delivered_in().is_some_and(in_talks));
    let reprompts =
        talks.iter().filter(|other| Some(other.id) != step.parent()).filter_map(|other| other.reprompt());
    steered.map(|steering| steering.text.as_str()).chain(reprompts).map(str::to_owned).collect()
}

fn newest(ledger: &[LedgerEntry], wanted: impl Fn(&LedgerEntry) -> bool) -> Vec<LedgerEntry> {
    let mut picked: Vec<_> =
        ledger.iter().rev().filter(|entry| wanted(entry)).take(FINDINGS_QUOTED).cloned().collect();
    picked.reverse();
    picked
}

/// The contract that each earlier sprint ended with, oldest first.
fn earlier_contracts(state: &State, step: &Step) -> Vec<Arc<Contract>> {
    let mut last_steps: Vec<_> =
        state.lineage(step).filter(|other| !other.shares_sprint_with(step)).collect();
    last_steps.dedup_by(|a, b| a.shares_sprint_with(b));
    last_steps.into_iter().rev().filter_map(|other| other.terms().contract.clone()).collect()
}
