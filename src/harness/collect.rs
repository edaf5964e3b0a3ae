//! Reads what an agent handed over. Every error is worded for the agent to act on.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{
    brief::Brief,
    checklist::{self, Entry},
    exchange::{self, OUT, text},
};
use crate::{
    checks::app::{self, App},
    run::{
        Approach, Assessment, BuildReport, Built, Contract, Criteria, Cue, Grading, Output, Plan, Planned,
        Review, State, Step, StepKind, Switches, both_valid,
    },
    sandbox::Sandbox,
};

const NO_BROWSER: &str =
    "these criteria need the app to be used in the browser, and no browser tool has worked on a page yet";

/// What a handoff is measured against, fixed when the step begins.
pub struct Expected {
    switches: Switches,
    criteria: Criteria,
    app: App,
    /// Empty unless the run has a checklist.
    pub checklist: Vec<Entry>,
}

impl Expected {
    pub fn new(state: &State, step: &Step, brief: &Brief) -> Self {
        let switches = state.setup.switches;
        let listed = step.planned().filter(|_| switches.has_checklist());
        let checklist =
            listed.map(|planned| checklist::entries(&planned.plan, &state.passing)).unwrap_or_default();
        Self { switches, criteria: brief.criteria.clone(), app: brief.app.clone(), checklist }
    }
}

pub async fn output(sandbox: &Sandbox, step: &Step, expected: &Expected) -> Result<Output, String> {
    Ok(match step.kind() {
        StepKind::Plan => Output::Plan(Arc::new(plan(sandbox, step, &expected.switches).await?)),
        StepKind::Propose => {
            Output::Contract(Arc::new(json(sandbox, "contract.json", Contract::validate).await?))
        }
        StepKind::Review => Output::Review(json(sandbox, "review.json", Review::validate).await?),
        StepKind::Build => {
            let report = json(sandbox, "build.json", BuildReport::validate).await;
            let flips = checklist::flips(sandbox, &expected.checklist, &step.features()).await;
            let (mut report, flips) = both_valid(report, flips)?;
            let chose = expected.switches.all_rounds && step.task.round > 1;
            report.approach = chose.then_some(report.approach.unwrap_or(Approach::Refine));
            Output::Build(Built { report, changed: false, flips })
        }
        StepKind::Grade | StepKind::Check => {
            Output::Grading(Arc::new(grading(sandbox, step, expected).await?))
        }
    })
}

/// Empties the file as it goes, so that the next reset cannot pass off the same notes.
pub async fn notes(sandbox: &Sandbox) -> Result<String, String> {
    let path = format!("{OUT}/handoff.md");
    let notes = text(sandbox, &path).await?;
    sandbox.write(&path, b"").await.map_err(|error| format!("{path} cannot be replaced: {error}"))?;
    Ok(notes)
}

async fn plan(sandbox: &Sandbox, step: &Step, switches: &Switches) -> Result<Planned, String> {
    let spec = text(sandbox, &format!("{OUT}/spec.md")).await;
    let plan = json(sandbox, "plan.json", |plan: &Plan| plan.validate(switches.plans_sprints())).await;
    let script = match switches.has_checklist() {
        true => text(sandbox, app::SCRIPT).await.map(drop).or_else(|error| ask_once(step, error)),
        false => Ok(()),
    };
    let ((spec, mut plan), ()) = both_valid(both_valid(spec, plan), script)?;
    plan.identify_sprints(&[]);
    if switches.has_checklist() {
        checklist::begin(sandbox, &plan).await.map_err(|error| format!("{error:#}"))?;
    }
    Ok(Planned { spec, plan })
}

async fn grading(sandbox: &Sandbox, step: &Step, expected: &Expected) -> Result<Grading, String> {
    let validate = |assessment: &Assessment| assessment.validate(&expected.criteria, &step.asked);
    let lacks_browser = expected.criteria.browser && !step.used_browser && expected.app.finding().is_none();
    // That is the evaluator's mistake, so it gets a chance before the generator pays for it.
    let browsed = if lacks_browser { ask_once(step, NO_BROWSER.to_owned()) } else { Ok(()) };
    let (mut assessment, ()) = both_valid(json(sandbox, "verdict.json", validate).await, browsed)?;
    for finding in &mut assessment.findings {
        finding.screenshot.take_if(|name| !step.screenshots.contains(name));
    }
    let mut blockers = Vec::new();
    if let Some(finding) = expected.app.finding() {
        blockers.push(finding.title.clone());
        assessment.findings.insert(0, finding);
    } else if lacks_browser {
        blockers.push("No browser was used".to_owned());
    }
    Ok(Grading { assessment, blockers })
}

/// For a mistake that the run can live with: it goes back to the agent, unless that has just been tried.
fn ask_once(step: &Step, error: String) -> Result<(), String> {
    if matches!(&step.cue, Cue::Correction(last) if last.contains(&error)) { Ok(()) } else { Err(error) }
}

async fn json<T: DeserializeOwned>(
    sandbox: &Sandbox,
    name: &str,
    validate: impl FnOnce(&T) -> Result<(), String>,
) -> Result<T, String> {
    exchange::json(sandbox, &format!("{OUT}/{name}"), validate).await
}
