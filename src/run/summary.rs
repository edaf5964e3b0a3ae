//! The little that `status`, `list` and the home screen need to know about a run.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cost, Delivery, Ending, Gate, Mode, Pause, PerRole, Phase, Role, Score, State, Task, Usd};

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
    pub cost_by_role: PerRole<Option<Usd>>,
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
        let built = self.steps.iter().filter_map(super::Step::built).any(|built| built.changed);
        let by = |role| self.cost_of(|step| step.kind().role() == role).known();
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
            cost_by_role: PerRole {
                planner: by(Role::Planner),
                generator: by(Role::Generator),
                evaluator: by(Role::Evaluator),
            },
            criteria_version: self.criteria_version(),
            criteria_fault: self.criteria_fault.clone(),
            steering_queued: self.steering.iter().filter(|steering| steering.delivered_in.is_none()).count(),
            pause: self.pause.clone(),
            ending: self.ending.clone(),
            delivery: self.delivery.clone(),
            undelivered: building || self.commit() != safe || (self.delivery.is_none() && built),
            situation: self.situation(),
        }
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
