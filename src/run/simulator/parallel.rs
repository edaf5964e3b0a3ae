//! What sprints side by side promise, from books of its own.

use std::collections::{HashMap, HashSet};

use crate::run::*;

pub const SITUATIONS: &[&str] = &[
    "three sprints at once",
    "a conflict",
    "a merge that needed no grading",
    "a pass after a merge",
    "a sprint merged after another failed",
    "a rewind that spared another lane",
    "a sprint begun during a grading",
    "a rewind to such a sprint",
];

#[derive(Default)]
pub struct Books {
    /// Every step that each step has in it, itself included.
    ancestors: HashMap<StepId, HashSet<StepId>>,
    busy: HashMap<LaneId, SprintId>,
    /// Sprints that are out of rounds.
    out_of_rounds: HashSet<SprintId>,
    failed: bool,
    merged: bool,
}

impl Books {
    /// Returns the situation that `event` shows, if it is one of the above.
    pub fn check(&mut self, state: &State, event: &Event) -> Option<&'static str> {
        let situation = match event {
            Event::StepStarted { step, lane, parents, task, .. } => {
                let inherited = parents.iter().flat_map(|parent| &self.ancestors[parent]);
                self.ancestors.insert(*step, inherited.copied().chain([*step]).collect());
                let is_side = state.lane(*lane).is_some_and(|lane| lane.side().is_some());
                let sprint =
                    task.sprint.clone().filter(|_| state.setup.switches.merges_sprints() && !is_side)?;
                self.out_of_rounds.remove(&sprint);
                let is_new = state.step(parents[0])?.task.sprint != task.sprint;
                self.busy.insert(*lane, sprint.clone());
                if is_new {
                    self.check_start(state, *step, &sprint);
                }
                let is_early = is_new && Some(parents[0]) != state.request().main_line;
                assert!(
                    !is_early || state.waiting_gates().is_empty(),
                    "{sprint} began early while a gate waited"
                );
                let line = state.request().main_line.map(|line| &self.ancestors[&line]);
                let is_proven = |id: &StepId| {
                    state.step(*id).is_none_or(|it| {
                        it.task.sprint == task.sprint || line.is_none_or(|line| line.contains(id))
                    })
                };
                assert!(
                    task.kind != StepKind::Grade || self.ancestors[step].iter().all(is_proven),
                    "{sprint} was graded on unproven work"
                );
                is_early.then_some(6).or((self.busy.len() > 2).then_some(0))
            }
            Event::StepFinished { output: Output::Merge(merged), .. } => {
                self.merged = true;
                (!merged.conflicts.is_empty()).then_some(1)
            }
            Event::MainLineMoved { step, .. } => {
                let (line, moved) = (state.request().main_line, &state.steps[step.index()]);
                assert!(
                    line.is_none_or(|line| self.ancestors[step].contains(&line)),
                    "merged work was dropped"
                );
                let path: HashSet<_> = state.path_to(moved).into_iter().collect();
                assert_eq!(path, self.ancestors[step], "the lineage of step {step} is not its ancestors");
                self.failed.then_some(4).or((!moved.kind().has_agent()).then_some(2))
            }
            Event::LaneFreed { lane } => self.busy.remove(lane).and(None),
            Event::SprintFailed { lane, .. } => {
                self.failed = true;
                self.out_of_rounds.extend(self.busy.get(lane).cloned());
                self.busy.remove(lane).and(None)
            }
            Event::Ended { ending, .. } => (self.merged && ending.outcome == Outcome::Passed).then_some(3),
            _ => None,
        };
        situation.map(|place: usize| SITUATIONS[place])
    }

    fn check_start(&self, state: &State, step: StepId, sprint: &SprintId) {
        let is_held_up = |lane: &LaneId| {
            let own =
                state.lane(*lane).and_then(Lane::head).into_iter().flat_map(|head| &self.ancestors[&head]);
            own.filter_map(|id| state.steps[id.index()].task.sprint.as_ref())
                .any(|id| self.out_of_rounds.contains(id))
        };
        let at_work = self.busy.iter().filter(|(lane, own)| *own == sprint || !is_held_up(lane)).count();
        assert!(at_work <= state.setup.limits.parallel as usize, "too many sprints are under way");
        assert_eq!(self.busy.values().filter(|other| *other == sprint).count(), 1, "{sprint} is built twice");
        let has = |id: &SprintId| {
            let earlier = self.ancestors[&step].iter().filter_map(|step| state.step(*step));
            earlier.into_iter().any(|step| step.task.sprint.as_ref() == Some(id))
        };
        let planned = state.planned().and_then(|it| it.plan.sprints.iter().find(|it| it.id == *sprint));
        let is_sync = state.request().sync_sprint().as_ref() == Some(sprint);
        assert!(planned.is_some() || is_sync, "{sprint} is in no plan");
        assert!(
            !has(sprint) && planned.iter().flat_map(|it| it.after.iter().flatten()).all(has),
            "{sprint} began out of turn"
        );
    }

    /// Whatever a lane keeps must rest on the main line as that now stands, or on work that another lane has in hand.
    pub fn after_rewind(&mut self, state: &State) -> Option<&'static str> {
        let line = state.request().main_line.map(|line| &self.ancestors[&line]);
        let heads = state.busy_lanes().filter_map(|lane| Some((lane.id, state.head_of(lane)?)));
        self.busy.clear();
        let mut is_early = false;
        for (lane, head) in heads.filter(|_| state.setup.switches.merges_sprints()) {
            let Some(sprint) = head.task.sprint.clone() else { continue };
            if state.request().main_line.is_none() {
                continue;
            }
            let mut foreign = self.ancestors[&head.id]
                .iter()
                .filter(|id| !state.steps[id.index()].shares_sprint_with(head));
            let is_in_hand = |id: &StepId| {
                state.request_lanes().any(|other| {
                    other.id != lane
                        && other.status != LaneStatus::Free
                        && state.head_of(other).is_some_and(|it| {
                            it.shares_sprint_with(&state.steps[id.index()])
                                && self.ancestors[&it.id].contains(id)
                        })
                })
            };
            is_early |= foreign.clone().any(|id| !line.unwrap().contains(id));
            assert!(
                foreign.all(|id| line.unwrap().contains(id) || is_in_hand(id)),
                "lane {lane} kept work that was rewound"
            );
            self.busy.insert(lane, sprint);
        }
        (self.busy.len() > 1).then_some(SITUATIONS[if is_early { 7 } else { 5 }])
    }
}
