//! The fold of a rewind. It only moves lanes and the main line: no step or gate changes what it records.

use std::collections::HashSet;

use super::{Lane, LaneId, LaneStatus, State, Step, StepId};

impl State {
    pub(super) fn rewind(&mut self, lane: LaneId, to: StepId) {
        let Some(target) = self.step(to) else { return };
        let gates = self.lineage(target).flat_map(|step| step.parents.iter().zip(&step.after_gates));
        let gates: Vec<_> = gates.map(|(parent, gate)| (*parent, *gate)).collect();
        for (parent, taken) in gates {
            let parent = &mut self.steps[parent.index()];
            let place = parent.gates.iter().position(|gate| Some(gate.id) == taken);
            parent.gate_in_force = place.unwrap_or(parent.gates.len());
        }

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
        self.change_request(self.lanes[lane.index()].request(), |request| {
            (request.ending, request.picked) = (None, None);
            (request.lane, request.main_line) = (lane, on_line.last().copied());
        });

        let standing: HashSet<_> = self.lanes.iter().flat_map(|lane| &lane.path).chain(&on_line).collect();
        self.steps.iter_mut().for_each(|step| step.rewound = !standing.contains(&step.id));
        self.follow_plan(plan);
    }

    /// Other work can go on only from the same plan and the same branch of the run's history.
    fn can_spare_others(&self, target: &Step) -> bool {
        !target.rewound && target.terms().planned == self.plan.planned
    }

    /// The main line stays unless the sprint of `target` is in it.
    fn main_line_at<'a>(&'a self, target: &'a Step) -> Option<&'a Step> {
        let sprint = target.task.sprint.as_ref().filter(|_| self.setup.switches.merges_sprints())?;
        match self.can_spare_others(target) && !self.merged_sprints().contains(sprint) {
            true => self.main_line(),
            false => self.base_of(target),
        }
    }

    /// Another lane keeps its sprint if that builds on nothing that the rewind takes back.
    fn survives(&self, lane: &Lane, target: &Step, on_line: &[StepId]) -> bool {
        let Some(head) = self.head_of(lane).filter(|_| lane.status != LaneStatus::Free) else { return false };
        self.can_spare_others(target)
            && !head.shares_sprint_with(target)
            && self.base_of(head).is_some_and(|base| on_line.contains(&base.id))
    }

    fn move_lane(&mut self, lane: LaneId, path: Vec<StepId>, status: LaneStatus) {
        self.abandon_head(lane);
        let lane = &mut self.lanes[lane.index()];
        (lane.path, lane.status, lane.gate, lane.rewinds) = (path, status, None, lane.rewinds + 1);
    }
}
