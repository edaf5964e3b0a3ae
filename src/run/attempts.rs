//! A build that is done several ways at once. Checks weed the attempts out, and comparisons choose among the rest.

use std::collections::HashSet;

use super::{
    Built, Event, Lane, LaneId, Next, Output, Purpose, Side, SideWork, State, Step, StepKind, Task,
    job::started,
};

impl State {
    /// The open lanes that do side work.
    pub fn side_lanes(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.iter().filter(|lane| !lane.closed && lane.side().is_some())
    }

    /// Resolving a conflict, or following the operator's note, takes only one.
    pub(super) fn attempts_at(&self, parent: Option<&Step>, task: &Task) -> u32 {
        let is_single =
            parent.is_some_and(|parent| parent.was_repeated() || !self.conflicts_after(parent).is_empty());
        if task.kind == StepKind::Build && !is_single { self.setup.limits.attempts } else { 1 }
    }

    pub fn attempts_of(&self, build: &Step) -> impl Iterator<Item = &Lane> + Clone {
        let id = build.id;
        let is_attempt = move |side: Side| side.of == id && matches!(side.work, SideWork::Attempt(_));
        self.lanes.iter().filter(move |lane| lane.side().is_some_and(is_attempt))
    }

    /// The events that open a lane for each piece of side work.
    pub(super) fn open_side_lanes(&self, of: &Step, work: impl IntoIterator<Item = SideWork>) -> Vec<Event> {
        let lanes = (LaneId::next_in(&self.lanes).0..).map(LaneId);
        let open =
            |(lane, work)| Event::LaneOpened { lane, purpose: Purpose::Side(Side { of: of.id, work }) };
        lanes.zip(work).map(open).collect()
    }

    /// What the lane of `build` does until it has the best attempt.
    pub(super) fn next_for_attempts(&self, build: &Step) -> Next {
        let attempts = self.attempts_of(build);
        if attempts.clone().next().is_none() {
            return Next::Record(self.open_side_lanes(build, (1..=build.attempts).map(SideWork::Attempt)));
        }
        if attempts.clone().any(|lane| !lane.closed) {
            return Next::Wait(None);
        }
        let mut finished: Vec<_> = attempts.filter_map(|lane| self.result_of(lane)).collect();
        finished.sort_by_key(|(.., faults)| *faults);
        // If all fail their checks, the nearest goes back to the generator as any build would.
        let sound = finished.iter().filter(|(.., faults)| *faults == 0).count().max(1);
        let mut trees = HashSet::new();
        let distinct = finished.iter().take(sound).filter(|(_, built, _)| trees.insert(&built.tree));
        let candidates: Vec<_> = distinct.map(|(step, ..)| step.id).collect();
        let best = match self.winner_among(&candidates) {
            Ok(best) => finished.iter().find(|(step, ..)| step.id == best),
            Err(pairs) => return self.compare(build, pairs),
        };
        best.map_or(Next::Wait(None), |(attempt, built, _)| {
            let output = Output::Build(Built { attempt: Some(attempt.id), ..Built::clone(built) });
            Next::Record(vec![Event::StepFinished { step: build.id, commit: attempt.commit.clone(), output }])
        })
    }

    /// An attempt's build, and how badly it fails its checks.
    fn result_of<'a>(&'a self, attempt: &Lane) -> Option<(&'a Step, &'a Built, usize)> {
        let head = self.head_of(attempt)?;
        let build = self.lineage(head).find(|step| step.kind() == StepKind::Build)?;
        let faults = match head.checked() {
            Some(checked) if checked.blamed => usize::MAX,
            _ => head.replayed().map_or(0, |replayed| replayed.sent_back.len()),
        };
        Some((build, build.built()?, faults))
    }

    /// What a lane that does side work does next, when it has no open step.
    pub(super) fn next_at_side(&self, lane: &Lane, side: Side) -> Next {
        let of = &self.steps[side.of.index()];
        let start = |kind, parents| {
            Next::Record(vec![started(self, lane.id, parents, Task { kind, ..of.task.clone() })])
        };
        let has_checks = |head: &Step| {
            !head.checked().is_some_and(|checked| checked.blamed) && !self.saved_checks_at(head).is_empty()
        };
        match (self.head_of(lane).map(|head| (head, head.kind())), side.work) {
            (None, SideWork::Attempt(_)) => start(StepKind::Build, of.parents.clone()),
            (None, SideWork::Comparison(_)) => start(StepKind::Compare, vec![of.id]),
            (Some((head, StepKind::Build)), _) if self.setup.check.is_some() => {
                start(StepKind::Check, vec![head.id])
            }
            (Some((head, StepKind::Build | StepKind::Check)), _) if has_checks(head) => {
                start(StepKind::Replay, vec![head.id])
            }
            (Some(_), _) => Next::Record(vec![Event::LaneClosed { lane: lane.id, dropped: None }]),
        }
    }

    /// Whether its owner can continue without it.
    pub(super) fn can_drop(&self, lane: &Lane, side: Side) -> bool {
        let mut rivals = self.attempts_of(&self.steps[side.of.index()]).filter(|other| other.id != lane.id);
        matches!(side.work, SideWork::Comparison(_)) || rivals.any(|rival| rival.dropped.is_none())
    }
}
