//! Agents that hand over valid files of random quality.

use std::{collections::BTreeSet, sync::Arc};

use fastrand::Rng;

use crate::run::*;

/// In every free text, so that a test can look for it in the journal.
pub const SECRET: &str = "hunter-e2";
pub const CRITERION: &str = "quality";

pub fn text() -> String {
    SECRET.to_owned()
}

pub fn score(value: u8) -> Score {
    f64::from(value).try_into().unwrap()
}

pub fn feature(id: String) -> Feature {
    Feature { id, title: text(), steps: vec![text()] }
}

/// Each item has the id of the feature that it covers.
pub fn contract_for(step: &Step) -> Contract {
    let whole = Item { id: "whole".into(), behaviour: text(), check: text() };
    Contract { goal: text(), items: step.features().into_iter().map(Item::from).chain([whole]).collect() }
}

/// Whether a check passes on a commit, which nothing in the journal can change.
pub fn passes(check: &CheckId, commit: &str) -> bool {
    !crc32fast::hash(format!("{check} {commit}").as_bytes()).is_multiple_of(9)
}

/// An evaluator who leaves some checks, and is sometimes wrong or silent.
fn grade(state: &State, step: &Step, dice: &mut Rng) -> Grading {
    let (task, sound) = (state.grading_task(step), dice.u8(..3) > 0);
    let result = |item: &Item| ItemResult {
        id: item.id.clone(),
        passed: sound || dice.bool(),
        evidence: text(),
        check: dice.bool().then(|| format!("{}.sh", item.id)),
        partial: false,
    };
    let items = task.to_answer.iter().map(result).collect();
    let finding = Finding {
        title: format!("{} {}", text(), dice.u8(..3)),
        detail: text(),
        regression: !sound && dice.bool(),
        severity: dice.choice([Severity::Blocker, Severity::Major, Severity::Minor, Severity::Minor]),
        check: dice.bool().then(|| "finding.sh".to_owned()),
        ..Finding::default()
    };
    let rule =
        |check: &SavedCheck| CheckRuling { check: check.id.to_string(), retire: dice.bool(), reason: text() };
    let mut assessment = Assessment {
        outdated: task.disputed.iter().map(rule).collect(),
        scores: vec![GivenScore {
            criterion: CRITERION.to_owned(),
            score: score(dice.u8(5..10)),
            reason: text(),
        }],
        items,
        findings: Vec::from_iter((!sound || dice.u8(..4) == 0).then_some(finding)),
        fixed: state
            .findings_at(step)
            .into_iter()
            .map(|entry| entry.id)
            .filter(|_| dice.u8(..4) > 0)
            .collect(),
    };
    state.identify_findings(step, &mut assessment);
    let named = assessment
        .items
        .iter()
        .map(|item| &item.check)
        .chain(assessment.findings.iter().map(|found| &found.check));
    let written: Vec<_> = named.flatten().map(String::as_str).collect();
    let tried = |claim: Claim| {
        let trial =
            if passes(&claim.file, &step.commit) { Trial::Passes } else { Trial::Fails { output: text() } };
        (claim, trial)
    };
    let trials = Trials {
        files: written
            .iter()
            .map(|name| CheckFile { file: CheckId::new(step.id, name), source: text() })
            .collect(),
        claims: task.claims(&assessment, &written).unwrap().into_iter().map(tried).collect(),
        passed_before: Default::default(),
    };
    Grading { void: (dice.u8(..12) == 0).then(text), ..task.conclude(assessment, trials) }
}

/// The commit and the output that finish `step`.
pub fn hand_over(state: &State, step: &Step, dice: &mut Rng) -> (String, Output) {
    let mostly = |dice: &mut Rng| dice.u8(..5) > 0;
    let output = match step.kind() {
        StepKind::Plan => {
            let branches = state.setup.limits.parallel > 1 || dice.bool();
            let features: Vec<_> = (0..dice.u8(1..if branches { 6 } else { 4 }))
                .map(|number| feature(format!("F{}-{number}", step.id)))
                .collect();
            let sprint = |feature: &Feature| Sprint {
                id: SprintId::default(),
                title: text(),
                features: [feature.id.clone()].into(),
                after: None,
            };
            let mut plan = Plan { title: text(), sprints: features.iter().map(sprint).collect(), features };
            plan.identify_sprints(&[]);
            for (place, sprint) in plan.sprints.iter_mut().enumerate().filter(|_| branches) {
                let earlier = (1..=place).filter(|_| dice.u8(..4) == 0).map(SprintId::numbered).collect();
                sprint.after = Some(earlier).filter(|_| mostly(dice));
            }
            plan.follow_sprints(step.terms().earlier_sprints());
            if let Some(result) = state.request().after.filter(|_| state.setup.switches.has_checklist()) {
                plan.follow_checklist(&state.steps[result.index()].planned().unwrap().plan, &state.passing);
            }
            Output::Plan(Arc::new(Planned { spec: text(), plan }))
        }
        StepKind::Propose => Output::Contract(Arc::new(contract_for(step))),
        StepKind::Review => Output::Review(Review {
            agree: mostly(dice),
            objections: vec![Objection { item: None, text: text() }],
            amendments: Vec::from_iter(dice.bool().then(|| Item {
                id: "A1".into(),
                behaviour: text(),
                check: text(),
            })),
        }),
        StepKind::Build => {
            let own = step.features().into_iter().map(|feature| (feature.id.clone(), mostly(dice)));
            let mut flips: Vec<_> = own.filter(|_| state.setup.switches.has_checklist()).collect();
            let broken = state.planned().and_then(|planned| dice.choice(&planned.plan.features));
            flips.extend(
                broken
                    .filter(|_| !flips.is_empty() && dice.u8(..12) == 0)
                    .map(|feature| (feature.id.clone(), false)),
            );
            let removed_tests = Vec::from_iter(
                (dice.u8(..4) == 0).then(|| RemovedTest { name: "*".to_owned(), reason: text() }),
            );
            let report = BuildReport {
                summary: text(),
                run: Some(text()),
                approach: Some(Approach::Refine),
                removed_tests,
                outdated: Vec::new(),
            };
            let before = state.lineage(step).find_map(Step::built).and_then(|built| built.tree.clone());
            let tree = Some(format!("tree{}", dice.u8(..4)));
            let outdated = state
                .saved_checks_at(step)
                .into_iter()
                .map(|check| check.id)
                .filter(|_| dice.u8(..4) == 0)
                .collect();
            Output::Build(Built {
                outdated,
                report,
                changed: tree != before,
                tree,
                flips,
                attempt: None,
                by_hand: false,
                files: Vec::new(),
            })
        }
        StepKind::Merge => Output::Merge(Merged { conflicts: Vec::from_iter((!mostly(dice)).then(text)) }),
        StepKind::Check => {
            let mut results = TestResults::default();
            for name in ["a", "b"].map(|name| format!("{} {name}", text())) {
                match dice.u8(..if step.is_baseline() { 4 } else { 16 }) {
                    0 => results.failed.insert(name),
                    1 => results.skipped.insert(name),
                    _ => results.passed.insert(name),
                };
            }
            results.passing = results.passed.len();
            let exit = match dice.u8(..16) {
                0 => CheckExit::Unrunnable,
                _ if results.failed.is_empty() => CheckExit::Passed,
                _ => CheckExit::Failed,
            };
            Output::Check(Arc::new(state.check_history(step).judge(
                exit,
                &results,
                text(),
                !step.is_baseline(),
            )))
        }
        StepKind::Replay => {
            let ids: BTreeSet<_> = state.saved_checks_at(step).into_iter().map(|check| check.id).collect();
            let run = |file: CheckId| CheckResult {
                passed: passes(&file, &step.commit),
                file,
                millis: 1,
                output: text(),
            };
            // Now and then the app does not start, and nothing runs.
            let results: Vec<_> = ids.into_iter().map(run).filter(|_| !step.commit.ends_with('7')).collect();
            let app_error = results.is_empty().then(text);
            Output::Replay(Arc::new(state.judge_replay(step, results, app_error)))
        }
        StepKind::Sync => Output::Sync(Synced {
            commits: dice.usize(..2),
            note: Some(text()),
            parents: Vec::new(),
            conflicts: Vec::from_iter((state.request().syncs && dice.bool()).then(text)),
        }),
        StepKind::Answer => Output::Reply(text()),
        StepKind::Compare => {
            let winner = state.compared_in(step).unwrap()[dice.usize(..2)].id;
            Output::Choice(Choice { winner, reason: text() })
        }
        StepKind::Grade => Output::Grading(Arc::new(grade(state, step, dice))),
    };
    let changed = step.kind() == StepKind::Merge
        || matches!(output, Output::Sync(Synced { commits: 1, .. }))
        || (step.kind() == StepKind::Sync && state.request().syncs)
        || matches!(&output, Output::Build(built) if built.changed);
    (if changed { format!("commit{}", step.id) } else { step.commit.clone() }, output)
}
