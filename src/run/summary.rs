//! The little that `status`, `list` and the home screen need to know about a run.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cost, Delivery, Ending, Gate, Mode, Pause, Phase, Score, State, Task, Usd, words};

/// The fields of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub state: Phase,
    pub gate: Option<Gate>,
    /// `None` when part of the cost is unknown; `cost` has the known part.
    pub cost_usd: Option<Usd>,
    pub budget_usd: Option<Usd>,
    pub commit: Option<String>,
    pub verdicts: Vec<VerdictSummary>,
    pub title: String,
    pub mode: Mode,
    pub demo: bool,
    pub dir: PathBuf,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The latest step.
    pub task: Option<Task>,
    pub sprints: u32,
    pub sprints_done: u32,
    pub max_rounds: u32,
    pub cost: Cost,
    pub criteria_version: u32,
    pub criteria_fault: Option<String>,
    pub steering_queued: usize,
    pub pause: Option<Pause>,
    pub ending: Option<Ending>,
    pub delivery: Option<Delivery>,
    /// The run holds work that the project does not.
    pub undelivered: bool,
    /// One sentence on where things stand.
    pub situation: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerdictSummary {
    pub sprint: u32,
    pub round: u32,
    pub commit: String,
    pub passed: bool,
    pub overridden: bool,
    pub scores: std::collections::BTreeMap<String, Score>,
    pub weighted: f64,
    pub step: u32,
    pub criteria_version: u32,
    pub stale: bool,
}

impl State {
    /// As if its engine were alive; see `Phase::given_engine`.
    pub fn summary(&self) -> Summary {
        let verdicts = self.verdicts().into_iter().map(|verdict| VerdictSummary {
            sprint: verdict.sprint,
            round: verdict.round,
            passed: verdict.passed,
            overridden: verdict.overridden,
            scores: verdict.scores.iter().filter_map(|mark| Some((mark.id.clone(), mark.score()?))).collect(),
            weighted: (verdict.weighted * 100.0).round() / 100.0,
            step: verdict.step,
            criteria_version: verdict.judged_under,
            stale: verdict.stale,
            commit: verdict.commit,
        });
        let safe =
            self.delivery.as_ref().map(|delivery| delivery.commit.as_str()).or(self.first_commit.as_deref());
        let building =
            self.head().is_some_and(|step| step.is_open() && step.kind() == super::StepKind::Build);
        Summary {
            id: self.setup.id.clone(),
            state: self.phase(true),
            gate: self.gate,
            cost_usd: self.cost.known(),
            budget_usd: self.setup.budget.cap,
            commit: self.commit().map(str::to_owned),
            verdicts: verdicts.collect(),
            title: self.title(),
            mode: self.setup.mode,
            demo: self.setup.demo,
            dir: self.setup.project.dir(),
            created: self.created,
            updated: self.updated,
            task: self.head().map(|step| step.task),
            sprints: self.sprint_count(),
            sprints_done: self.sprints_done(),
            max_rounds: self.setup.limits.max_rounds,
            cost: self.cost,
            criteria_version: self.criteria_version(),
            criteria_fault: self.criteria_fault.clone(),
            steering_queued: self.steering.iter().filter(|steering| steering.delivered_in.is_none()).count(),
            pause: self.pause.clone(),
            ending: self.ending.clone(),
            delivery: self.delivery.clone(),
            undelivered: building || self.commit() != safe,
            situation: self.situation(),
        }
    }

    /// Why the run ended or paused, what its gate shows, or what it is working on.
    pub fn situation(&self) -> String {
        let at_gate = || self.handoff_line(self.step(self.gate?.step)?);
        let detail = self
            .ending
            .as_ref()
            .map(|ending| &ending.detail)
            .or(self.pause.as_ref().map(|pause| &pause.detail));
        detail.cloned().or_else(at_gate).unwrap_or_else(|| match self.head() {
            Some(step) => format!("Working: {}.", step.task),
            None => "Making the private clone.".to_owned(),
        })
    }

    /// What a finished step handed over, in a line.
    pub fn handoff_line(&self, step: &super::Step) -> Option<String> {
        use super::Output;
        let items = |contract: &super::Contract| words::count(contract.items.len(), "item");
        Some(match step.output.as_ref()? {
            Output::Plan(_) => {
                let plan = &step.planned.as_ref()?.plan;
                let features = words::count(plan.features.len(), "feature");
                match self.setup.switches.plans_sprints() {
                    true => format!(
                        "Plan: {}, {features} in {}.",
                        plan.title,
                        words::count(plan.sprints.len(), "sprint")
                    ),
                    false => format!("Plan: {}, {features}.", plan.title),
                }
            }
            Output::Contract(_) => {
                format!("Contract: draft {} has {}.", step.task.round, items(step.contract.as_ref()?))
            }
            Output::Review(review) if review.agree => {
                format!(
                    "Contract: agreed at draft {}, with {}.",
                    step.task.round,
                    items(step.contract.as_ref()?)
                )
            }
            Output::Review(review) => {
                let objections = words::count(review.objections.len(), "open objection");
                format!("Contract: draft {} is not agreed; {objections}.", step.task.round)
            }
            Output::Build(built) => {
                let summary =
                    words::clip(built.report.summary.trim().lines().next().unwrap_or_default(), 160);
                let approach =
                    built.report.approach.map(|approach| format!(" ({approach})")).unwrap_or_default();
                let changed = if built.changed { "" } else { ", no file changed" };
                format!("Build: {}{approach}{changed}. {summary}", words::short(&step.commit))
            }
            Output::Check(checked) if checked.passed => "Check: passed.".to_owned(),
            Output::Check(checked) if checked.blamed => "Check: a new failure.".to_owned(),
            Output::Check(_) => "Check: fails as it did before the run.".to_owned(),
            Output::Grading(_) => format!("Verdict: {}", self.verdict(step)?.headline()),
        })
    }
}

impl Summary {
    /// `sprint 3/10, round 2/5`, or the checklist's `41/200 features`.
    pub fn progress(&self) -> String {
        match self.task {
            Some(task) if task.sprint > 0 && self.mode == Mode::Features => {
                format!("{}/{} features", self.sprints_done, self.sprints)
            }
            Some(Task { kind: super::StepKind::Propose | super::StepKind::Review, sprint, .. }) => {
                format!("sprint {sprint}/{}, contract", self.sprints)
            }
            Some(Task { sprint: sprint @ 1.., round, .. }) => {
                format!("sprint {sprint}/{}, round {round}/{}", self.sprints, self.max_rounds)
            }
            _ => "planning".to_owned(),
        }
    }
}
