//! Sprints side by side: which may start, in which lane, and when the request is over.
//!
//! The *main line* ends in the last step whose work was proven and merged. Every sprint starts from there.

use std::collections::HashSet;

use rust_decimal::Decimal;

use super::{
    Ending, Lane, LaneId, LaneStatus, Outcome, Sprint, SprintId, State, Step, StepKind, Usd,
    words::{count, short},
};

impl State {
    pub fn main_line(&self) -> Option<&Step> {
        self.step(self.request().main_line?)
    }

    /// A plan that does not say what its sprints build on is a chain, however it is reordered.
    pub fn sprints_at_once(&self) -> usize {
        let has_branches = self.plan.sprints.iter().any(|sprint| sprint.after.is_some());
        if has_branches && self.setup.switches.merges_sprints() {
            self.setup.limits.parallel as usize
        } else {
            1
        }
    }

    pub fn merged_sprints(&self) -> HashSet<&SprintId> {
        let steps = self.main_line().into_iter().flat_map(|step| self.lineage(step));
        steps.filter_map(|step| step.task.sprint.as_ref()).collect()
    }

    /// The end of the main line as `step` has it: where its sprint began, or what it last merged.
    pub fn base_of<'a>(&'a self, step: &'a Step) -> Option<&'a Step> {
        self.lineage(step).find(|earlier| !earlier.shares_sprint_with(step))
    }

    pub(super) fn is_behind_main_line(&self, step: &Step) -> bool {
        self.setup.switches.merges_sprints()
            && self.base_of(step).map(|base| base.id) != self.request().main_line
    }

    /// The lane that is working on `sprint`, or that it failed in.
    pub fn lane_of(&self, sprint: &SprintId) -> Option<&Lane> {
        let has_it =
            |lane: &&Lane| self.head_of(lane).is_some_and(|head| head.task.sprint.as_ref() == Some(sprint));
        self.request_lanes().filter(|lane| lane.status != LaneStatus::Free).find(has_it)
    }

    pub fn busy_lanes(&self) -> impl Iterator<Item = &Lane> + Clone {
        self.request_lanes().filter(|lane| lane.status == LaneStatus::Busy)
    }

    /// The grading that passed the work of `step`, if nothing has been built since.
    pub(super) fn pass_before<'a>(&'a self, step: &'a Step) -> Option<&'a Step> {
        let mut own = self.lineage(step).take_while(|earlier| earlier.shares_sprint_with(step));
        let last = own.find(|earlier| matches!(earlier.kind(), StepKind::Build | StepKind::Grade))?;
        self.verdict(last).is_some_and(|verdict| verdict.passed).then_some(last)
    }

    /// Whether another lane is moving the main line, which would make a merge in `lane` out of date at once.
    pub(super) fn must_wait_to_merge(&self, lane: &Lane) -> bool {
        let proves_merge = |head: &Step| {
            !head.kind().has_agent() && !self.is_behind_main_line(head) && self.pass_before(head).is_some()
        };
        // Of two that are as far, the first goes ahead.
        let goes_first = |other: &Lane| lane.id < other.id && self.head_of(lane).is_some_and(proves_merge);
        let mut others = self.busy_lanes().filter(|other| other.id != lane.id && other.pause.is_none());
        others.any(|other| {
            other.head() == self.request().main_line
                || (self.head_of(other).is_some_and(proves_merge) && !goes_first(other))
        })
    }

    /// Whether `step` has every sprint of the plan in it.
    pub fn has_every_sprint(&self, step: &Step) -> bool {
        let included: HashSet<_> = self.lineage(step).filter_map(|step| step.task.sprint.as_ref()).collect();
        self.plan.sprints.iter().all(|sprint| included.contains(&sprint.id))
    }

    /// The conflicts in the commit that `step` starts from, which a build has to resolve.
    pub fn conflicts_for<'a>(&'a self, step: &'a Step) -> &'a [String] {
        let before = self.lineage(step).skip(1).find(|earlier| !earlier.is_negotiation());
        before.filter(|_| step.kind() == StepKind::Build).map_or(&[], Step::conflicts)
    }

    /// The builds that the sprint of `step` may have. Each merge adds one, since it is no fault of the generator's.
    pub fn rounds_allowed(&self, step: &Step) -> u32 {
        let own = self.lineage(step).take_while(|earlier| earlier.shares_sprint_with(step));
        self.setup.limits.max_rounds + own.filter(|earlier| earlier.kind() == StepKind::Merge).count() as u32
    }

    /// The sprint that may start now, and its lane, which may be one that is not open yet.
    pub(super) fn sprint_to_start(&self) -> Option<(LaneId, &Sprint)> {
        let (line, at_once, busy) = (self.main_line()?, self.sprints_at_once(), self.busy_lanes().count());
        let holds_back = |lane: &Lane| {
            let is_held = match lane.status {
                // It is about to be free, with the conversation that knows the work best.
                LaneStatus::Busy => lane.head() == Some(line.id) || self.stands_at_reopened_gate(lane),
                LaneStatus::Failed(_) => at_once == 1,
                LaneStatus::Free => false,
            };
            is_held || lane.pause.as_ref().is_some_and(|pause| !pause.cause.concerns_one_sprint())
        };
        if busy >= at_once || self.has_ended() || self.request_lanes().any(holds_back) {
            return None;
        }
        let merged = self.merged_sprints();
        let is_ready = |sprint: &&Sprint| {
            !merged.contains(&sprint.id)
                && self.lane_of(&sprint.id).is_none()
                && self.plan.builds_on(sprint).all(|id| merged.contains(id))
        };
        let sprint = self.plan.sprints.iter().find(is_ready).filter(|_| self.can_afford_one_more(&merged))?;
        let free = self.request_lanes().filter(|lane| lane.status == LaneStatus::Free);
        let lane = free.min_by_key(|lane| lane.head() != Some(line.id)).map(|lane| lane.id);
        Some((lane.unwrap_or(LaneId::next_in(&self.lanes)), sprint))
    }

    /// After a rewind nothing is spent unasked.
    fn stands_at_reopened_gate(&self, lane: &Lane) -> bool {
        self.gate_of(lane.id).is_some_and(|gate| self.steps[gate.step.index()].gates.len() > 1)
    }

    /// Near the cap, the money goes to finishing the sprints under way, if they cost what the merged ones did.
    fn can_afford_one_more(&self, merged: &HashSet<&SprintId>) -> bool {
        let under_way: HashSet<_> =
            self.busy_lanes().filter_map(|lane| self.head_of(lane)?.task.sprint.as_ref()).collect();
        let Some(left) = self.budget_left(self.is_notional()).filter(|_| !under_way.is_empty()) else {
            return true;
        };
        let cost_of = |sprints: &HashSet<&SprintId>| {
            self.cost_of(|step| step.task.sprint.as_ref().is_some_and(|id| sprints.contains(id))).usd
        };
        let each = cost_of(merged).0.checked_div(merged.len().into()).unwrap_or_default();
        left + cost_of(&under_way) >= Usd(each * Decimal::from(under_way.len() + 1))
    }

    /// How the request ends, once no lane has work and no sprint can start.
    pub(super) fn ending_of_sprints(&self) -> Option<Ending> {
        let is_done = |lane: &Lane| lane.status != LaneStatus::Busy && lane.pause.is_none();
        if !self.request_lanes().all(is_done) || self.sprint_to_start().is_some() {
            return None;
        }
        let mut failures: Vec<_> =
            self.request_lanes().filter_map(Lane::failure).map(str::to_owned).collect();
        let commit = short(&self.main_line()?.commit);
        let (outcome, detail) = match self.plan.sprints.len() {
            1 if failures.is_empty() => (Outcome::Passed, format!("The build passed at {commit}.")),
            _ if failures.is_empty() => {
                (Outcome::Passed, format!("Every sprint passed, ending at {commit}."))
            }
            all => {
                let waiting = all - self.merged_sprints().len() - failures.len();
                let were_held_up = waiting > 0 && self.sprints_at_once() > 1;
                failures.extend(were_held_up.then(|| format!("That held up {}.", count(waiting, "sprint"))));
                (Outcome::Failed, failures.join(" "))
            }
        };
        Some(Ending { outcome, detail })
    }

    /// The lane that most needs the operator. It changes only when it has to, so that a screen stays put.
    pub(super) fn lane_to_show(&self) -> LaneId {
        let current = &self.lanes[self.request().lane.index()];
        let mut lanes = [current].into_iter().chain(self.request_lanes());
        let need = |lane: &Lane| match (&lane.status, &lane.pause) {
            (LaneStatus::Busy, None) => 0,
            (LaneStatus::Busy, Some(_)) => 1,
            (LaneStatus::Failed(_), _) => 2,
            (LaneStatus::Free, _) => 3 + u8::from(lane.head() != self.request().main_line),
        };
        let at_gate = self.waiting_gates().first().map(|gate| gate.lane);
        at_gate
            .or_else(|| lanes.by_ref().min_by_key(|lane| need(lane)).map(|lane| lane.id))
            .unwrap_or(current.id)
    }
}
