//! Reads what an agent handed over. Every error is worded for the agent to act on.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{
    brief::Brief,
    checklist::{self, Entry},
    exchange::{OUT, text},
};
use crate::{
    checks::app::{self, App},
    run::{
        Approach, Assessment, BuildReport, Built, Contract, Criteria, Cue, Evaluation, Grading, Output, Plan,
        Planned, Review, State, Step, StepKind, Switches, parse_json,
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
            let mut report = json(sandbox, "build.json", BuildReport::validate).await?;
            let chose = expected.switches.all_rounds && step.task.round > 1;
            report.approach = chose.then_some(report.approach.unwrap_or(Approach::Refine));
            let flips = checklist::flips(sandbox, &expected.checklist).await?;
            // Only the step's own feature is about to be graded, so no other may slip through with it.
            let own = step.features().first().map(|feature| &feature.id);
            let graded_singly = expected.switches.evaluator == Evaluation::PerSprint;
            if let Some((id, _)) =
                flips.iter().find(|(id, passes)| graded_singly && *passes && Some(id) != own)
            {
                return Err(format!("feature {id:?} is not this step's, so its `passes` must stay false"));
            }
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
    let spec = text(sandbox, &format!("{OUT}/spec.md")).await?;
    let mut plan = json(sandbox, "plan.json", |plan: &Plan| plan.validate(switches.plans_sprints())).await?;
    plan.identify_sprints(&[]);
    if switches.has_checklist() {
        if let Err(error) = text(sandbox, app::SCRIPT).await {
            ask_once(step, error)?;
        }
        checklist::begin(sandbox, &plan).await.map_err(|error| format!("{error:#}"))?;
    }
    Ok(Planned { spec, plan })
}

async fn grading(sandbox: &Sandbox, step: &Step, expected: &Expected) -> Result<Grading, String> {
    let validate = |assessment: &Assessment| assessment.validate(&expected.criteria, &step.asked);
    let mut assessment = json(sandbox, "verdict.json", validate).await?;
    for finding in &mut assessment.findings {
        finding.screenshot.take_if(|name| !step.screenshots.contains(name));
    }
    let mut blockers = Vec::new();
    if let Some(finding) = expected.app.finding() {
        blockers.push(finding.title.clone());
        assessment.findings.insert(0, finding);
    } else if expected.criteria.browser && !step.used_browser {
        // That is the evaluator's lapse, so it gets a chance before the generator pays for it.
        ask_once(step, NO_BROWSER.to_owned())?;
        blockers.push("No browser was used".to_owned());
    }
    Ok(Grading { assessment, blockers })
}

/// For a lapse that the run can live with: it goes back to the agent, unless that has just been tried.
fn ask_once(step: &Step, error: String) -> Result<(), String> {
    if matches!(&step.cue, Cue::Correction(last) if *last == error) { Ok(()) } else { Err(error) }
}

async fn json<T: DeserializeOwned>(
    sandbox: &Sandbox,
    name: &str,
    validate: impl FnOnce(&T) -> Result<(), String>,
) -> Result<T, String> {
    let path = format!("{OUT}/{name}");
    let value = parse_json(&text(sandbox, &path).await?).and_then(|value| validate(&value).map(|()| value));
    value.map_err(|error| format!("{path}: {error}"))
}
