//! Who does each step, how that changes in mid-run, and when work goes to the stronger model or a fallback.

use std::sync::Arc;

use super::{
    Cue, Event, Lane, LaneId, Pause, PauseCause, Purpose, Role, RoleConfig, Side, SideWork, SprintId, State,
    Step, StepId, Task, stall::has_passed,
};

const FAILURES_BEFORE_ESCALATION: usize = 2;
const TAKEOVER_NOTES: &str =
    "Another agent began this step and left no notes. Its changes are in your folder.";

impl State {
    /// The agent for a step that `lane` is about to start after `parent`.
    pub(super) fn agent_for<'a>(
        &'a self,
        lane: LaneId,
        parent: Option<&'a Step>,
        task: &Task,
    ) -> &'a RoleConfig {
        let (setup, role) = (&self.setup, task.kind.role());
        let stronger = setup.escalation.as_ref().filter(|_| {
            role == Role::Generator && parent.is_some_and(|parent| self.is_escalated(parent, &task.sprint))
        });
        let usual = stronger.unwrap_or(&setup.cast[role]);
        match self.lane(lane).map(|lane| &lane.purpose) {
            Some(Purpose::Audit(audit)) => &audit.evaluator,
            Some(Purpose::Question(question)) => &self.steps[question.about.index()].agent,
            Some(Purpose::Side(Side { work: SideWork::Attempt(number), .. })) if role == Role::Generator => {
                let mut in_turn = [usual].into_iter().chain(&setup.rivals).cycle();
                in_turn.nth(*number as usize - 1).unwrap_or(usual)
            }
            _ => usual,
        }
    }

    fn is_escalated(&self, step: &Step, sprint: &Option<SprintId>) -> bool {
        sprint.is_some() && self.lineage(step).any(|earlier| earlier.escalated == *sprint)
    }

    /// The event that hands `sprint` to the stronger model, unless there is none or it has it already.
    pub(super) fn escalation(&self, head: &Step, sprint: &SprintId, reason: &str) -> Option<Event> {
        self.setup.escalation.as_ref().filter(|_| !self.is_escalated(head, &Some(sprint.clone())))?;
        Some(Event::Escalated { step: head.id, sprint: sprint.clone(), reason: reason.to_owned() })
    }

    /// The event that hands the step of `lane` to its fallback instead of pausing.
    pub(super) fn fall_back(&self, lane: &Lane, pause: &Pause) -> Option<Event> {
        let is_providers_fault = matches!(pause.cause, PauseCause::Refusal | PauseCause::Outage);
        // While a lane is paused, `cast` may have given its step to an agent that has not failed.
        let step = self.head_of(lane).filter(|_| is_providers_fault && self.is_lane_active(lane))?;
        Some(Event::FellBack { step: step.id, agent: step.fallback()?.clone(), reason: pause.detail.clone() })
    }

    /// A build that only ran into a conflict has not failed.
    pub(super) fn has_failed_twice(&self, sprint: &SprintId) -> bool {
        let steps = self.steps_of(sprint);
        let failed = |step: &&Step| {
            step.built().is_some() && !step.is_by_hand() && !step.was_repeated() && !has_passed(self, step)
        };
        let has_conflicted = |build: &&Step| {
            steps.clone().any(|step| step.task.round == build.task.round && !step.conflicts().is_empty())
        };
        steps.clone().filter(failed).filter(|build| !has_conflicted(build)).count()
            >= FAILURES_BEFORE_ESCALATION
    }

    /// A step that is at a standstill goes to the new agent at once, since the old one may be why.
    pub(super) fn recast(&mut self, role: Role, agent: &RoleConfig) {
        let old = std::mem::replace(&mut self.setup.cast[role], agent.clone());
        let halted = self.lanes.iter().filter(|lane| !lane.closed && !self.is_lane_active(lane));
        let is_olds =
            |step: &Step| old.works_like(&step.agent) || old.fallback.as_deref() == Some(&step.agent);
        let steps =
            halted.filter_map(|lane| self.head_of(lane)).filter(|step| step.role() == role && is_olds(step));
        for step in steps.map(|step| step.id).collect::<Vec<_>>() {
            self.change_step(step, |step| step.hand_to(agent.clone()));
        }
    }

    pub(super) fn escalate(&mut self, step: StepId, sprint: &SprintId) {
        let Some((lane, agent)) = self.step(step).map(|step| step.lane).zip(self.setup.escalation.clone())
        else {
            return;
        };
        self.change_step(step, |step| {
            step.escalated = Some(sprint.clone());
            step.hand_to(agent);
        });
        // The stronger model gets its own chance to stall.
        self.change_lane(lane, |lane| lane.excused_through = step.max(lane.excused_through));
    }
}

impl Step {
    /// An audit or a question has none, since it is about what one agent says.
    pub fn fallback(&self) -> Option<&RoleConfig> {
        self.agent
            .fallback
            .as_deref()
            .filter(|_| self.is_open() && self.kind().has_agent() && !self.is_extra())
    }

    /// If it is open, another agent continues it with a fresh context.
    pub(super) fn hand_to(&mut self, agent: RoleConfig) {
        if !self.is_open() || !self.kind().has_agent() {
            return;
        }
        if self.agent.works_like(&agent) {
            self.agent = Arc::new(agent);
            return;
        }
        if !self.is_untouched() {
            self.set_cue(Cue::Takeover(TAKEOVER_NOTES.to_owned()));
        }
        (self.agent, self.rejections) = (Arc::new(agent), 0);
        (self.resets, self.context_cuts) = (self.resets + 1, self.context_cuts + 1);
    }
}
