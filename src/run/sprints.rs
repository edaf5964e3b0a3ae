//! How far each sprint has come, and which changes to the plan that still allows.

use std::collections::{HashMap, HashSet};

use super::{Evaluation, Lane, Outcome, Sprint, SprintId, State, Step, Terms};

/// A row of the plan as the operator sees it.
#[derive(Clone, Copy, Debug)]
pub struct SprintProgress<'a> {
    pub number: u32,
    pub sprint: &'a Sprint,
    pub done: bool,
    /// It is the sprint of the front lane.
    pub current: bool,
    /// The lane that has it in hand.
    pub lane: Option<&'a Lane>,
}

impl State {
    /// The current sprint.
    pub fn sprint(&self) -> Option<&SprintId> {
        self.head()?.task.sprint.as_ref()
    }

    pub fn sprint_count(&self) -> u32 {
        self.plan.sprints.len() as u32
    }

    /// A sprint's steps that stand, oldest first.
    pub fn steps_of<'a>(&'a self, sprint: &'a SprintId) -> impl DoubleEndedIterator<Item = &'a Step> + Clone {
        self.standing_steps().filter(move |step| step.task.sprint.as_ref() == Some(sprint))
    }

    fn begun_sprints(&self) -> HashSet<&SprintId> {
        self.standing_steps().filter_map(|step| step.task.sprint.as_ref()).collect()
    }

    /// The rounds that each sprint has had.
    pub(super) fn rounds_used(&self) -> HashMap<&SprintId, u32> {
        let work = self.standing_steps().filter(|step| step.is_in_round());
        work.filter_map(|step| Some((step.task.sprint.as_ref()?, step.task.round))).collect()
    }

    /// Whether the generator has marked the sprint as passing, in a run where it has to.
    pub(super) fn is_ticked_off(&self, sprint: &SprintId) -> bool {
        !self.setup.switches.has_checklist()
            || self.passing.contains(&**sprint)
            || self.request().sync_sprint().as_ref() == Some(sprint)
    }

    pub fn done_sprints(&self) -> HashSet<&SprintId> {
        let switches = &self.setup.switches;
        if switches.merges_sprints() && !self.request().outcome().is_some_and(Outcome::is_complete) {
            let earlier = self.plan.earlier_sprints().iter().map(|sprint| &sprint.id);
            return self.merged_sprints().into_iter().chain(earlier).collect();
        }
        let mut done: HashSet<_> = match switches.has_checklist() {
            true => self
                .plan
                .sprints
                .iter()
                .map(|sprint| &sprint.id)
                .filter(|id| self.is_ticked_off(id))
                .collect(),
            false => self.begun_sprints(),
        };
        // The current one is done when the run leaves it, unless the generator's claim is all that it takes.
        let tick_is_enough = switches.has_checklist() && switches.evaluator != Evaluation::PerSprint;
        if !tick_is_enough && !self.request().outcome().is_some_and(Outcome::is_complete) {
            self.sprint().map(|sprint| done.remove(sprint));
        }
        done
    }

    /// The last step of each sprint that the latest delivery holds, oldest first. A feature that ran out of tries is none.
    pub fn delivered_sprints(&self) -> Vec<&Step> {
        let delivered = self.request().delivered.and_then(|id| self.step(id));
        let mut ends: Vec<_> = delivered.into_iter().flat_map(|step| self.lineage(step)).collect();
        ends.dedup_by(|a, b| a.shares_sprint_with(b));
        ends.retain(|end| end.task.sprint.as_ref().is_some_and(|sprint| self.is_ticked_off(sprint)));
        ends.reverse();
        ends
    }

    /// `build, round 2`, `verdict gate` or `after 2, 3`: how a sprint stands, where several can be under way.
    pub fn sprint_status(&self, row: &SprintProgress) -> Option<String> {
        if self.is_skipped(&row.sprint.id) {
            return Some("skipped".to_owned());
        }
        if row.done || !self.has_several_lanes() {
            return None;
        }
        let Some((lane, head)) = row.lane.and_then(|lane| Some((lane, self.head_of(lane)?))) else {
            let done = self.done_sprints();
            let awaited = self.plan.builds_on(row.sprint).filter(|id| !done.contains(id));
            let numbers: Vec<_> =
                awaited.filter_map(|id| Some(self.plan.number_of(id)?.to_string())).collect();
            return (!numbers.is_empty()).then(|| format!("after {}", numbers.join(", ")));
        };
        let gate = self.waiting_gates().into_iter().find(|gate| gate.lane == lane.id);
        Some(match (&lane.pause, gate) {
            _ if lane.failure().is_some() => "failed".to_owned(),
            _ if self.has_ended() => "stopped".to_owned(),
            (Some(pause), _) => format!("paused ({})", pause.cause),
            (None, Some(gate)) => format!("{} gate", gate.kind),
            _ if self.waits_for_base(lane) => {
                format!("waits for {}", self.unproven_base(head).map_or(0, |base| base.sprint_number))
            }
            _ if head.is_negotiation() => "contract".to_owned(),
            _ => format!("{}, round {}", head.kind(), head.task.round),
        })
    }

    pub fn sprint_progress(&self) -> Vec<SprintProgress<'_>> {
        let done = self.done_sprints();
        (1..)
            .zip(self.plan.sprints.iter())
            .map(|(number, sprint)| SprintProgress {
                number,
                sprint,
                done: done.contains(&sprint.id),
                current: self.sprint() == Some(&sprint.id),
                lane: self.lane_of(&sprint.id).filter(|_| !done.contains(&sprint.id)),
            })
            .collect()
    }

    /// The first that can begin or, with a checklist, the first failing feature that has tries left.
    pub(super) fn next_sprint(&self) -> Option<&SprintId> {
        if !self.setup.switches.has_checklist() {
            let begun = self.begun_sprints();
            let is_ready = |sprint: &&Sprint| {
                !begun.contains(&sprint.id) && self.plan.builds_on(sprint).all(|id| begun.contains(id))
            };
            return self.plan.sprints.iter().find(is_ready).map(|sprint| &sprint.id);
        }
        let used = self.rounds_used();
        self.wanted_sprints().map(|sprint| &sprint.id).find(|id| {
            !self.is_ticked_off(id) && used.get(id).is_none_or(|used| *used < self.setup.limits.max_rounds)
        })
    }

    /// Whether no sprint comes after that of `step`.
    pub fn is_in_last_sprint(&self, step: &Step) -> bool {
        if self.setup.switches.merges_sprints() {
            self.has_every_sprint(step)
        } else {
            self.next_sprint().is_none()
        }
    }

    /// Whether every sprint of the plan, as that now stands, had been built by `step`.
    pub(super) fn holds_whole_plan(&self, step: &Step) -> bool {
        let builds = self.lineage(step).filter_map(|step| Some((step.task.sprint.as_ref()?, step.built()?)));
        let is_built = |sprint: &Sprint| match self.setup.switches.has_checklist() {
            true => builds
                .clone()
                .flat_map(|(_, built)| built.flips.iter().rev())
                .find(|(id, _)| **id == *sprint.id)
                .is_some_and(|(_, passes)| *passes),
            false => builds.clone().any(|(id, _)| *id == sprint.id),
        };
        let was_as_large = |now: &Sprint| {
            step.terms()
                .sprint(&now.id)
                .is_some_and(|then| now.features.iter().all(|id| then.features.contains(id)))
        };
        !step.task.sprint.as_ref().is_some_and(|sprint| step.terms().contract_misses_features(sprint))
            && self.plan.sprints.iter().all(|sprint| was_as_large(sprint) && is_built(sprint))
    }

    /// Sprints may move, but work that has begun must keep the sprint that it is recorded under.
    pub(super) fn check_new_terms(&self, new: &Terms) -> Result<(), String> {
        let (begun, unit) = (self.begun_sprints(), self.setup.switches.unit());
        for row in self.sprint_progress().into_iter().filter(|row| begun.contains(&row.sprint.id)) {
            let name = format!("{unit} {} ({})", row.number, row.sprint.title);
            let features = |sprint: &Sprint| sprint.features.iter().cloned().collect::<HashSet<_>>();
            match new.sprint(&row.sprint.id) {
                None => return Err(format!("work has begun on {name}, so it must stay in the plan")),
                Some(new)
                    if !(row.lane.is_some() || row.current && !self.setup.switches.merges_sprints())
                        && features(new) != features(row.sprint) =>
                {
                    return Err(format!("{name} is done, so its features cannot change"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
