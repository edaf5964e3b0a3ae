//! One piece of work by one agent, from its brief to its handoff.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{
    Answer, Assessment, Audit, BuildReport, CheckFile, CheckId, Checked, Contract, Cost, DisputedCheck,
    Evaluation, Feature, Finding, FindingId, Gate, GateId, Item, LaneId, NewCheck, Planned, Proof, Question,
    Replayed, Review, Role, RoleConfig, Ruling, Side, SideWork, Sprint, SprintId, StepId, Switches, Terms,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum StepKind {
    /// What the user has committed is taken in. No agent takes part.
    Sync,
    Plan,
    Propose,
    Review,
    Build,
    /// The main line is merged into the sprint's work. No agent takes part.
    Merge,
    /// The project's check command. No agent takes part.
    Check,
    /// Every saved check. No agent takes part.
    Replay,
    Grade,
    /// The evaluator chooses between two commits, not knowing which is which.
    Compare,
    /// An agent answers a question about a step that it did.
    Answer,
}

impl StepKind {
    pub fn role(self) -> Role {
        match self {
            Self::Sync | Self::Plan => Role::Planner,
            Self::Propose | Self::Build => Role::Generator,
            Self::Review
            | Self::Merge
            | Self::Check
            | Self::Replay
            | Self::Grade
            | Self::Compare
            | Self::Answer => Role::Evaluator,
        }
    }

    pub fn has_agent(self) -> bool {
        !matches!(self, Self::Sync | Self::Merge | Self::Check | Self::Replay)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub kind: StepKind,
    /// `None` for a plan and what comes before it, an audit and an answer.
    pub sprint: Option<SprintId>,
    /// The round of a build, check or grading; the draft of a plan, proposal or review.
    pub round: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Sync(Synced),
    Plan(Arc<Planned>),
    Contract(Arc<Contract>),
    Review(Review),
    Build(Built),
    Merge(Merged),
    Check(Arc<Checked>),
    Replay(Arc<Replayed>),
    Grading(Arc<Grading>),
    Choice(Choice),
    Reply(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Built {
    pub report: BuildReport,
    /// The files differ from those it started with.
    pub changed: bool,
    /// The id of its commit's tree. Runs stored by version 0.1 have none.
    #[serde(default)]
    pub tree: Option<String>,
    /// The checklist entries whose `passes` changed, with the new value.
    pub flips: Vec<(String, bool)>,
    /// The saved checks that the report calls outdated.
    #[serde(default)]
    pub outdated: Vec<CheckId>,
    /// The attempt that it was taken from, if there were several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<StepId>,
    /// The operator made it, in a shell.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
    /// What its round has changed, largest first, up to `MOST_FILES`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub added: u64,
    pub removed: u64,
}

impl FileChange {
    pub const MOST_FILES: usize = 200;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Synced {
    pub commits: usize,
    /// Those of the user's commits that the step's own is made of, unless they have made none.
    #[serde(default)]
    pub parents: Vec<String>,
    #[serde(default)]
    pub conflicts: Vec<String>,
    /// What the user should know was left out.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merged {
    /// From the top of the repository.
    pub conflicts: Vec<String>,
}

/// What a comparison came to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub winner: StepId,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grading {
    pub assessment: Assessment,
    /// What the harness itself saw that fails the round, such as an app that did not start.
    pub blockers: Vec<String>,
    /// Why it cannot pass through the evaluator's own doing, such as having run nothing.
    #[serde(default)]
    pub void: Option<String>,
    /// Serious findings of earlier gradings that it neither repeats nor shows to be fixed.
    #[serde(default)]
    pub still_open: Vec<Finding>,
    #[serde(default)]
    pub checks: Vec<NewCheck>,
    #[serde(default)]
    pub files: Vec<CheckFile>,
    #[serde(default)]
    pub proofs: Vec<Proof>,
    #[serde(default)]
    pub disputed: Vec<DisputedCheck>,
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
    pub lane: LaneId,
    /// That of its lane.
    pub owner: LaneId,
    pub side: Option<Side>,
    /// The steps whose work it continues. A rewind starts a new branch of this graph.
    pub parents: Vec<StepId>,
    /// The gate of each parent that let it start.
    pub after_gates: Vec<Option<GateId>>,
    pub task: Task,
    /// Its sprint's place in the plan as that now stands, or 0. For people: a sprint is known by its id.
    pub sprint_number: u32,
    /// What its run calls a sprint.
    pub(super) unit: &'static str,
    pub conversation: String,
    /// How often its lane had been rewound when it started.
    pub rewinds_before: u32,
    /// Who does it.
    pub agent: Arc<RoleConfig>,
    /// If above 1, it is a build that no agent does: it takes the best of that many attempts.
    pub attempts: u32,
    /// The sprint that went to the stronger model from here on.
    pub escalated: Option<SprintId>,
    /// What it is given in place of the run's own terms, if its lane is an audit.
    pub audit: Option<Arc<Audit>>,
    pub question: Option<Arc<Question>>,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    /// Time spent on it, less pauses and time without an engine.
    pub worked: Duration,
    /// The part of that from before the operator last resumed it, which no time limit counts.
    pub worked_before_resume: Duration,
    pub cost: Cost,
    /// The commit that it handed over or, until then, the one that it started from.
    pub commit: String,
    /// As it began or, once finished, as it left them. See `terms`.
    pub(super) own_terms: Terms,
    /// The version of the criteria that it began with.
    pub criteria: u32,
    /// The items that a grading was asked to check.
    pub asked: Arc<[Item]>,
    /// The findings that the operator had dismissed when it began.
    pub(super) dismissed: Arc<BTreeSet<FindingId>>,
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
    /// Every gate that has opened after it, and which of them its lane last went through or stands at.
    pub gates: Vec<Gate>,
    pub(super) gate_in_force: usize,
    /// A shell is open at its gate, or has left changes that are neither handed in nor discarded.
    pub in_shell: bool,
    /// It was abandoned unfinished.
    pub abandoned: bool,
    /// A rewind has left it behind.
    pub rewound: bool,
    /// The main line has ended in it at some time.
    pub(super) was_proven: bool,
}

impl Step {
    pub fn kind(&self) -> StepKind {
        self.task.kind
    }

    pub fn role(&self) -> Role {
        self.question.as_ref().map_or(self.kind().role(), |question| question.role)
    }

    /// It is an audit or an answer, and so no part of the build.
    pub fn is_extra(&self) -> bool {
        self.audit.is_some() || self.question.is_some()
    }

    pub fn is_exam(&self) -> bool {
        self.audit.as_ref().is_some_and(|audit| audit.exam)
    }

    pub fn is_by_hand(&self) -> bool {
        self.built().is_some_and(|built| built.by_hand)
    }

    /// An agent's conversation has had it as a task.
    pub fn had_agent(&self) -> bool {
        self.kind().has_agent() && self.attempts < 2 && !self.is_by_hand()
    }

    /// The operator overrode it in a way that the evaluator is to learn from.
    pub fn teaches(&self) -> bool {
        self.rulings().iter().any(|ruling| !ruling.no_lesson)
    }

    /// It comes before a request's plan.
    pub fn is_preparation(&self) -> bool {
        self.is_baseline() || self.kind() == StepKind::Sync
    }

    pub fn parent(&self) -> Option<StepId> {
        self.parents.first().copied()
    }

    /// The word for it in lists.
    pub fn kind_name(&self) -> &'static str {
        match self.kind() {
            _ if self.audit.is_some() => "audit",
            StepKind::Build if self.side.is_some() => "attempt",
            kind => kind.into_str(),
        }
    }

    /// `build sprint 3, round 2`.
    pub fn label(&self) -> String {
        let (kind, unit, sprint, round) = (self.kind(), self.unit, self.sprint_number, self.task.round);
        match kind {
            StepKind::Plan if round > 1 => format!("plan, draft {round}"),
            StepKind::Check if self.is_baseline() => "check before the run".to_owned(),
            _ if let Some(question) = &self.question => format!("answer about step {}", question.about),
            _ if self.task.sprint.is_none() => self.kind_name().to_owned(),
            _ if self.is_negotiation() => format!("{kind} {unit} {sprint}, draft {round}"),
            _ if let Some(number) = self.attempt() => {
                format!("{kind} {unit} {sprint}, round {round}, attempt {number}")
            }
            _ => format!("{kind} {unit} {sprint}, round {round}"),
        }
    }

    /// The number of the attempt that it builds or checks.
    pub fn attempt(&self) -> Option<u32> {
        if let SideWork::Attempt(number) = self.side?.work { Some(number) } else { None }
    }

    /// It works in a throwaway checkout, and its brief has none of the run's history.
    pub fn is_blind(&self) -> bool {
        self.is_extra() || self.kind() == StepKind::Compare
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

    /// It is a round's build, merge, check, replay or grading.
    pub fn is_in_round(&self) -> bool {
        self.task.sprint.is_some() && !self.is_negotiation()
    }

    /// It is the project's check, run before any work.
    pub fn is_baseline(&self) -> bool {
        self.kind() == StepKind::Check && self.task.sprint.is_none()
    }

    pub fn shares_sprint_with(&self, other: &Self) -> bool {
        self.task.sprint == other.task.sprint
    }

    pub fn gate(&self) -> Option<&Gate> {
        self.gates.get(self.gate_in_force)
    }

    /// The plan and the sprint's contract as they stood after it, with the operator's edits.
    pub fn terms(&self) -> &Terms {
        self.gate().map_or(&self.own_terms, |gate| &gate.terms)
    }

    /// As its agent left them, before any edit at its gate.
    pub fn terms_at_handoff(&self) -> &Terms {
        &self.own_terms
    }

    pub fn planned(&self) -> Option<&Planned> {
        self.terms().planned.as_deref()
    }

    pub fn contract(&self) -> Option<&Contract> {
        self.terms().contract.as_deref()
    }

    pub fn sprint(&self) -> Option<&Sprint> {
        self.terms().sprint(self.task.sprint.as_ref()?)
    }

    pub fn answer(&self) -> Option<&Answer> {
        self.gate()?.answer.as_ref()
    }

    pub fn rulings(&self) -> &[Ruling] {
        self.gate().map_or(&[], |gate| &gate.rulings)
    }

    /// The operator edited the plan or contract at its gate.
    pub fn was_edited(&self) -> bool {
        self.gate().is_some_and(|gate| gate.edited)
    }

    /// The version of the criteria whose weights and thresholds decide its verdict.
    pub fn judged_under(&self) -> u32 {
        self.gate().map_or(self.criteria, |gate| gate.judged_under)
    }

    /// The note with which the operator had it done again.
    pub fn reprompt(&self) -> Option<&str> {
        if let Some(Answer::Reprompt(note)) = self.answer() { Some(note) } else { None }
    }

    /// What it adds to the run's working time. A build that waits for its attempts has their time in it.
    pub fn counted_time(&self) -> Duration {
        if self.side.is_some() { Duration::ZERO } else { self.worked }
    }

    /// The operator had it done again, so the step after it takes its place.
    pub fn was_repeated(&self) -> bool {
        matches!(self.answer(), Some(Answer::Reprompt(_) | Answer::Regrade))
    }

    pub fn review(&self) -> Option<&Review> {
        if let Some(Output::Review(review)) = &self.output { Some(review) } else { None }
    }

    pub fn built(&self) -> Option<&Built> {
        if let Some(Output::Build(built)) = &self.output { Some(built) } else { None }
    }

    /// The files that its merge left for the generator.
    pub fn conflicts(&self) -> &[String] {
        match &self.output {
            Some(Output::Merge(Merged { conflicts }) | Output::Sync(Synced { conflicts, .. })) => conflicts,
            _ => &[],
        }
    }

    pub fn checked(&self) -> Option<&Checked> {
        if let Some(Output::Check(checked)) = &self.output { Some(checked) } else { None }
    }

    pub fn replayed(&self) -> Option<&Replayed> {
        if let Some(Output::Replay(replayed)) = &self.output { Some(replayed) } else { None }
    }

    pub fn grading(&self) -> Option<&Grading> {
        if let Some(Output::Grading(grading)) = &self.output { Some(grading) } else { None }
    }

    pub fn answered(&self) -> Option<&str> {
        if let Some(Output::Reply(text)) = &self.output { Some(text) } else { None }
    }

    pub fn choice(&self) -> Option<&Choice> {
        if let Some(Output::Choice(choice)) = &self.output { Some(choice) } else { None }
    }

    /// The features that this step's sprint builds.
    pub fn features(&self) -> Vec<&Feature> {
        self.terms().features(self.task.sprint.as_ref())
    }

    /// What must hold for this step's work to pass: the contract, else the plan's features.
    pub fn items(&self, switches: &Switches) -> Vec<Item> {
        self.shared_items(switches).to_vec()
    }

    /// The same, with no copy of a contract's.
    pub(super) fn shared_items(&self, switches: &Switches) -> Arc<[Item]> {
        let whole_plan =
            switches.evaluator == Evaluation::AtEnd && switches.sprints && self.kind() == StepKind::Grade;
        match (&self.audit, self.planned(), self.contract()) {
            (Some(audit), ..) => audit.items.as_slice().into(),
            (_, Some(planned), _) if whole_plan => planned.plan.features.iter().map(Item::from).collect(),
            (_, _, Some(contract)) => contract.items.clone(),
            _ => self.features().into_iter().map(Item::from).collect(),
        }
    }
}
