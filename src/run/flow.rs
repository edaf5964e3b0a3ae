//! What follows each step in one lane. The switches are all that tell the modes apart.

use jiff::Timestamp;

use super::{
    Answer, Ending, Evaluation, Event, GateId, GatePolicy, Job, Lane, Next, Outcome, Pause, PauseCause,
    RequestId, Role, SprintId, State, Step, StepKind, Task,
    job::started,
    stall::{stall, undone_rework},
    words::count,
};

pub(super) struct Flow<'a> {
    pub state: &'a State,
    pub lane: &'a Lane,
    pub request: RequestId,
}

impl Flow<'_> {
    pub fn next(&self, head: Option<&Step>, now: Timestamp) -> Next {
        let state = self.state;
        if state.first_commit.is_none() {
            return Next::Run(Job::Prepare);
        }
        let Some(head) = head else {
            if let Some(result) = state.request().after {
                let task = Task { kind: StepKind::Sync, sprint: None, round: 0 };
                return Next::Record(vec![started(state, self.lane.id, vec![result], task)]);
            }
            let has_baseline = state.setup.check.is_some() && state.setup.project.base.is_some();
            return if has_baseline { self.start(StepKind::Check, None, 0) } else { self.begin() };
        };
        if self.is_merged(head) {
            let is_due = head.task.sprint.is_some() && state.request().main_line == Some(head.id);
            let delivery = self.deliver(&head.commit).filter(|_| is_due);
            return delivery.unwrap_or(Next::Record(vec![Event::LaneFreed { lane: self.lane.id }]));
        }
        if let Some(gate) = state.gate_of(self.lane.id) {
            return match state.gate_deadline(gate) {
                Some(deadline) if deadline <= now => Next::Record(vec![self.answer_by_policy(gate.id, head)]),
                deadline => Next::Wait(deadline),
            };
        }
        match state.gate_after(head).filter(|_| self.lane.gate.is_none()) {
            Some(kind) => {
                let gate = state.next_gate_id();
                // One record, so that nobody is called to a gate that does not wait.
                let waits = state.gate_policy(kind, head.id).waits(state.is_failure(head));
                let answered = (!waits).then(|| self.answer_by_policy(gate, head));
                Next::Record(
                    [Event::GateOpened { gate, kind, step: head.id }].into_iter().chain(answered).collect(),
                )
            }
            None if state.waits_for_base(self.lane) => Next::Wait(None),
            None => self.after(head),
        }
    }

    fn is_merged(&self, step: &Step) -> bool {
        self.state.main_line().is_some_and(|line| self.state.lineage(line).any(|merged| merged.id == step.id))
    }

    fn answer_by_policy(&self, gate: GateId, step: &Step) -> Event {
        match step.review() {
            Some(review) if !review.agree && self.state.setup.gates.contract == GatePolicy::Never => {
                let objections: Vec<_> = review.objections.iter().map(|objection| &*objection.text).collect();
                let pause = Pause {
                    cause: PauseCause::Dispute,
                    detail: format!(
                        "The contract is not agreed after {}. Still open: {}",
                        count(step.task.round as usize, "draft"),
                        objections.join(" / "),
                    ),
                    hint: Some("Approve, edit or re-prompt it, or resume for more drafts.".to_owned()),
                };
                Event::Paused { lane: self.lane.id, pause }
            }
            _ => Event::GateClosed { gate, answer: self.state.policy_answer(step), by_policy: true },
        }
    }

    fn after(&self, step: &Step) -> Next {
        let Task { kind, sprint, round } = &step.task;
        let (kind, round, approved) = (*kind, *round, step.answer() == Some(&Answer::Approve));
        let Some(sprint) = sprint else {
            return match kind {
                StepKind::Sync => self.after_sync(step),
                StepKind::Check => self
                    .state
                    .baseline_pause(self.lane, step)
                    .map_or_else(|| self.begin(), |why| self.pause(why)),
                _ if approved && self.state.setup.switches.merges_sprints() => self.move_main_line(step),
                _ if approved => self.advance(),
                _ => self.start(kind, None, round + 1),
            };
        };
        let start = |kind, round| self.start(kind, Some(sprint), round);
        // The plan may have been edited at another lane's gate.
        let mut terms = step.terms().clone();
        terms.follow(&self.state.plan);
        match kind {
            StepKind::Propose if step.answer().is_none() => start(StepKind::Review, round),
            StepKind::Plan | StepKind::Propose | StepKind::Review if !approved => self.propose(sprint),
            _ if terms.contract_misses_features(sprint) => self.propose(sprint),
            StepKind::Plan | StepKind::Propose | StepKind::Review => self.build(sprint),
            StepKind::Build | StepKind::Grade if !approved => start(kind, round),
            StepKind::Build if let Some(why) = undone_rework(self.state, self.lane, step) => {
                self.stalled(sprint, why)
            }
            // Sooner than it has to be, so that conflicts are settled before a grading is paid for.
            StepKind::Build if self.state.is_behind_main_line(step) => self.merge(step),
            StepKind::Merge if !step.conflicts().is_empty() => self.build(sprint),
            StepKind::Build | StepKind::Merge if self.state.setup.check.is_some() => {
                start(StepKind::Check, round)
            }
            StepKind::Check if step.checked().is_some_and(|checked| checked.blamed) => {
                self.rework(step, sprint, "The project's check fails.")
            }
            StepKind::Build | StepKind::Merge | StepKind::Check => self.after_build(step, sprint),
            StepKind::Replay => match step.replayed().filter(|replayed| !replayed.sent_back.is_empty()) {
                Some(replayed) => {
                    let failing = count(replayed.sent_back.len(), "saved check");
                    self.rework(step, sprint, &format!("Its last build fails {failing}."))
                }
                None => self.after_checks(step),
            },
            StepKind::Sync | StepKind::Compare | StepKind::Answer => Next::Wait(None),
            StepKind::Grade => match self.state.verdict(step) {
                Some(verdict) if verdict.passed && self.state.setup.switches.merges_sprints() => {
                    self.finish_sprint(step, step)
                }
                Some(verdict) if verdict.passed && !self.keeps_best() => self.deliver_and_advance(step),
                Some(verdict) => self.rework(step, sprint, &verdict.headline()),
                None => Next::Wait(None),
            },
        }
    }

    fn begin(&self) -> Next {
        match self.state.setup.switches.uses(Role::Planner) {
            true => self.start(StepKind::Plan, None, 1),
            false => self.advance(),
        }
    }

    /// The merge of a `sync` is proven as a build is, and goes to the generator only if it has conflicts or fails.
    fn after_sync(&self, step: &Step) -> Next {
        let state = self.state;
        let Some(sprint) = state.request().sync_sprint() else { return self.begin() };
        let kind = if !step.conflicts().is_empty() {
            StepKind::Build
        } else if state.setup.check.is_some() {
            StepKind::Check
        } else if !state.setup.switches.uses(Role::Evaluator) {
            let end = || Next::Record(state.end_request(state.completed_at(&step.commit)));
            return self.deliver(&step.commit).unwrap_or_else(end);
        } else if state.saved_checks_at(step).is_empty() {
            StepKind::Grade
        } else {
            StepKind::Replay
        };
        self.start(kind, Some(&sprint), 1)
    }

    fn after_build(&self, step: &Step, sprint: &SprintId) -> Next {
        match self.state.setup.switches.evaluator {
            Evaluation::AtEnd if self.state.next_sprint().is_some() => self.advance(),
            Evaluation::Off | Evaluation::PerSprint if !self.state.is_ticked_off(sprint) => self.advance(),
            Evaluation::Off => self.deliver_and_advance(step),
            _ if self.state.saved_checks_at(step).is_empty() => self.after_checks(step),
            Evaluation::AtEnd | Evaluation::PerSprint => self.start_in_round(StepKind::Replay, step),
        }
    }

    /// A clean merge of work that has passed needs no grading, unless there was no check to run on it.
    fn after_checks(&self, step: &Step) -> Next {
        match self.state.pass_before(step).filter(|_| step.kind() != StepKind::Merge) {
            Some(grading) => self.finish_sprint(step, grading),
            None => self.start_in_round(StepKind::Grade, step),
        }
    }

    fn finish_sprint(&self, step: &Step, grading: &Step) -> Next {
        let state = self.state;
        if state.must_wait_to_merge(self.lane) {
            Next::Wait(None)
        } else if state.is_behind_main_line(step) {
            self.merge(step)
        } else if state.has_every_sprint(step) && !state.has_every_sprint(grading) {
            // Nobody has seen the whole product yet.
            self.start_in_round(StepKind::Grade, step)
        } else {
            self.move_main_line(step)
        }
    }

    fn merge(&self, step: &Step) -> Next {
        let parents = [step.id].into_iter().chain(self.state.request().main_line).collect();
        let task = Task { kind: StepKind::Merge, ..step.task.clone() };
        Next::Record(vec![started(self.state, self.lane.id, parents, task)])
    }

    fn move_main_line(&self, step: &Step) -> Next {
        Next::Record(vec![Event::MainLineMoved { request: self.request, step: step.id }])
    }

    /// Whether the rounds continue after a pass, and the best of them is the result.
    fn keeps_best(&self) -> bool {
        self.state.setup.switches.all_rounds
            && self.state.next_sprint().is_none()
            && !self.state.request().syncs
    }

    fn rework(&self, step: &Step, sprint: &SprintId, shortfall: &str) -> Next {
        let (state, round) = (self.state, step.task.round);
        if round < state.rounds_allowed(step) {
            return self.build(sprint);
        }
        if let Some(comparing) = self.keeps_best().then(|| state.compare_finalists(step, sprint)).flatten() {
            return comparing;
        }
        let Some(best) = state.chosen_round(sprint).filter(|_| self.keeps_best()) else {
            let rounds = count(round as usize, "round");
            let detail = format!("Sprint {} did not pass in {rounds}. {shortfall}", step.sprint_number);
            return match state.setup.switches.merges_sprints() {
                true => Next::Record(vec![Event::SprintFailed { lane: self.lane.id, detail }]),
                false => self.end(Outcome::Failed, detail),
            };
        };
        self.deliver(&best.commit).unwrap_or_else(|| {
            let why = if state.pick() == Some(best.step) { "the operator's pick" } else { "the best" };
            let detail = format!(
                "Round {} of {round} is {why}, at {:.1}: {}",
                best.round,
                best.weighted,
                best.headline()
            );
            self.end(if best.passed { Outcome::Passed } else { Outcome::Failed }, detail)
        })
    }

    fn deliver_and_advance(&self, step: &Step) -> Next {
        self.deliver(&step.commit).unwrap_or_else(|| self.advance())
    }

    /// Begins the next sprint, or ends the request.
    fn advance(&self) -> Next {
        let (state, switches) = (self.state, &self.state.setup.switches);
        let commit = state.commit().unwrap_or_default();
        match state.next_sprint() {
            Some(sprint) if switches.contract => self.start(StepKind::Propose, Some(sprint), 1),
            Some(sprint) => self.build(sprint),
            None => self
                .out_of_tries()
                .unwrap_or_else(|| Next::Record(state.end_request(state.completed_at(commit)))),
        }
    }

    /// The ending of a checklist that still has failing features.
    fn out_of_tries(&self) -> Option<Next> {
        let sprints = &self.state.plan.sprints;
        let failing =
            self.state.wanted_sprints().filter(|sprint| !self.state.is_ticked_off(&sprint.id)).count();
        let detail = format!("No tries are left for {failing} of {}.", count(sprints.len(), "feature"));
        (failing > 0).then(|| self.end(Outcome::Failed, detail))
    }

    fn propose(&self, sprint: &SprintId) -> Next {
        let last = self.state.steps_of(sprint).rfind(|step| step.kind() == StepKind::Propose);
        self.start(StepKind::Propose, Some(sprint), last.map_or(1, |draft| draft.task.round + 1))
    }

    fn build(&self, sprint: &SprintId) -> Next {
        if let Some(why) = stall(self.state, self.lane, sprint) {
            return self.stalled(sprint, why);
        }
        let has_failed = self.state.setup.escalation.is_some() && self.state.has_failed_twice(sprint);
        self.escalate(sprint, "The sprint has failed twice.").filter(|_| has_failed).unwrap_or_else(|| {
            let round = self.state.rounds_used().get(sprint).map_or(1, |used| used + 1);
            self.start(StepKind::Build, Some(sprint), round)
        })
    }

    fn stalled(&self, sprint: &SprintId, why: Pause) -> Next {
        self.escalate(sprint, &why.detail).unwrap_or_else(|| self.pause(why))
    }

    fn escalate(&self, sprint: &SprintId, reason: &str) -> Option<Next> {
        Some(Next::Record(vec![self.state.escalation(self.state.head_of(self.lane)?, sprint, reason)?]))
    }

    fn start(&self, kind: StepKind, sprint: Option<&SprintId>, round: u32) -> Next {
        let task = Task { kind, sprint: sprint.cloned(), round };
        Next::Record(vec![started(self.state, self.lane.id, Vec::from_iter(self.lane.head()), task)])
    }

    fn start_in_round(&self, kind: StepKind, step: &Step) -> Next {
        self.start(kind, step.task.sprint.as_ref(), step.task.round)
    }

    fn deliver(&self, commit: &str) -> Option<Next> {
        let delivered =
            self.state.request().delivery.as_ref().is_some_and(|delivery| delivery.run_commit() == commit);
        (!delivered).then(|| Next::Run(Job::Deliver { request: self.request, commit: commit.to_owned() }))
    }

    fn pause(&self, pause: Pause) -> Next {
        Next::Record(vec![Event::Paused { lane: self.lane.id, pause }])
    }

    fn end(&self, outcome: Outcome, detail: String) -> Next {
        Next::Record(self.state.end_request(Ending { outcome, detail }))
    }
}

impl State {
    /// What a policy answers at the gate after `step`. Nobody has seen what a stale verdict would be under
    /// the criteria now in force, so that one is graded again. So is one that fails only because it is void,
    /// but just once: twice suggests that the app is the cause.
    pub(super) fn policy_answer(&self, step: &Step) -> Answer {
        let is_void = |step: &Step| step.grading().is_some_and(|grading| grading.void.is_some());
        let is_retry = self.parent_of(step).is_some_and(is_void);
        let needs_regrade = self.verdict(step).is_some_and(|verdict| {
            verdict.stale
                || (is_void(step) && !is_retry && !verdict.overridden && verdict.shortfalls.len() == 1)
        });
        if needs_regrade { Answer::Regrade } else { Answer::Approve }
    }
}
