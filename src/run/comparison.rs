//! Chooses the best of several commits by blind comparison in pairs, which is more reliable than comparing scores.

use super::{Lane, Next, SideWork, SprintId, State, Step, StepId, Verdict};

/// A design run compares this many rounds at most. Each after the first costs a comparison.
const FINALISTS: usize = 4;

type Pair = [StepId; 2];

impl State {
    /// The two that a comparison shows as A and B. A model favours a place, so the order says nothing.
    pub fn compared_in(&self, step: &Step) -> Option<[&Step; 2]> {
        let SideWork::Comparison(pair) = step.side?.work else { return None };
        let mut pair = pair.map(|id| &self.steps[id.index()]);
        pair.sort_by_key(|side| crc32fast::hash(format!("{} {}", step.id, side.commit).as_bytes()));
        Some(pair)
    }

    fn comparisons_of(&self, pair: Pair) -> impl Iterator<Item = &Lane> {
        self.lanes
            .iter()
            .filter(move |lane| lane.side().is_some_and(|side| side.work == SideWork::Comparison(pair)))
    }

    /// The winner of a knockout among one candidate or more, or else the pairs that can be compared now.
    pub(super) fn winner_among(&self, candidates: &[StepId]) -> Result<StepId, Vec<Pair>> {
        let (left, right) = match candidates {
            [] => return Err(Vec::new()),
            [only] => return Ok(*only),
            several => several.split_at(several.len() / 2),
        };
        let pair = match (self.winner_among(left), self.winner_among(right)) {
            (Ok(first), Ok(second)) => [first, second],
            (left, right) => return Err([left.err(), right.err()].into_iter().flatten().flatten().collect()),
        };
        let result = |lane: &Lane| match lane.dropped {
            Some(_) => Some(pair[0]),
            None => Some(self.head_of(lane)?.choice()?.winner),
        };
        self.comparisons_of(pair).find_map(result).ok_or(vec![pair])
    }

    /// Starts those of `pairs` that are not under way, for the lane whose head is `head`.
    pub(super) fn compare(&self, head: &Step, pairs: Vec<Pair>) -> Next {
        let new = pairs.into_iter().filter(|pair| self.comparisons_of(*pair).all(|lane| lane.closed));
        let events = self.open_side_lanes(head, new.map(SideWork::Comparison));
        if events.is_empty() { Next::Wait(None) } else { Next::Record(events) }
    }

    /// The rounds of `sprint` that could be delivered, best first: those that pass, then by score, then the latest.
    fn finalists(&self, sprint: &SprintId) -> Vec<Verdict> {
        let mut rounds = self.rounds(sprint);
        if self.setup.switches.all_rounds {
            rounds.retain(|round| self.holds_whole_plan(&self.steps[round.step.index()]));
        }
        rounds.sort_by(|a, b| a.passed.cmp(&b.passed).then(a.weighted.total_cmp(&b.weighted)));
        let Some(best) = rounds.pop() else { return Vec::new() };
        // Where the operator has given the scores, no model's preference outranks them.
        let is_open = self.setup.switches.all_rounds && !best.overridden;
        let mut finalists = vec![best];
        for round in rounds.into_iter().rev().filter(|round| is_open && !round.overridden) {
            if round.passed == finalists[0].passed
                && finalists.iter().all(|other| other.commit != round.commit)
            {
                finalists.push(round);
            }
        }
        finalists.truncate(FINALISTS);
        finalists
    }

    /// The best round of `sprint`: by its score, until comparisons have chosen among the finalists.
    pub fn best_round(&self, sprint: &SprintId) -> Option<Verdict> {
        let finalists = self.finalists(sprint);
        let winner = self.winner_among(&steps(&finalists)).ok();
        finalists.into_iter().find(|round| winner.is_none_or(|winner| round.step == winner))
    }

    /// The round that a design run delivers: the operator's pick, or else the best.
    pub fn chosen_round(&self, sprint: &SprintId) -> Option<Verdict> {
        self.picked_round().or_else(|| self.best_round(sprint))
    }

    /// That round, once the run has ended on it. Rounds that changed nothing share a commit, so that does not say.
    pub fn delivered_round(&self) -> Option<Verdict> {
        let sprint = self.sprint().filter(|_| self.setup.switches.all_rounds && self.has_ended())?;
        self.chosen_round(sprint).filter(|round| self.commit() == Some(&round.commit))
    }

    /// The grading that the operator picked, unless the plan has grown since.
    pub fn pick(&self) -> Option<StepId> {
        self.request().picked.filter(|id| self.step(*id).is_some_and(|step| self.holds_whole_plan(step)))
    }

    fn picked_round(&self) -> Option<Verdict> {
        self.verdict(self.step(self.pick()?)?)
    }

    /// What a design run that has used its rounds does before it can deliver one.
    pub(super) fn compare_finalists(&self, head: &Step, sprint: &SprintId) -> Option<Next> {
        let finalists = steps(&self.finalists(sprint));
        let pairs = self.winner_among(&finalists).err().filter(|_| self.picked_round().is_none())?;
        (!pairs.is_empty()).then(|| self.compare(head, pairs))
    }
}

fn steps(rounds: &[Verdict]) -> Vec<StepId> {
    rounds.iter().map(|round| round.step).collect()
}
