//! The one view of a run. The screen, commands, notifications and reports render it, and hold no rules.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr};

use super::{
    Actions, Addressee, Answer, Cost, Delivery, Ending, Estimate, Gate, GateId, GateKind, Lane, LaneId, Mode,
    Outcome, Pace, Pause, PauseCause, PerRole, ProofCounts, Role, Score, SprintProgress, State, Step, StepId,
    StepKind, Usd, Verdict,
};

/// The fields of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub id: String,
    pub state: Phase,
    /// Somebody has to act, if only for one of its sprints.
    pub needs_operator: bool,
    /// The oldest of `gates`.
    pub gate: Option<GateView>,
    /// Every gate that waits for a person.
    pub gates: Vec<GateView>,
    /// `None` when part of the cost is unknown; `cost` has the known part.
    pub cost_usd: Option<Usd>,
    pub budget_usd: Option<Usd>,
    pub commit: Option<String>,
    /// The one that stands for the run.
    pub verdict: Option<VerdictView>,
    pub verdicts: Vec<VerdictView>,
    /// `None` until something has been graded.
    pub proof: Option<ProofCounts>,
    pub title: String,
    pub mode: Mode,
    pub demo: bool,
    pub dir: PathBuf,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The latest step.
    pub task: Option<TaskView>,
    pub sprints: u32,
    pub sprints_done: u32,
    pub max_rounds: u32,
    /// `sprint 3/10` and `round 2/5`, or `41/200 features`. The first is left out of a run with one sprint.
    pub progress: Vec<String>,
    /// The sprints under way, where there can be several.
    pub lanes: Vec<LaneView>,
    pub cost: Cost,
    pub cost_by_role: PerRole<Option<Usd>>,
    pub estimate: Option<Estimate>,
    /// What its finished sprints took, and who built them. Later runs estimate from these.
    pub pace: Option<Pace>,
    pub generator: String,
    /// Nothing has been billed by the token, and no role is.
    pub notional: bool,
    /// The budget, if it can stop this run. Only one that the user chose stops notional dollars.
    pub cap_usd: Option<Usd>,
    /// The part of the cost that counts against it.
    pub counted_usd: Usd,
    pub criteria_version: u32,
    pub criteria_fault: Option<String>,
    /// What the project's check failed at before the run, and the operator can still accept.
    #[serde(default)]
    pub check_failures: Vec<String>,
    /// How the run has changed that check's scripts and tests.
    #[serde(default)]
    pub check_notes: Vec<String>,
    /// What the sandbox has refused and `allow` would let through, oldest first.
    #[serde(default)]
    pub refused_hosts: Vec<super::Host>,
    /// What waits to become the next request.
    pub queued: Vec<String>,
    pub steering_queued: usize,
    /// Who would receive a message now.
    pub steering_to: Addressee,
    pub audits_pending: usize,
    pub pause: Option<Pause>,
    pub ending: Option<Ending>,
    pub delivery: Option<Delivery>,
    /// The run holds work that the project does not.
    pub undelivered: bool,
    /// One sentence on where things stand.
    pub situation: String,
    /// What can be done at `gate`, or with the run as a whole.
    pub actions: Actions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Phase {
    Running,
    Waiting,
    Paused,
    Interrupted,
    Passed,
    Failed,
    Finished,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateView {
    pub id: GateId,
    pub kind: GateKind,
    pub lane: LaneId,
    pub step: StepId,
    /// Its sprint's number, or 0.
    pub sprint: u32,
    pub opened: Timestamp,
    pub failure: bool,
    /// When its policy will answer it, and whether with a regrade rather than an approval.
    pub deadline: Option<Timestamp>,
    pub regrades: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneView {
    pub id: LaneId,
    pub sprint: u32,
    pub title: String,
    pub status: String,
    pub pause: Option<Pause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskView {
    pub kind: StepKind,
    pub sprint: u32,
    pub round: u32,
}

impl From<&Step> for TaskView {
    fn from(step: &Step) -> Self {
        Self { kind: step.kind(), sprint: step.sprint_number, round: step.task.round }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerdictView {
    pub sprint: u32,
    pub round: u32,
    pub commit: String,
    pub passed: bool,
    pub overridden: bool,
    pub scores: BTreeMap<String, Score>,
    pub weighted: f64,
    pub step: StepId,
    pub criteria_version: u32,
    pub stale: bool,
}

impl State {
    /// A run that should be working is interrupted when no engine holds it.
    pub fn phase(&self, engine_alive: bool) -> Phase {
        match (self.request().outcome(), self.pause()) {
            (Some(Outcome::Passed), _) => Phase::Passed,
            (Some(Outcome::Failed), _) => Phase::Failed,
            (Some(Outcome::Finished), _) => Phase::Finished,
            (Some(Outcome::Stopped), _) => Phase::Stopped,
            (None, Some(pause)) if pause.cause == PauseCause::Interrupted => Phase::Interrupted,
            (None, Some(_)) => Phase::Paused,
            (None, None) if !engine_alive => Phase::Interrupted,
            (None, None) if !self.waiting_gates().is_empty() => Phase::Waiting,
            (None, None) => Phase::Running,
        }
    }

    /// Why the request cannot continue, if a lane of it is paused and no other has anything to do.
    pub fn pause(&self) -> Option<&Pause> {
        let pause = self.request_lanes().find_map(|lane| lane.pause.as_ref())?;
        (self.busy_lanes().all(|lane| lane.pause.is_some() || self.waits_for_base(lane))
            && self.sprint_to_start().is_none())
        .then_some(pause)
    }

    /// The lanes that are paused while others work or wait at a gate.
    pub fn lanes_paused_alone(&self) -> impl Iterator<Item = &Lane> {
        let others_continue = self.pause().is_none() && !self.has_ended();
        self.busy_lanes().filter(move |lane| others_continue && lane.pause.is_some())
    }

    pub fn needs_operator(&self, engine_alive: bool) -> bool {
        matches!(self.phase(engine_alive), Phase::Waiting | Phase::Paused | Phase::Interrupted)
            || self.lanes_paused_alone().next().is_some()
    }

    /// The commit that the request stands on, by the name that the user's repository has for it.
    pub fn shown_commit(&self) -> Option<&str> {
        self.commit().map(|own| self.as_delivered(own))
    }

    pub fn view(&self, engine_alive: bool) -> View {
        let gates = self.waiting_gates();
        let gate = gates.iter().copied().find(|gate| self.focus.is_none_or(|lane| lane == gate.lane));
        let (setup, request) = (&self.setup, self.request());
        let by = |role| self.cost_of(|step| step.role() == role).known();
        let (done, verdicts) = (self.done_sprints(), self.verdicts());
        let sprints_done = done.len() as u32;
        let (pace, estimate) = self.pace_and_estimate(done);
        let standing =
            self.standing_grading().and_then(|step| verdicts.iter().rfind(|it| it.step == step.id));
        View {
            id: setup.id.clone(),
            state: self.phase(engine_alive),
            needs_operator: self.needs_operator(engine_alive),
            gate: gate.map(|gate| self.gate_view(gate, engine_alive)),
            gates: gates.iter().map(|gate| self.gate_view(gate, engine_alive)).collect(),
            cost_usd: self.cost.known(),
            budget_usd: setup.budget.cap,
            commit: self.shown_commit().map(str::to_owned),
            verdict: standing.map(|verdict| self.verdict_view(verdict)),
            verdicts: verdicts.iter().map(|verdict| self.verdict_view(verdict)).collect(),
            proof: self.proof_counts_from(&verdicts),
            title: self.title(),
            mode: setup.mode,
            demo: setup.demo,
            dir: setup.project.dir(),
            created: self.created,
            updated: self.updated,
            task: self.head().map(TaskView::from),
            sprints: self.sprint_count(),
            sprints_done,
            max_rounds: setup.limits.max_rounds,
            progress: self.progress(sprints_done),
            lanes: self.lane_views(),
            cost: self.cost,
            cost_by_role: PerRole {
                planner: by(Role::Planner),
                generator: by(Role::Generator),
                evaluator: by(Role::Evaluator),
            },
            estimate,
            pace,
            generator: setup.cast.generator.to_string(),
            notional: self.is_notional() && self.cost.notional == self.cost.usd,
            cap_usd: self.cap(),
            counted_usd: setup.budget.counted(&self.cost),
            criteria_version: self.criteria_version(),
            criteria_fault: self.criteria_fault.clone(),
            check_failures: self.unaccepted_failures(),
            check_notes: self.all_check_notes(),
            refused_hosts: self.refused_hosts.clone(),
            queued: self.queued.clone(),
            steering_queued: self
                .steering
                .iter()
                .filter(|steering| steering.delivered_in().is_none())
                .count(),
            steering_to: self.usual_addressee(self.front_lane()),
            audits_pending: self.pending_audits().count(),
            pause: self.pause().cloned(),
            ending: request.ending.clone(),
            delivery: request.delivery.clone(),
            undelivered: self.has_undelivered_work(),
            situation: self.situation(),
            actions: self.actions(gate, engine_alive),
        }
    }

    fn gate_view(&self, gate: &Gate, engine_alive: bool) -> GateView {
        let Gate { id, kind, lane, step, opened, failure, .. } = *gate;
        let counts_down = engine_alive && self.is_lane_active(&self.lanes[lane.index()]);
        let deadline = self.gate_deadline(gate).filter(|_| counts_down);
        let regrades = self.policy_answer(&self.steps[step.index()]) == Answer::Regrade;
        GateView {
            id,
            kind,
            lane,
            step,
            sprint: self.steps[step.index()].sprint_number,
            opened,
            failure,
            deadline,
            regrades,
        }
    }

    fn lane_views(&self) -> Vec<LaneView> {
        let view = |row: SprintProgress| {
            let (lane, status) = (row.lane?, self.sprint_status(&row)?);
            let (sprint, title) = (row.number, row.sprint.title.clone());
            Some(LaneView { id: lane.id, sprint, title, status, pause: lane.pause.clone() })
        };
        self.sprint_progress().into_iter().filter_map(view).collect()
    }

    fn verdict_view(&self, verdict: &Verdict) -> VerdictView {
        VerdictView {
            sprint: verdict.sprint,
            round: verdict.round,
            passed: verdict.passed,
            overridden: verdict.overridden,
            scores: verdict.scores.iter().filter_map(|mark| Some((mark.id.clone(), mark.score()?))).collect(),
            weighted: (verdict.weighted * 100.0).round() / 100.0,
            step: verdict.step,
            criteria_version: verdict.judged_under,
            stale: verdict.stale,
            commit: self.as_delivered(&verdict.commit).to_owned(),
        }
    }

    fn progress(&self, done: u32) -> Vec<String> {
        let Some(step) = self.head().filter(|step| step.task.sprint.is_some()) else { return Vec::new() };
        let sprints = self.sprint_count();
        if self.setup.switches.has_checklist() {
            return vec![format!("{done}/{sprints} features")];
        }
        let round = match step.is_negotiation() {
            true => "contract".to_owned(),
            false => format!("round {}/{}", step.task.round, self.rounds_allowed(step)),
        };
        (sprints > 1)
            .then(|| format!("sprint {}/{sprints}", step.sprint_number))
            .into_iter()
            .chain([round])
            .collect()
    }
}

impl View {
    /// What to do about its pause.
    pub fn hint(&self) -> Option<&str> {
        self.pause.as_ref()?.hint.as_deref()
    }

    pub fn situation_and_hint(&self) -> String {
        self.hint().into_iter().fold(self.situation.clone(), |situation, hint| format!("{situation} {hint}"))
    }

    /// The same, after the reason why any sprint is paused while the run is not.
    pub fn full_situation(&self) -> String {
        let own = self.situation_and_hint();
        let paused = self.lanes.iter().filter(|_| self.pause.is_none() && self.ending.is_none());
        let reasons = paused.filter_map(|lane| {
            let Pause { detail, hint, .. } = lane.pause.as_ref().filter(|pause| pause.detail != own)?;
            let hint = hint.as_ref().map(|hint| format!(" {hint}")).unwrap_or_default();
            Some(format!("Sprint {} is paused: {detail}{hint} ", lane.sprint))
        });
        reasons.collect::<String>() + &own
    }

    /// `sprint 3/10, round 2/5`.
    pub fn progress_line(&self) -> String {
        if self.progress.is_empty() { "planning".to_owned() } else { self.progress.join(", ") }
    }
}
