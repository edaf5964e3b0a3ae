//! Sprints side by side: which may start, in which lane, and when the request is over.
//!
//! The *main line* ends in the last step whose work was proven and merged. Every sprint starts from there.

use std::collections::HashSet;

use rust_decimal::Decimal;

use super::{
    Ending, Evaluation, Lane, LaneId, LaneStatus, Outcome, Sprint, SprintId, State, Step, StepKind, Usd,
    words::{count, short},
};

impl State {
    pub fn main_line(&self) -> Option<&Step> {
        self.step(self.request().main_line?)
    }

    /// A plan that does not say what its sprints build on is a chain, however it is reordered.
    pub fn sprints_at_once(&self) -> usize {
        if self.has_branches() && self.setup.switches.merges_sprints() {
            self.setup.limits.parallel as usize
        } else {
            1
        }
    }

    fn has_branches(&self) -> bool {
        self.plan.sprints.iter().any(|sprint| sprint.after.is_some())
    }

    /// Whether several sprints can be under way, or have been.
    pub fn has_several_lanes(&self) -> bool {
        self.sprints_at_once() > 1 || self.request_lanes().nth(1).is_some()
    }

    pub fn merged_sprints(&self) -> HashSet<&SprintId> {
        self.main_line().map(|line| self.sprints_in(line)).unwrap_or_default()
    }

    /// Those whose work `step` has in it.
    pub(super) fn sprints_in<'a>(&'a self, step: &'a Step) -> HashSet<&'a SprintId> {
        let mut sprints: Vec<_> = self.lineage(step).filter_map(|step| step.task.sprint.as_ref()).collect();
        sprints.dedup();
        sprints.into_iter().collect()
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
        let last = self
            .sprint_lineage(step)
            .find(|earlier| matches!(earlier.kind(), StepKind::Build | StepKind::Grade))?;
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

    /// Whether `step` has every sprint of the plan in it, but for skipped ones.
    pub fn has_every_sprint(&self, step: &Step) -> bool {
        let included = self.sprints_in(step);
        self.wanted_sprints().all(|sprint| included.contains(&sprint.id))
    }

    /// The conflicts in the commit that `step` starts from, which a build has to resolve.
    pub fn conflicts_for<'a>(&'a self, step: &'a Step) -> &'a [String] {
        let parent = self.parent_of(step).filter(|_| step.kind() == StepKind::Build);
        parent.map_or(&[], |parent| self.conflicts_after(parent))
    }

    pub(super) fn conflicts_after<'a>(&'a self, step: &'a Step) -> &'a [String] {
        self.lineage(step).find(|earlier| !earlier.is_negotiation()).map_or(&[], Step::conflicts)
    }

    /// Whether `step` is a merge that brought in other work.
    pub fn has_merged_work(&self, step: &Step) -> bool {
        step.kind() == StepKind::Merge
            && self.parent_of(step).is_some_and(|parent| parent.commit != step.commit)
    }

    /// The builds that the sprint of `step` may have. Each merge or hand edit adds one, being no fault of the generator's.
    pub fn rounds_allowed(&self, step: &Step) -> u32 {
        let others =
            self.sprint_lineage(step).filter(|earlier| self.has_merged_work(earlier) || earlier.is_by_hand());
        self.setup.limits.max_rounds + others.count() as u32
    }

    /// The sprint that may start now, the step that it starts from, and its lane, which may not be open yet.
    pub(super) fn sprint_to_start(&self) -> Option<(LaneId, &Sprint, &Step)> {
        let (line, at_once) = (self.main_line()?, self.sprints_at_once());
        let busy = self.busy_lanes().filter(|lane| !self.is_held_up(lane)).count();
        let holds_back = |lane: &Lane| {
            let is_held = match lane.status {
                // It is about to be free, with the conversation that knows the work best.
                LaneStatus::Busy => lane.head() == Some(line.id) || self.stands_at_reopened_gate(lane),
                LaneStatus::Failed(_) => !self.has_branches(),
                LaneStatus::Free => false,
            };
            is_held || lane.pause.as_ref().is_some_and(|pause| !pause.cause.concerns_one_sprint())
        };
        let is_full = busy >= self.setup.limits.parallel as usize;
        if is_full || self.has_ended() || self.request_lanes().any(holds_back) {
            return None;
        }
        let merged = self.merged_sprints();
        let ready =
            self.plan.sprints.iter().filter(|sprint| busy < at_once && self.can_start(sprint, &merged));
        let proven = self.most_urgent(ready.collect()).map(|sprint| (sprint, line));
        let (sprint, base) =
            proven.or_else(|| self.sprint_to_overlap()).filter(|_| self.can_afford_one_more(&merged))?;
        let free = self.request_lanes().filter(|lane| lane.status == LaneStatus::Free);
        let lane = free.min_by_key(|lane| lane.head() != Some(line.id)).map(|lane| lane.id);
        Some((lane.unwrap_or(LaneId::next_in(&self.lanes)), sprint, base))
    }

    /// Whether nobody has begun `sprint`, and work that has the sprints `done` is all that it needs.
    pub(super) fn can_start(&self, sprint: &Sprint, done: &HashSet<&SprintId>) -> bool {
        !done.contains(&sprint.id)
            && self.lane_of(&sprint.id).is_none()
            && !self.is_skipped(&sprint.id)
            && self.has_bases(sprint, done)
    }

    /// Side by side, the one with the longest chain behind it, since that chain sets the time of the whole build.
    fn most_urgent<'a>(&self, ready: Vec<&'a Sprint>) -> Option<&'a Sprint> {
        if ready.len() < 2 || self.sprints_at_once() == 1 {
            return ready.first().copied();
        }
        let chains = self.plan.chain_lengths(|_| 1);
        ready.into_iter().min_by_key(|sprint| std::cmp::Reverse(chains[&sprint.id]))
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

    /// How the request ends, once no lane can work and no sprint can start.
    pub(super) fn ending_of_sprints(&self) -> Option<Ending> {
        let is_done = |lane: &Lane| {
            (lane.status != LaneStatus::Busy || self.waits_for_base(lane)) && lane.pause.is_none()
        };
        let has_failure = self.request_lanes().any(|lane| lane.failure().is_some());
        let is_waiting = self.busy_lanes().next().is_some() && !has_failure;
        if is_waiting || !self.request_lanes().all(is_done) || self.sprint_to_start().is_some() {
            return None;
        }
        let mut failures: Vec<_> =
            self.request_lanes().filter_map(Lane::failure).map(str::to_owned).collect();
        if failures.is_empty() {
            return Some(self.completed_at(&self.main_line()?.commit));
        }
        let waiting = self.wanted_sprints().count() - self.merged_sprints().len() - failures.len();
        let were_held_up = waiting > 0 && (self.has_branches() || self.has_several_lanes());
        failures.extend(were_held_up.then(|| format!("That held up {}.", count(waiting, "sprint"))));
        Some(Ending { outcome: Outcome::Failed, detail: failures.join(" ") })
    }

    /// The ending of a request that has nothing left to build, and no failure.
    pub(super) fn completed_at(&self, commit: &str) -> Ending {
        let (commit, skipped) = (short(commit), self.skipped_names());
        let own = self.wanted_sprints().count() - self.plan.earlier;
        let (outcome, detail) = match self.setup.switches.evaluator {
            _ if self.has_skipped_all() => {
                (Outcome::Stopped, "Nothing was built. Rewind to try again.".to_owned())
            }
            Evaluation::Off => (Outcome::Finished, format!("Finished at {commit}, not graded.")),
            _ if skipped.is_some() => (Outcome::Passed, format!("The rest passed, ending at {commit}.")),
            Evaluation::PerSprint if own > 1 => {
                (Outcome::Passed, format!("Every sprint passed, ending at {commit}."))
            }
            Evaluation::PerSprint | Evaluation::AtEnd => {
                (Outcome::Passed, format!("The build passed at {commit}."))
            }
        };
        Ending {
            outcome,
            detail: skipped
                .into_iter()
                .fold(detail, |detail, names| format!("The operator skipped {names}. {detail}")),
        }
    }

    /// The lane that most needs the operator. It changes only when it has to, so that a screen stays put.
    pub(super) fn lane_to_show(&self) -> LaneId {
        let current = &self.lanes[self.request().lane.index()];
        let mut lanes = [current].into_iter().chain(self.request_lanes());
        let need = |lane: &Lane| match (&lane.status, &lane.pause) {
            (LaneStatus::Busy, None) if self.waits_for_base(lane) => 3,
            (LaneStatus::Busy, None) => 0,
            (LaneStatus::Busy, Some(_)) => 1,
            (LaneStatus::Failed(_), _) => 2,
            (LaneStatus::Free, _) => 4 + u8::from(lane.head() != self.request().main_line),
        };
        let at_gate = self.waiting_gates().first().map(|gate| gate.lane);
        at_gate
            .or_else(|| lanes.by_ref().min_by_key(|lane| need(lane)).map(|lane| lane.id))
            .unwrap_or(current.id)
    }
}
