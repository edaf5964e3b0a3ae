//! Agents that hand over valid files of random quality.

use std::sync::Arc;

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

/// The commit and the output that finish `step`.
pub fn hand_over(state: &State, step: &Step, dice: &mut Rng) -> (String, Output) {
    let mostly = |dice: &mut Rng| dice.u8(..5) > 0;
    let output = match step.kind() {
        StepKind::Plan => {
            let features: Vec<_> =
                (0..dice.u8(1..4)).map(|number| feature(format!("F{}-{number}", step.id))).collect();
            let sprint = |feature: &Feature| Sprint {
                id: SprintId::default(),
                title: text(),
                features: vec![feature.id.clone()],
            };
            let mut plan = Plan { title: text(), sprints: features.iter().map(sprint).collect(), features };
            plan.identify_sprints(&[]);
            Output::Plan(Arc::new(Planned { spec: text(), plan }))
        }
        StepKind::Propose => Output::Contract(Arc::new(contract_for(step))),
        StepKind::Review => Output::Review(Review {
            agree: mostly(dice),
            objections: vec![Objection { item: None, text: text() }],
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
            let report = BuildReport {
                summary: text(),
                run: Some(text()),
                approach: Some(Approach::Refine),
                outdated: Vec::new(),
            };
            Output::Build(Built { outdated: Vec::new(), report, changed: mostly(dice), flips })
        }
        StepKind::Check => {
            let passed = mostly(dice);
            let (unrunnable, blamed) =
                (!passed && dice.bool(), !passed && !step.is_baseline() && mostly(dice));
            Output::Check(Arc::new(Checked {
                passed,
                unrunnable,
                blamed,
                failures: vec![text()],
                log: text(),
            }))
        }
        StepKind::Replay => unreachable!(),
        StepKind::Grade => {
            let sound = dice.u8(..3) > 0;
            let result = |item: &Item| ItemResult {
                id: item.id.clone(),
                passed: sound || dice.bool(),
                evidence: text(),
                check: None,
            };
            let items = step.asked.iter().map(result).collect();
            let given =
                GivenScore { criterion: CRITERION.to_owned(), score: score(dice.u8(5..10)), reason: text() };
            let finding = Finding {
                title: text(),
                detail: text(),
                regression: !sound && dice.bool(),
                ..Finding::default()
            };
            let mut assessment = Assessment {
                scores: vec![given],
                items,
                findings: vec![finding],
                fixed: Vec::new(),
                outdated: Vec::new(),
            };
            state.identify_findings(&mut assessment);
            Output::Grading(Arc::new(state.grading_task(step).conclude(assessment, Trials::default())))
        }
    };
    let changed = matches!(&output, Output::Build(built) if built.changed);
    (if changed { format!("commit{}", step.id) } else { step.commit.clone() }, output)
}
