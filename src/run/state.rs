//! A run as its journal leaves it, and the questions that can be asked of it.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::{
    AuditJob, Contract, Cost, Criteria, Delivery, Ending, Gate, GateKind, Hold, Lesson, Outcome, Pause,
    PauseCause, Planned, Planning, Setup, Step, StepId, StepKind, Usd,
    words::{between, clip, named_enum},
};

/// How far back the burn rate looks.
pub(super) const BURN_WINDOW: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// With every later change to the budget, limits and gates applied.
    pub setup: Setup,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// How many records have been folded. Anything derived can be cached until this changes.
    pub records: u64,
    /// The commit that the private clone began at.
    pub first_commit: Option<String>,
    /// Every step ever started, in order.
    pub steps: Vec<Step>,
    /// The steps that led to where the run stands: no audits, and none that were rewound.
    pub(super) path: Vec<StepId>,
    pub gate: Option<Gate>,
    pub gates_opened: u32,
    /// Version `n` is at index `n - 1`.
    pub criteria_versions: Vec<Criteria>,
    pub criteria_fault: Option<String>,
    pub lessons: Vec<Lesson>,
    pub steering: Vec<Steering>,
    /// The checklist's features that pass.
    pub passing: HashSet<String>,
    pub cost: Cost,
    pub holds: Vec<Hold>,
    /// What replies that were cut off may have cost beyond their estimates. It is no part of `cost`,
    /// but the budget must allow for it.
    pub unconfirmed: Cost,
    pub(super) recent_spend: VecDeque<(Timestamp, Usd)>,
    pub audits: Vec<AuditJob>,
    pub picked: Option<StepId>,
    pub delivery: Option<Delivery>,
    pub pause: Option<Pause>,
    pub ending: Option<Ending>,
    pub(super) ended: Timestamp,
    pub rewinds: u32,
    /// The operator has seen what was amiss up to this step, and chose to go on.
    pub excused_through: StepId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Steering {
    pub at: Timestamp,
    pub text: String,
    pub interrupt: bool,
    /// The step whose agent heard it; `None` while it is queued.
    pub delivered_in: Option<StepId>,
}

named_enum! {
    Phase {
        Running = "running",
        Waiting = "waiting",
        Paused = "paused",
        Interrupted = "interrupted",
        Passed = "passed",
        Failed = "failed",
        Finished = "finished",
        Stopped = "stopped",
    }
}

impl Phase {
    /// A run that should be working is interrupted when no engine holds it.
    pub fn given_engine(self, alive: bool) -> Self {
        if matches!(self, Self::Running | Self::Waiting) && !alive { Self::Interrupted } else { self }
    }

    pub fn needs_operator(self) -> bool {
        matches!(self, Self::Waiting | Self::Paused | Self::Interrupted)
    }
}

impl State {
    pub fn phase(&self, engine_alive: bool) -> Phase {
        let recorded = match (&self.ending, &self.pause) {
            (Some(ending), _) => match ending.outcome {
                Outcome::Passed => Phase::Passed,
                Outcome::Failed => Phase::Failed,
                Outcome::Finished => Phase::Finished,
                Outcome::Stopped => Phase::Stopped,
            },
            (_, Some(pause)) if pause.cause == PauseCause::Interrupted => Phase::Interrupted,
            (_, Some(_)) => Phase::Paused,
            _ if self.gate.is_some() => Phase::Waiting,
            _ => Phase::Running,
        };
        recorded.given_engine(engine_alive)
    }

    /// Neither paused nor ended.
    pub fn is_active(&self) -> bool {
        self.pause.is_none() && self.ending.is_none()
    }

    /// The engine has been told to leave, or has only come to take a command.
    pub fn is_quitting(&self) -> bool {
        self.pause.as_ref().is_some_and(|pause| pause.cause == PauseCause::Interrupted)
    }

    pub fn step(&self, id: StepId) -> Option<&Step> {
        self.steps.get((id as usize).checked_sub(1)?)
    }

    pub fn parent_of(&self, step: &Step) -> Option<&Step> {
        self.step(step.parent?)
    }

    /// `step`, then the steps that led to it, newest first.
    pub fn lineage<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> + Clone {
        std::iter::successors(Some(step), |step| self.parent_of(step))
    }

    /// The steps that led to where the run stands, oldest first.
    pub fn active_path(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.path.iter().filter_map(|id| self.step(*id))
    }

    pub fn is_on_path(&self, id: StepId) -> bool {
        self.path.binary_search(&id).is_ok()
    }

    /// The latest step on the line.
    pub fn head(&self) -> Option<&Step> {
        self.active_path().next_back()
    }

    /// The commit that the run stands on.
    pub fn commit(&self) -> Option<&str> {
        let ran_its_course = self.ending.as_ref().is_some_and(|ending| ending.outcome != Outcome::Stopped);
        let chosen = self.delivery.as_ref().filter(|_| self.setup.switches.all_rounds && ran_its_course);
        let commit = chosen.map(|delivery| &delivery.commit).or(self.head().map(|step| &step.commit));
        commit.or(self.first_commit.as_ref()).map(String::as_str)
    }

    /// The commit that the latest build at or before `step` started from: the base of the round's diff.
    pub fn round_base<'a>(&'a self, step: &'a Step) -> Option<&'a str> {
        let mut earlier = self.lineage(step);
        let build = earlier.find(|step| step.kind() == StepKind::Build)?.task;
        let before = earlier.find(|step| step.task != build);
        before.map(|step| step.commit.as_str()).or(self.first_commit.as_deref())
    }

    pub fn planned(&self) -> Option<&Planned> {
        self.head()?.planned.as_deref()
    }

    pub fn contract(&self) -> Option<&Contract> {
        self.head()?.contract.as_deref()
    }

    /// The plan's title, or else the start of the prompt.
    pub fn title(&self) -> String {
        let title = self.planned().map_or(&self.setup.prompt, |planned| &planned.plan.title);
        clip(title.trim().lines().next().unwrap_or_default(), 60)
    }

    pub fn criteria(&self) -> &Criteria {
        self.criteria_at(self.criteria_version())
    }

    pub fn criteria_version(&self) -> u32 {
        self.criteria_versions.len() as u32
    }

    pub fn criteria_at(&self, version: u32) -> &Criteria {
        &self.criteria_versions[version.clamp(1, self.criteria_version()) as usize - 1]
    }

    /// The sprint under way; 0 before the first.
    pub fn sprint(&self) -> u32 {
        self.head().map_or(0, |step| step.task.sprint)
    }

    /// How many sprints there are or, with a checklist, features.
    pub fn sprint_count(&self) -> u32 {
        let switches = &self.setup.switches;
        match self.planned() {
            Some(planned) if switches.planner == Planning::Checklist => planned.plan.features.len() as u32,
            Some(planned) if switches.sprints => planned.plan.sprints.len() as u32,
            _ => 1,
        }
    }

    pub fn sprints_done(&self) -> u32 {
        match self.ending.as_ref().map(|ending| ending.outcome) {
            _ if self.setup.switches.planner == Planning::Checklist => self.passing.len() as u32,
            Some(Outcome::Passed | Outcome::Finished) => self.sprint_count(),
            _ => self.sprint().saturating_sub(1),
        }
    }

    /// The gate that follows `step` when the run stands on it, if any does.
    pub fn gate_after(&self, step: &Step) -> Option<GateKind> {
        step.output.as_ref()?;
        match step.kind() {
            StepKind::Plan => Some(GateKind::Plan),
            StepKind::Propose if !self.setup.switches.uses(super::Role::Evaluator) => {
                Some(GateKind::Contract)
            }
            StepKind::Review => {
                let talks = self.lineage(step).skip(1).take_while(|earlier| {
                    earlier.task.sprint == step.task.sprint && earlier.answer.is_none()
                });
                let drafts = talks.filter(|earlier| earlier.kind() == StepKind::Propose).count();
                (step.review()?.agree || drafts >= self.setup.limits.max_drafts as usize)
                    .then_some(GateKind::Contract)
            }
            StepKind::Build => Some(GateKind::Build),
            StepKind::Grade => Some(GateKind::Verdict),
            StepKind::Propose | StepKind::Check | StepKind::Audit => None,
        }
    }

    /// Whether `step` ended in a failed verdict or a disputed contract.
    pub fn is_failure(&self, step: &Step) -> bool {
        step.review().is_some_and(|review| !review.agree)
            || self.verdict(step).is_some_and(|verdict| !verdict.passed)
    }

    /// Whether the gate after `step` would be answered by its policy the moment it opened.
    pub fn asks_nobody(&self, kind: GateKind, step: &Step) -> bool {
        self.setup.gates.get(kind).approves_at(self.updated, self.is_failure(step)) == Some(self.updated)
    }

    /// When the open gate will approve itself.
    pub fn gate_deadline(&self) -> Option<Timestamp> {
        let gate = self.gate?;
        self.setup.gates.get(gate.kind).approves_at(gate.opened, gate.failure)
    }

    /// What can still be spent or held; `None` where no cap applies.
    pub fn budget_left(&self, notional: bool) -> Option<Usd> {
        let budget = &self.setup.budget;
        let held: Usd = self.holds.iter().map(|hold| budget.counted(&Cost::from(&hold.worst))).sum();
        Some(budget.cap_on(notional)? - budget.counted(&self.cost) - budget.counted(&self.unconfirmed) - held)
    }

    /// The cost of the steps that `wanted` picks, rewound ones too.
    pub fn cost_of(&self, wanted: impl Fn(&Step) -> bool) -> Cost {
        self.steps.iter().filter(|step| wanted(step)).map(|step| step.cost).sum()
    }

    /// From the start until `now` or, once the run has ended, until then.
    pub fn elapsed(&self, now: Timestamp) -> Duration {
        between(self.created, if self.ending.is_some() { self.ended } else { now })
    }

    /// Dollars a minute over the last ten minutes.
    pub fn burn_rate(&self, now: Timestamp) -> Usd {
        let recent = self.recent_spend.iter().filter(|(at, _)| between(*at, now) < BURN_WINDOW);
        let seconds = between(self.created, now).min(BURN_WINDOW).as_secs().max(60);
        Usd(recent.map(|(_, usd)| *usd).sum::<Usd>().0 * Decimal::from(60) / Decimal::from(seconds))
    }

    /// The likely total if each remaining sprint costs what the finished ones did.
    pub fn projected_cost(&self) -> Option<Usd> {
        let (current, total) = (self.sprint(), self.cost.known()?);
        let done = current.saturating_sub(1);
        let left = self.sprint_count().checked_sub(done).filter(|left| *left > 0 && self.ending.is_none())?;
        let finished = self.cost_of(|step| (1..current).contains(&step.task.sprint)).usd;
        let each = Usd(finished.0.checked_div(done.into())?);
        let rest_of_this_one = each - self.cost_of(|step| step.task.sprint == current).usd;
        Some(total + rest_of_this_one + Usd(each.0 * Decimal::from(left - 1)))
    }
}
