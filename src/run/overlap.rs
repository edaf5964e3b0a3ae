//! Starts a sprint while the one that it builds on is being graded, where that pays.
//!
//! Such a sprint has an *unproven base*. It is built, and then waits for that base to pass and be merged in.

use std::time::Duration;

use super::{Answer, Lane, LaneStatus, Sprint, State, Step, StepKind};

/// Overlap saves a grading's time at most, and costs a second conversation and the risk of a conflict.
/// It is left off while builds take more than this many times as long as gradings.
const MOST_BUILD_TO_GRADING: u32 = 3;

impl State {
    /// A sprint that can begin on work that is being graded, and the step that has that work.
    pub(super) fn sprint_to_overlap(&self) -> Option<(&Sprint, &Step)> {
        let asks_nobody = !self.setup.gates.verdict.waits(false) && self.waiting_gates().is_empty();
        let heads = self.busy_lanes().filter(|lane| asks_nobody && lane.pause.is_none());
        let mut gradings = heads.filter_map(|lane| self.head_of(lane)).filter(|head| {
            head.kind() == StepKind::Grade && head.is_open() && !self.is_behind_main_line(head)
        });
        let found = gradings.find_map(|grading| {
            let (has, own) = (self.sprints_in(grading), grading.task.sprint.as_ref());
            let follows = |sprint: &&Sprint| {
                self.plan.builds_on(sprint).any(|id| Some(id) == own) && self.can_start(sprint, &has)
            };
            let base = self.lineage(grading).find(|step| step.kind() != StepKind::Grade)?;
            Some((self.plan.sprints.iter().find(follows)?, base))
        });
        found.filter(|_| self.overlap_pays())
    }

    /// Going by this run so far.
    fn overlap_pays(&self) -> bool {
        let least = Duration::from_secs(self.setup.limits.overlap_seconds.into());
        let finished = self.standing_steps().filter(|step| step.output.is_some());
        let mean = |kind| {
            let times = finished.clone().filter(move |step| step.kind() == kind).map(|step| step.worked);
            times.clone().sum::<Duration>().checked_div(times.count() as u32).unwrap_or_default()
        };
        let (grading, build) = (mean(StepKind::Grade), mean(StepKind::Build));
        let merges = finished.clone().filter(|step| step.kind() == StepKind::Merge);
        let conflicts = merges.clone().filter(|merge| !merge.conflicts().is_empty()).count();
        least.is_zero()
            || (grading >= least
                && grading * MOST_BUILD_TO_GRADING >= build
                && conflicts * 2 <= merges.count() + 1)
    }

    /// The step that the sprint of `step` began from, while that one's own sprint has not been merged.
    pub fn unproven_base<'a>(&'a self, step: &'a Step) -> Option<&'a Step> {
        let base =
            self.base_of(step).filter(|base| self.setup.switches.merges_sprints() && !base.was_proven)?;
        (!self.merged_sprints().contains(base.task.sprint.as_ref()?)).then_some(base)
    }

    /// The sprint that it builds on has failed, so nothing more is spent on it, and it leaves its place to others.
    pub(super) fn is_held_up(&self, lane: &Lane) -> bool {
        let base = self.head_of(lane).and_then(|head| self.unproven_base(head)?.task.sprint.as_ref());
        base.is_some_and(|base| self.lane_of(base).is_none_or(|lane| lane.status != LaneStatus::Busy))
    }

    /// It has gone as far as it may on an unproven base.
    pub(super) fn waits_for_base(&self, lane: &Lane) -> bool {
        self.head_of(lane).filter(|head| head.answer() == Some(&Answer::Approve)).is_some_and(|head| {
            if head.built().is_some() { self.unproven_base(head).is_some() } else { self.is_held_up(lane) }
        })
    }
}
