//! A run as its journal leaves it, and the ways to look things up in it.

use std::{
    collections::{HashSet, VecDeque},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Addressee, Contract, Cost, Criteria, Delivery, Gate, GateId, GateKind, GatePolicy, Hold, Lane, LaneId,
    Lesson, Outcome, Pace, Pause, Planned, Request, Role, Setup, Steering, Step, StepId, StepKind, Terms,
    Usd,
    words::{between, clip},
};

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
    /// Each of these lists holds all there have ever been, in the order of their ids.
    pub requests: Vec<Request>,
    pub lanes: Vec<Lane>,
    pub steps: Vec<Step>,
    pub lessons: Vec<Lesson>,
    pub steering: Vec<Steering>,
    /// Prompts that become the next request when this one ends well.
    pub queued: Vec<String>,
    /// The step that holds each gate.
    pub(super) gate_steps: Vec<StepId>,
    /// The plan as it now stands, in every lane. It has no contract.
    pub(super) plan: Terms,
    /// The lane that a client has chosen to look at. No rule depends on it.
    pub focus: Option<LaneId>,
    /// Version `n` is at index `n - 1`.
    pub criteria_versions: Vec<Criteria>,
    pub criteria_fault: Option<String>,
    /// What the sandbox has refused and the operator has not allowed, oldest first.
    pub refused_hosts: Vec<super::Host>,
    pub(super) steps_at_last_refusal: usize,
    /// The checklist's features that the generator has marked as passing.
    pub passing: HashSet<String>,
    pub(super) pace: Option<Pace>,
    pub cost: Cost,
    pub holds: Vec<Hold>,
    /// What replies that were cut off may have cost beyond their estimates. It is no part of `cost`,
    /// but the budget must allow for it.
    pub unconfirmed: Cost,
    pub(super) recent_spend: VecDeque<(Timestamp, Usd)>,
}

impl State {
    /// The latest request. A run has one from its first record on.
    pub fn request(&self) -> &Request {
        &self.requests[self.requests.len() - 1]
    }

    /// The lane that is shown, and that `head`, `active_path` and the like are about.
    pub fn front_lane(&self) -> &Lane {
        &self.lanes[self.focus.unwrap_or(self.request().lane).index()]
    }

    pub fn lane(&self, id: LaneId) -> Option<&Lane> {
        self.lanes.get(id.index())
    }

    /// The open lanes that work on the latest request.
    pub fn request_lanes(&self) -> impl Iterator<Item = &Lane> + Clone {
        self.lanes.iter().filter(|lane| !lane.closed && lane.request() == Some(self.request().id))
    }

    /// The audits that are neither done nor given up.
    pub fn pending_audits(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| !lane.closed && lane.audit().is_some())
    }

    /// Those, and the questions that wait for an answer.
    pub fn pending_extras(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| !lane.closed && lane.is_extra())
    }

    /// Whether `step` is work on the latest request.
    pub fn is_current(&self, step: &Step) -> bool {
        self.lanes[step.owner.index()].request() == Some(self.request().id)
    }

    /// It is closed, or its request has ended.
    pub fn is_over(&self, lane: &Lane) -> bool {
        lane.closed
            || self.lanes[lane.owner.index()]
                .request()
                .is_some_and(|id| self.requests[id.index()].ending.is_some())
    }

    /// Its own, or that of the lane that it works for.
    pub fn pause_of(&self, lane: &Lane) -> Option<&Pause> {
        self.lanes[lane.owner.index()].pause.as_ref()
    }

    /// Neither paused nor over.
    pub fn is_lane_active(&self, lane: &Lane) -> bool {
        self.pause_of(lane).is_none() && !self.is_over(lane)
    }

    /// Whether the request is neither over nor held up by a pause.
    pub fn is_active(&self) -> bool {
        !self.has_ended() && self.pause().is_none()
    }

    pub fn has_ended(&self) -> bool {
        self.request().ending.is_some()
    }

    pub fn step(&self, id: StepId) -> Option<&Step> {
        self.steps.get(id.index())
    }

    /// Every step of the build itself, rewound ones too: all but audits and answers.
    pub fn own_steps(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.steps.iter().filter(|step| !step.is_extra())
    }

    pub fn parent_of(&self, step: &Step) -> Option<&Step> {
        self.step(step.parent()?)
    }

    /// `step`, then the steps that led to it, newest first. A sprint that has merged the main line counts as
    /// if it had begun there, so each sprint's steps stand together.
    pub fn lineage<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> + Clone {
        let earlier = |&(step, merged): &(&'a Step, Option<StepId>)| {
            let merged = merged.or(step.parents.get(1).copied());
            match self.parent_of(step) {
                Some(parent) if parent.shares_sprint_with(step) => Some((parent, merged)),
                parent => Some((merged.and_then(|id| self.step(id)).or(parent)?, None)),
            }
        };
        std::iter::successors(Some((step, None)), earlier).map(|(step, _)| step)
    }

    /// The part of that which belongs to the sprint of `step`.
    pub fn sprint_lineage<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> + Clone {
        self.lineage(step).take_while(|earlier| earlier.shares_sprint_with(step))
    }

    /// The lineage, oldest first.
    pub fn path_to(&self, step: &Step) -> Vec<StepId> {
        let mut path: Vec<_> = self.lineage(step).map(|step| step.id).collect();
        path.reverse();
        path
    }

    pub(super) fn steps_to(&self, step: &Step) -> impl Iterator<Item = &Step> + Clone {
        self.path_to(step).into_iter().map(|id| &self.steps[id.index()])
    }

    /// The steps of every lane of the build that no rewind has left behind, but for side work.
    pub fn standing_steps(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.own_steps().filter(|step| !step.rewound && step.side.is_none())
    }

    /// The steps that led to where the front lane stands, oldest first.
    pub fn active_path(&self) -> impl DoubleEndedIterator<Item = &Step> + Clone {
        self.front_lane().path.iter().map(|id| &self.steps[id.index()])
    }

    pub fn head_of(&self, lane: &Lane) -> Option<&Step> {
        self.step(lane.head()?)
    }

    /// The head of the front lane.
    pub fn head(&self) -> Option<&Step> {
        self.head_of(self.front_lane())
    }

    /// Any gate, open or not.
    pub fn gate(&self, id: GateId) -> Option<&Gate> {
        self.step(*self.gate_steps.get(id.index())?)?.gates.iter().find(|gate| gate.id == id)
    }

    pub fn next_gate_id(&self) -> GateId {
        GateId::next_in(&self.gate_steps)
    }

    /// The gate that a lane stands at.
    pub fn gate_of(&self, lane: LaneId) -> Option<&Gate> {
        self.gate(self.lane(lane)?.gate?).filter(|gate| gate.answer.is_none())
    }

    pub fn open_gates(&self) -> impl Iterator<Item = &Gate> {
        self.lanes.iter().filter_map(|lane| self.gate_of(lane.id))
    }

    /// The gate that a command answers when it names none.
    pub fn oldest_gate(&self) -> Option<&Gate> {
        self.open_gates().min_by_key(|gate| gate.id)
    }

    /// The gate of the lane in focus, or else the oldest.
    pub fn front_gate(&self) -> Option<&Gate> {
        self.focus.map_or_else(|| self.oldest_gate(), |lane| self.gate_of(lane))
    }

    /// The gate that follows `step` when its lane stands on it, if any does.
    pub fn gate_after(&self, step: &Step) -> Option<GateKind> {
        step.output.as_ref().filter(|_| step.audit.is_none() && step.side.is_none())?;
        match step.kind() {
            StepKind::Plan => Some(GateKind::Plan),
            StepKind::Propose => (!self.setup.switches.uses(Role::Evaluator)).then_some(GateKind::Contract),
            StepKind::Review => {
                // Drafts count from the sprint's start, or from the gate that last sent them back.
                let drafts = self.lineage(step).filter(|earlier| earlier.kind() == StepKind::Propose);
                let before_last =
                    drafts.take_while(|draft| draft.after_gates == [None] && draft.task.round > 1).count();
                (step.review()?.agree || before_last + 1 >= self.setup.limits.max_drafts as usize)
                    .then_some(GateKind::Contract)
            }
            StepKind::Build => Some(GateKind::Build),
            StepKind::Grade => Some(GateKind::Verdict),
            StepKind::Merge
            | StepKind::Check
            | StepKind::Replay
            | StepKind::Compare
            | StepKind::Sync
            | StepKind::Answer => None,
        }
    }

    /// That of the gate of this kind after `step`.
    pub(super) fn gate_policy(&self, kind: GateKind, step: StepId) -> GatePolicy {
        if self.steps[step.index()].in_shell { GatePolicy::Always } else { self.setup.gates.get(kind) }
    }

    /// When its policy will answer an open gate.
    pub fn gate_deadline(&self, gate: &Gate) -> Option<Timestamp> {
        self.gate_policy(gate.kind, gate.step).approves_at(gate.opened, gate.failure)
    }

    /// The open gates, oldest first, but for any that its policy is about to answer without asking.
    pub fn waiting_gates(&self) -> Vec<&Gate> {
        let is_paused = |gate: &Gate| self.lanes[gate.lane.index()].pause.is_some();
        let waits =
            |gate: &&Gate| is_paused(gate) || self.gate_policy(gate.kind, gate.step).waits(gate.failure);
        let mut gates: Vec<_> = self.open_gates().filter(waits).collect();
        gates.sort_by_key(|gate| gate.id);
        gates
    }

    /// Whether a lane's contract is being drafted, or is disputed at its gate.
    pub fn is_negotiating(&self, lane: &Lane) -> bool {
        self.head_of(lane).is_some_and(|step| {
            step.is_negotiation()
                && step.answer().is_none()
                && (step.review().is_some_and(|review| !review.agree) || self.gate_after(step).is_none())
        })
    }

    /// Who receives steering that names nobody: the agent at work, or else the generator.
    pub fn usual_addressee(&self, lane: &Lane) -> Addressee {
        let switches = &self.setup.switches;
        let both_sides = self.is_negotiating(lane) && switches.uses(Role::Evaluator);
        let role = match self.head_of(lane).filter(|step| !step.is_preparation()) {
            None if switches.uses(Role::Planner) => Role::Planner,
            Some(step) if step.is_open() && !both_sides && step.kind().has_agent() => step.role(),
            _ => Role::Generator,
        };
        Addressee { lane: lane.id, role, both_sides }
    }

    /// The queued messages that the agent of `step` is to receive. Every attempt at a build receives the same.
    pub fn steering_for<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Steering> {
        let build = |step: &Step| step.side.map(|side| side.of);
        let is_rival = move |id: &StepId| {
            *id != step.id && build(step).is_some() && build(&self.steps[id.index()]) == build(step)
        };
        self.steering
            .iter()
            .filter(move |said| said.to.is_at_work_in(step) && said.heard_in.iter().all(is_rival))
    }

    /// The commit that the request stands on.
    pub fn commit(&self) -> Option<&str> {
        let request = self.request();
        let ran_its_course = request.outcome().is_some_and(|outcome| outcome != Outcome::Stopped);
        let chosen = request.delivery.as_ref().filter(|_| self.setup.switches.all_rounds && ran_its_course);
        let commit = chosen
            .map(Delivery::run_commit)
            .or(self.head().map(|step| &step.commit))
            .or(request.delivery.as_ref().map(Delivery::run_commit));
        commit.or(self.first_commit.as_ref()).map(String::as_str)
    }

    /// The commit that the latest build at or before `step` started from: the base of the round's diff.
    pub fn round_base<'a>(&'a self, step: &'a Step) -> Option<&'a str> {
        let mut earlier = self.lineage(step);
        let build = &earlier.find(|step| step.kind() == StepKind::Build)?.task;
        let before = earlier.find(|step| step.task != *build);
        before.map(|step| step.commit.as_str()).or(self.first_commit.as_deref())
    }

    /// Whether `step` is a handoff with something to try in it.
    pub fn has_app(&self, step: &Step) -> bool {
        step.output.is_some() && self.lineage(step).any(|earlier| earlier.built().is_some())
    }

    /// The handoff that is tried when none is named: that of the open gate, or else what the run stands on.
    pub fn step_to_try(&self) -> Option<&Step> {
        let at_gate = self.front_gate().and_then(|gate| self.step(gate.step));
        let stands = |step: &&Step| Some(&*step.commit) == self.commit() && self.has_app(step);
        at_gate.filter(|step| self.has_app(step)).or_else(|| self.standing_steps().rfind(stands))
    }

    pub fn latest_build(&self) -> Option<&Step> {
        self.active_path().rfind(|step| step.built().is_some())
    }

    /// As they stand in the front lane.
    pub fn terms(&self) -> &Terms {
        self.head().map_or(&self.plan, Step::terms)
    }

    pub fn planned(&self) -> Option<&Planned> {
        self.plan.planned.as_deref()
    }

    pub fn contract(&self) -> Option<&Contract> {
        self.terms().contract.as_deref()
    }

    /// The plan's title, or else the start of the prompt.
    pub fn title(&self) -> String {
        let title = self.planned().map_or(&self.requests[0].prompt, |planned| &planned.plan.title);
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

    /// From the start of the latest request until `now` or, once that has ended, until then.
    pub fn elapsed(&self, now: Timestamp) -> Duration {
        between(self.request().started, if self.has_ended() { self.request().ended } else { now })
    }
}
