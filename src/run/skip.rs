//! Sets a sprint aside: none of its work is delivered, and the build continues without it.

use std::collections::HashSet;

use super::{
    Evaluation, Event, Lane, LaneStatus, Outcome, RequestId, Sprint, SprintId, State, Step, words::some_of,
};

impl State {
    /// The operator skipped it, or a sprint that it names under `after`.
    pub fn is_skipped(&self, id: &SprintId) -> bool {
        let skipped = &self.request().skipped;
        let needs_skipped = |sprint: &Sprint| sprint.after.iter().flatten().any(|base| self.is_skipped(base));
        !skipped.is_empty() && (skipped.contains(id) || self.plan.sprint(id).is_some_and(needs_skipped))
    }

    /// Those that are to be built, or have been.
    pub(super) fn wanted_sprints(&self) -> impl Iterator<Item = &Sprint> + Clone {
        self.plan.sprints.iter().filter(|sprint| !self.is_skipped(&sprint.id))
    }

    pub(super) fn has_skipped_all(&self) -> bool {
        !self.request().skipped.is_empty() && self.wanted_sprints().count() == self.plan.earlier
    }

    pub fn skipped_sprints(&self) -> impl Iterator<Item = &Sprint> {
        self.plan.sprints.iter().filter(|sprint| self.is_skipped(&sprint.id))
    }

    /// A sprint that merely comes after a skipped one waits for what that one would have waited for.
    pub(super) fn has_bases(&self, sprint: &Sprint, done: &HashSet<&SprintId>) -> bool {
        self.plan.builds_on(sprint).all(|id| {
            done.contains(id)
                || (self.is_skipped(id)
                    && self.plan.sprint(id).is_some_and(|base| self.has_bases(base, done)))
        })
    }

    /// `sprint 3`, or `sprints 3, 5`.
    pub fn skipped_names(&self) -> Option<String> {
        let numbers: Vec<_> =
            self.skipped_sprints().filter_map(|sprint| self.plan.number_of(&sprint.id)).collect();
        let plural = if numbers.len() > 1 { "s" } else { "" };
        (!numbers.is_empty()).then(|| format!("{}{plural} {}", self.setup.switches.unit(), some_of(numbers)))
    }

    pub(super) fn skipping(&self, id: &SprintId) -> Result<Event, String> {
        let (switches, unit) = (&self.setup.switches, self.setup.switches.unit());
        let stands_alone =
            switches.has_checklist() && switches.evaluator != Evaluation::AtEnd && !switches.all_rounds;
        let number = self.plan.number_of(id).ok_or(format!("there is no such {unit}"))?;
        self.check_no_shell()?;
        Err(if !switches.merges_sprints() && !stands_alone {
            "this run does not prove its sprints one by one, so none can be taken out\nhint: Rewind, and edit the plan.".to_owned()
        } else if self.request().outcome().is_some_and(Outcome::is_complete)
            || self.done_sprints().contains(id)
        {
            format!("{unit} {number} is done\nhint: Rewind to take it back.")
        } else if self.is_skipped(id) {
            format!("{unit} {number} is skipped already")
        } else if !self.request_lanes().any(|lane| {
            self.head_of(lane).is_some_and(|head| head.task.sprint.is_some() && self.is_current(head))
        }) {
            format!("no {unit} has begun\nhint: Edit the plan at its gate instead.")
        } else {
            return Ok(Event::Skipped { request: self.request().id, sprint: id.clone() });
        })
    }

    pub(super) fn skip(&mut self, request: RequestId, sprint: &SprintId) {
        self.change_request(Some(request), |request| {
            request.skipped.push(sprint.clone());
            request.ending.take_if(|ending| ending.outcome == Outcome::Failed);
        });
        let is_skipped = |step: &Step| step.task.sprint.as_ref().is_some_and(|id| self.is_skipped(id));
        let way_back = |lane: &Lane| {
            let head = self.head_of(lane).filter(|_| lane.status != LaneStatus::Free)?;
            let (base, status) = match self.main_line() {
                Some(line) if is_skipped(head) || self.unproven_base(head).is_some_and(is_skipped) => {
                    (line, LaneStatus::Free)
                }
                None if is_skipped(head) => (self.base_of(head)?, LaneStatus::Busy),
                _ => return None,
            };
            let gate = base.gate().map(|gate| gate.id).filter(|_| status == LaneStatus::Busy);
            Some((lane.id, self.path_to(base), status, gate))
        };
        for (lane, path, status, gate) in self.request_lanes().filter_map(way_back).collect::<Vec<_>>() {
            self.move_lane(lane, path, status);
            self.change_lane(lane, |lane| {
                lane.gate = gate;
                lane.pause.take_if(|pause| pause.cause.concerns_one_sprint());
            });
        }
        self.leave_behind_all_but_lanes();
        self.follow_plan(self.plan.clone());
    }
}
