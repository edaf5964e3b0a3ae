//! One piece of work by one agent, from its brief to its handoff.

use std::{collections::HashSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Answer, Assessment, BuildReport, Contract, Cost, Evaluation, Feature, Item, Planned, Planning, Review,
    Role, Ruling, Switches, words::named_enum,
};

/// Steps are numbered from 1 in the order that they started.
pub type StepId = u32;

named_enum! {
    StepKind {
        Plan = "plan",
        Propose = "propose",
        Review = "review",
        Build = "build",
        /// The project's check command. No agent takes part.
        Check = "check",
        Grade = "grade",
        /// A grading on the side, for `calibrate` or `compare --grade`. It decides nothing.
        Audit = "audit",
    }
}

impl StepKind {
    pub fn role(self) -> Role {
        match self {
            Self::Plan => Role::Planner,
            Self::Propose | Self::Build => Role::Generator,
            Self::Review | Self::Check | Self::Grade | Self::Audit => Role::Evaluator,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub kind: StepKind,
    /// From 1; 0 before the first. With a checklist it is the feature's place in the list.
    pub sprint: u32,
    /// The round of a build, check or grading; the draft of a plan, proposal or review.
    pub round: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Plan(Arc<Planned>),
    Contract(Arc<Contract>),
    Review(Review),
    Build(Built),
    Check(Checked),
    Grading(Grading),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Built {
    pub report: BuildReport,
    /// The files differ from those it started with.
    pub changed: bool,
    /// The checklist entries whose `passes` changed, with the new value.
    pub flips: Vec<(String, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub passed: bool,
    /// The shell could not find or start a program in it.
    #[serde(default)]
    pub unrunnable: bool,
    /// It fails in a way that it did not before the run.
    pub blamed: bool,
    /// The lines that report a failure, without their numbers.
    pub failures: Vec<String>,
    /// The end of its output.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grading {
    pub assessment: Assessment,
    /// What the harness itself saw that fails the round, such as an app that did not start.
    pub blockers: Vec<String>,
}

/// What the step's agent is to be told next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cue {
    Brief,
    /// Its handoff was refused with this error.
    Correction(String),
    /// Write `handoff.md`; the error of the last attempt, if any.
    Notes(Option<String>),
    /// The brief again, to a fresh context, with these notes.
    Takeover(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub id: StepId,
    /// The step that it followed. A rewind starts a new branch of this tree.
    pub parent: Option<StepId>,
    pub task: Task,
    /// What its run calls a sprint.
    pub(super) unit: &'static str,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    /// Time spent on it, less pauses and time without an engine.
    pub worked: Duration,
    /// The part of that from before the operator last let it go on, which no time limit counts.
    pub worked_before_resume: Duration,
    pub cost: Cost,
    /// The commit that it handed over or, until then, the one that it started from.
    pub commit: String,
    /// The plan and the sprint's contract as they stood after it, with the operator's edits.
    pub planned: Option<Arc<Planned>>,
    pub contract: Option<Arc<Contract>>,
    /// The operator edited the plan or contract at its gate.
    pub edited: bool,
    /// The version of the criteria that it began with.
    pub criteria: u32,
    /// The version whose weights and thresholds decide its verdict.
    pub judged_under: u32,
    /// The items that a grading was asked to check.
    pub asked: Vec<Item>,
    pub cue: Cue,
    pub cue_heard: bool,
    /// Refused handoffs since it began or was last resumed.
    pub rejections: u32,
    /// Compactions and resets, and the resets alone.
    pub context_cuts: u32,
    pub resets: u32,
    pub used_browser: bool,
    /// Names in the run's evidence folder.
    pub screenshots: Vec<String>,
    pub output: Option<Output>,
    pub rulings: Vec<Ruling>,
    /// How its gate closed.
    pub answer: Option<Answer>,
    /// It was left unfinished for good.
    pub abandoned: bool,
}

impl Step {
    pub fn kind(&self) -> StepKind {
        self.task.kind
    }

    /// `build sprint 3, round 2`.
    pub fn label(&self) -> String {
        let (Task { kind, sprint, round }, unit) = (self.task, self.unit);
        match kind {
            StepKind::Plan if round > 1 => format!("plan, draft {round}"),
            StepKind::Plan | StepKind::Audit => kind.to_string(),
            StepKind::Check if sprint == 0 => "check before the run".to_owned(),
            StepKind::Propose | StepKind::Review => format!("{kind} {unit} {sprint}, draft {round}"),
            StepKind::Build | StepKind::Check | StepKind::Grade => {
                format!("{kind} {unit} {sprint}, round {round}")
            }
        }
    }

    pub fn is_open(&self) -> bool {
        self.output.is_none() && !self.abandoned
    }

    /// No agent has begun on it, so its folder holds no work.
    pub fn is_untouched(&self) -> bool {
        self.cue == Cue::Brief && !self.cue_heard
    }

    pub fn is_negotiation(&self) -> bool {
        matches!(self.kind(), StepKind::Propose | StepKind::Review)
    }

    /// The note with which the operator had it done again.
    pub fn reprompt(&self) -> Option<&str> {
        if let Some(Answer::Reprompt(note)) = &self.answer { Some(note) } else { None }
    }

    pub fn sprint_title(&self, switches: &Switches) -> Option<&str> {
        let plan = &self.planned.as_ref().filter(|_| switches.plans_sprints())?.plan;
        Some(&plan.sprints.get((self.task.sprint as usize).checked_sub(1)?)?.title)
    }

    pub fn review(&self) -> Option<&Review> {
        if let Some(Output::Review(review)) = &self.output { Some(review) } else { None }
    }

    pub fn built(&self) -> Option<&Built> {
        if let Some(Output::Build(built)) = &self.output { Some(built) } else { None }
    }

    pub fn checked(&self) -> Option<&Checked> {
        if let Some(Output::Check(checked)) = &self.output { Some(checked) } else { None }
    }

    pub fn grading(&self) -> Option<&Grading> {
        if let Some(Output::Grading(grading)) = &self.output { Some(grading) } else { None }
    }

    /// The operator had it done again, so the step after it takes its place.
    pub fn was_repeated(&self) -> bool {
        matches!(self.answer, Some(Answer::Reprompt(_) | Answer::Regrade))
    }

    /// The features that this step's sprint builds.
    pub fn features(&self, switches: &Switches) -> Vec<&Feature> {
        let Some(plan) = self.planned.as_ref().map(|planned| &planned.plan) else { return Vec::new() };
        let index = self.task.sprint.saturating_sub(1) as usize;
        match (switches.planner, plan.sprints.get(index)) {
            (Planning::Checklist, _) => plan.features.get(index).into_iter().collect(),
            (_, Some(sprint)) if switches.sprints => {
                let ids: HashSet<_> = sprint.features.iter().collect();
                plan.features.iter().filter(|feature| ids.contains(&feature.id)).collect()
            }
            _ => plan.features.iter().collect(),
        }
    }

    /// What must hold for this step's work to pass: the contract, else the plan's features.
    pub fn items(&self, switches: &Switches) -> Vec<Item> {
        let whole_plan =
            switches.evaluator == Evaluation::AtEnd && switches.sprints && self.kind() == StepKind::Grade;
        match (&self.planned, &self.contract) {
            (Some(planned), _) if whole_plan => planned.plan.features.iter().map(Item::from).collect(),
            (_, Some(contract)) => contract.items.clone(),
            _ => self.features(switches).into_iter().map(Item::from).collect(),
        }
    }
}
