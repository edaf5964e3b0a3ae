//! The fold of a rewind. It only moves lanes and the main line: no step or gate changes what it records.

use std::collections::HashSet;

use super::{Lane, LaneId, LaneStatus, State, Step, StepId};

impl State {
    pub(super) fn rewind(&mut self, lane: LaneId, to: StepId) {
        if self.step(to).is_none() {
            return;
        }
        self.restore_gates(to);
        let target = &self.steps[to.index()];
        let (line, plan) = (self.main_line_at(target), target.terms().without_contract());
        let on_line = line.map(|step| self.path_to(step)).unwrap_or_default();
        let others =
            self.request_lanes().filter(|other| other.id != lane && !self.survives(other, target, &on_line));
        for other in others.map(|other| other.id).collect::<Vec<_>>() {
            self.move_lane(other, on_line.clone(), LaneStatus::Free);
            self.lanes[other.index()].pause = None;
        }
        self.move_lane(lane, self.path_to(&self.steps[to.index()]), LaneStatus::Busy);
        self.restore_unproven_base(to, &on_line);
        self.change_request(self.lanes[lane.index()].request(), |request| {
            (request.ending, request.picked) = (None, None);
            (request.lane, request.main_line) = (lane, on_line.last().copied());
        });

        self.leave_behind_all_but_lanes();
        let target = &self.steps[to.index()];
        let mut skipped = self.request().skipped.clone();
        skipped.retain(|sprint| target.task.sprint.is_some() && !self.sprints_in(target).contains(sprint));
        self.change_request(Some(self.request().id), |request| request.skipped = skipped);
        self.follow_plan(plan);
    }

    /// Puts in force again the gates that led to `to`.
    pub(super) fn restore_gates(&mut self, to: StepId) {
        let gates =
            self.lineage(&self.steps[to.index()]).flat_map(|step| step.parents.iter().zip(&step.after_gates));
        for (parent, taken) in gates.map(|(parent, gate)| (*parent, *gate)).collect::<Vec<_>>() {
            let parent = &mut self.steps[parent.index()];
            let place = parent.gates.iter().position(|gate| Some(gate.id) == taken);
            parent.gate_in_force = place.unwrap_or(parent.gates.len());
        }
    }

    pub(super) fn leave_behind_all_but_lanes(&mut self) {
        let line = self.main_line().map(|step| self.path_to(step)).unwrap_or_default();
        let standing = self.request_lanes().flat_map(|lane| lane.path.iter().copied()).chain(line).collect();
        self.leave_behind_all_but(standing);
    }

    /// Of the latest request's steps. Side work goes with the step that it is for.
    pub(super) fn leave_behind_all_but(&mut self, standing: HashSet<StepId>) {
        for index in 0..self.steps.len() {
            let step = &self.steps[index];
            if self.is_current(step) {
                self.steps[index].rewound = !standing.contains(&step.side.map_or(step.id, |side| side.of));
            }
        }
    }

    /// Other work can continue only from the same plan and the same branch of the run's history.
    fn can_spare_others(&self, target: &Step) -> bool {
        !target.rewound && target.terms().planned == self.plan.planned
    }

    /// The main line stays unless the sprint of `target` is in it.
    fn main_line_at<'a>(&'a self, target: &'a Step) -> Option<&'a Step> {
        let sprint = target.task.sprint.as_ref().filter(|_| self.setup.switches.merges_sprints())?;
        match self.can_spare_others(target) && !self.merged_sprints().contains(sprint) {
            true => self.main_line(),
            false => {
                // A sprint that began early stands on the whole of the one before, if the main line has that.
                let base = self.base_of(target)?;
                let mut line = self.main_line().into_iter().flat_map(|line| self.lineage(line));
                match line.clone().any(|step| step.id == base.id) {
                    _ if base.was_proven => Some(base),
                    true => line.find(|step| step.shares_sprint_with(base)),
                    false => self.base_of(base),
                }
            }
        }
    }

    /// If no lane has the work that `target` began from any more, its own goes back to having that graded.
    fn restore_unproven_base(&mut self, target: StepId, on_line: &[StepId]) {
        let target = &self.steps[target.index()];
        let base = self
            .base_of(target)
            .filter(|_| self.setup.switches.merges_sprints() && target.task.sprint.is_some());
        let Some(base) = base.filter(|base| base.task.sprint.is_some() && !on_line.contains(&base.id)) else {
            return;
        };
        let (lane, gate, path) = (base.lane, base.gate().map(|gate| gate.id), self.path_to(base));
        if self.lanes[lane.index()].status == LaneStatus::Free {
            self.move_lane(lane, path, LaneStatus::Busy);
            self.lanes[lane.index()].gate = gate;
        }
    }

    /// Another lane keeps its sprint if that builds on nothing that the rewind takes back.
    fn survives(&self, lane: &Lane, target: &Step, on_line: &[StepId]) -> bool {
        let Some(head) = self.head_of(lane).filter(|_| lane.status != LaneStatus::Free) else { return false };
        let stands = |base: &Step| {
            on_line.contains(&base.id)
                || (!base.was_proven && self.lineage(target).any(|step| step.id == base.id))
                || (self.unproven_base(head).is_some()
                    && self.survives(&self.lanes[base.lane.index()], target, on_line))
        };
        self.can_spare_others(target)
            && !head.shares_sprint_with(target)
            && self.base_of(head).is_some_and(stands)
    }

    pub(super) fn move_lane(&mut self, lane: LaneId, path: Vec<StepId>, status: LaneStatus) {
        self.abandon_head(lane);
        let lane = &mut self.lanes[lane.index()];
        (lane.path, lane.status, lane.gate, lane.rewinds) = (path, status, None, lane.rewinds + 1);
    }
}
