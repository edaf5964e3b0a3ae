//! Reads what an agent handed over. Every error is worded for the agent to act on.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    checklist::{self, Entry},
    exchange::{self, OUT, text},
};
use crate::{
    checks::app,
    run::{
        Approach, BuildReport, Built, CheckId, Choice, Contract, Cue, Inputs, Output, Plan, Planned, Review,
        SavedCheck, State, Step, StepId, StepKind, Switches, all_valid, both_valid,
    },
    sandbox::Sandbox,
};

const CONFLICTED_BYTES: u64 = 64 << 20;

/// What any handoff but a verdict is measured against, fixed when the step begins.
pub struct Expected {
    switches: Switches,
    pub inputs: Arc<Inputs>,
    /// The user's own spec and tasks are for the first request.
    is_first_request: bool,
    saved: Vec<SavedCheck>,
    /// The files in which a merge left conflicts.
    conflicts: Vec<PathBuf>,
    /// The checklist that a follow-up adds to, and its features that pass.
    earlier_list: Option<(Plan, HashSet<String>)>,
    /// What a comparison shows as A and B.
    sides: Vec<StepId>,
    /// Empty unless the run has a checklist.
    pub checklist: Vec<Entry>,
}

impl Expected {
    pub fn new(state: &State, step: &Step) -> Self {
        let switches = state.setup.switches;
        let listed = step.planned().filter(|_| switches.has_checklist());
        let checklist =
            listed.map(|planned| checklist::entries(&planned.plan, &state.passing)).unwrap_or_default();
        let top = state.setup.project.way_to_top();
        let conflicts = state.conflicts_for(step).iter().map(|path| top.join(path)).collect();
        let sides = state.compared_in(step).into_iter().flatten().map(|side| side.id).collect();
        let result =
            state.request().after.filter(|_| switches.has_checklist() && step.kind() == StepKind::Plan);
        let earlier_list =
            result.and_then(|id| Some((state.step(id)?.planned()?.plan.clone(), state.passing.clone())));
        let (inputs, is_first_request) = (state.setup.inputs.clone(), state.request().after.is_none());
        Self {
            switches,
            inputs,
            is_first_request,
            earlier_list,
            sides,
            saved: state.saved_checks_at(step),
            conflicts,
            checklist,
        }
    }
}

#[derive(Deserialize)]
struct Preference {
    better: Letter,
    reason: String,
}

#[derive(Deserialize)]
enum Letter {
    #[serde(alias = "a")]
    A,
    #[serde(alias = "b")]
    B,
}

pub async fn output(sandbox: &Sandbox, step: &Step, expected: &Expected) -> Result<Output, String> {
    Ok(match step.kind() {
        StepKind::Plan => Output::Plan(Arc::new(plan(sandbox, step, expected).await?)),
        StepKind::Propose => {
            Output::Contract(Arc::new(json(sandbox, "contract.json", Contract::validate).await?))
        }
        StepKind::Review => Output::Review(json(sandbox, "review.json", Review::validate).await?),
        StepKind::Build => {
            let report = json(sandbox, "build.json", |report: &BuildReport| {
                both_valid(report.validate(), outdated(report, &expected.saved)).map(drop)
            })
            .await;
            let flips = checklist::flips(
                sandbox,
                expected.inputs.checklist_file(),
                &expected.checklist,
                &step.features(),
            )
            .await;
            let ((mut report, flips), ()) =
                both_valid(both_valid(report, flips), resolved(sandbox, &expected.conflicts).await)?;
            let chose = expected.switches.all_rounds && step.task.round > 1;
            report.approach = chose.then_some(report.approach.unwrap_or(Approach::Refine));
            Output::Build(Built {
                outdated: outdated(&report, &expected.saved)?,
                report,
                changed: false,
                tree: None,
                attempt: None,
                by_hand: false,
                files: Vec::new(),
                flips,
            })
        }
        StepKind::Compare => {
            let Preference { better, reason } = json(sandbox, "choice.json", |_| Ok(())).await?;
            Output::Choice(Choice { winner: expected.sides[better as usize], reason })
        }
        StepKind::Sync
        | StepKind::Answer
        | StepKind::Grade
        | StepKind::Merge
        | StepKind::Check
        | StepKind::Replay => {
            return Err("this step has no such files".to_owned());
        }
    })
}

async fn resolved(sandbox: &Sandbox, conflicts: &[PathBuf]) -> Result<(), String> {
    let mut errors = Vec::new();
    for path in conflicts {
        // Removing the file is one way to resolve it.
        let bytes = sandbox.read(path, CONFLICTED_BYTES).await.unwrap_or_default();
        if bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(b">>>>>>> main-line")) {
            errors.push(Err(format!("{} still has conflict markers", path.display())));
        }
    }
    all_valid(errors)
}

/// The generator may name a check by its path, its file or the item or finding that it is about.
fn outdated(report: &BuildReport, saved: &[SavedCheck]) -> Result<Vec<CheckId>, String> {
    let is_meant = |check: &SavedCheck, name: &str| check.is_called(name) || check.subject.id() == name;
    let unknown = report.outdated.iter().filter(|name| !saved.iter().any(|check| is_meant(check, name)));
    all_valid(unknown.map(|name| Err(format!("outdated names {name:?}, which is no saved check"))))?;
    let meant = saved.iter().filter(|check| report.outdated.iter().any(|name| is_meant(check, name)));
    Ok(meant.map(|check| check.id.clone()).collect())
}

/// Empties the file as it goes, so that the next reset cannot pass off the same notes.
pub async fn notes(sandbox: &Sandbox) -> Result<String, String> {
    let path = format!("{OUT}/handoff.md");
    let notes = text(sandbox, &path).await?;
    sandbox.write(&path, b"").await.map_err(|error| format!("{path} cannot be replaced: {error}"))?;
    Ok(notes)
}

async fn plan(sandbox: &Sandbox, step: &Step, expected: &Expected) -> Result<Planned, String> {
    let switches = &expected.switches;
    let (given, draft) = (Some(&expected.inputs).filter(|_| expected.is_first_request), step.planned());
    let identify = |plan: &mut Plan| {
        if let Some(tasks) = given.and_then(|given| given.tasks.as_ref()) {
            plan.features = draft.map_or(&tasks.open, |draft| &draft.plan.features).clone();
            plan.sprints.retain(|_| !switches.has_checklist());
        }
        plan.identify_sprints(&[]);
        plan.follow_sprints(step.terms().earlier_sprints());
    };
    let spec = match given.and_then(|given| given.spec.as_ref()) {
        // The last draft has the operator's edits.
        Some(spec) => Ok(draft.map_or(spec, |draft| &draft.spec).clone()),
        None => text(sandbox, &format!("{OUT}/spec.md")).await,
    };
    let validate = |plan: &Plan| {
        let mut identified = plan.clone();
        identify(&mut identified);
        let order = switches.plans_sprints().then(|| identified.validate_order());
        all_valid([identified.validate(switches.plans_sprints())].into_iter().chain(order))
    };
    let plan = json(sandbox, "plan.json", validate).await;
    let script = match switches.has_checklist() {
        true => text(sandbox, app::SCRIPT).await.map(drop).or_else(|error| ask_once(step, error)),
        false => Ok(()),
    };
    let ((spec, mut plan), ()) = both_valid(both_valid(spec, plan), script)?;
    identify(&mut plan);
    match &expected.earlier_list {
        Some((before, passing)) => plan.follow_checklist(before, passing),
        None if switches.has_checklist() => {
            checklist::begin(sandbox, expected.inputs.checklist_file(), &plan)
                .await
                .map_err(|error| format!("{error:#}"))?
        }
        None => {}
    }
    Ok(Planned { spec, plan })
}

/// For a mistake that the run can live with: it goes back to the agent, unless that has just been tried.
pub fn ask_once(step: &Step, error: String) -> Result<(), String> {
    if matches!(&step.cue, Cue::Correction(last) if last.contains(&error)) { Ok(()) } else { Err(error) }
}

async fn json<T: DeserializeOwned>(
    sandbox: &Sandbox,
    name: &str,
    validate: impl FnOnce(&T) -> Result<(), String>,
) -> Result<T, String> {
    exchange::json(sandbox, &format!("{OUT}/{name}"), validate).await
}
