//! What each lane does next, as a pure function of the state. The switches are all that tell the modes apart.

use jiff::Timestamp;

use super::{
    Answer, Ending, Evaluation, Event, GateId, GatePolicy, Lane, LaneId, Outcome, Pause, PauseCause, Purpose,
    RequestId, Role, SprintId, State, Step, StepId, StepKind, Task,
    stall::{stall, undone_rework},
    words::{count, short},
};

/// Each audit runs an app, and often a browser.
const AUDITS_AT_ONCE: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// For the state to change, or until this time.
    Wait(Option<Timestamp>),
    /// The ids in these hold only until another event is recorded, so ask again after that.
    Record(Vec<Event>),
    Run(Job),
}

/// Work that takes time. A lane has one at most, which ends by recording what it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Job {
    Prepare,
    Work(StepId),
    Deliver { request: RequestId, commit: String },
}

/// Every lane that may act, and what it is to do.
pub fn next(state: &State, now: Timestamp) -> Vec<(LaneId, Next)> {
    let lanes = state.request_lanes().chain(state.pending_audits().take(AUDITS_AT_ONCE));
    lanes.filter(|lane| state.is_lane_active(lane)).map(|lane| (lane.id, next_in(state, lane, now))).collect()
}

pub(super) fn next_in(state: &State, lane: &Lane, now: Timestamp) -> Next {
    match (state.head_of(lane), &lane.purpose) {
        (Some(head), _) if head.is_open() => Next::Run(Job::Work(head.id)),
        (head, Purpose::Main(request)) => Flow { state, lane, request: *request }.next(head, now),
        (None, Purpose::Audit(_)) => {
            start(state, lane, Task { kind: StepKind::Grade, sprint: None, round: 0 })
        }
        (Some(_), Purpose::Audit(_)) => {
            Next::Record(vec![Event::LaneClosed { lane: lane.id, dropped: None }])
        }
    }
}

/// The events for a lane whose job cannot continue without a person. Nobody waits at an audit, so those
/// are given up, all at once since they share an evaluator.
pub fn halt(state: &State, lane: LaneId, pause: Pause) -> Vec<Event> {
    match state.lane(lane).filter(|lane| !state.is_over(lane)).map(|lane| &lane.purpose) {
        Some(Purpose::Main(_)) => vec![Event::Paused { lane, pause }],
        Some(Purpose::Audit(_)) => drop_audits(state, &pause.message()),
        None => Vec::new(),
    }
}

pub fn drop_audits(state: &State, reason: &str) -> Vec<Event> {
    let close = |lane: &Lane| Event::LaneClosed { lane: lane.id, dropped: Some(reason.to_owned()) };
    state.pending_audits().map(close).collect()
}

fn start(state: &State, lane: &Lane, task: Task) -> Next {
    let step = StepId::next_in(&state.steps);
    let conversation = conversation(state, lane, &task).unwrap_or_else(|| format!("{}-{step}", task.kind));
    let parents = lane.head().into_iter().collect();
    Next::Record(vec![Event::StepStarted { step, lane: lane.id, parents, task, conversation }])
}

/// The generator keeps one conversation, as do a plan's drafts and a sprint's reviews. Every grading is fresh.
fn conversation(state: &State, lane: &Lane, task: &Task) -> Option<String> {
    let continues = |earlier: &&Step| match task.kind {
        StepKind::Plan | StepKind::Review => {
            earlier.kind() == task.kind && earlier.task.sprint == task.sprint
        }
        StepKind::Propose | StepKind::Build => {
            earlier.kind().role() == Role::Generator && state.generator_keeps_context()
        }
        StepKind::Check | StepKind::Replay | StepKind::Grade => false,
    };
    Some(state.lineage(state.head_of(lane)?).find(continues)?.conversation.clone())
}

impl State {
    pub fn generator_keeps_context(&self) -> bool {
        !self.setup.switches.has_checklist()
    }
}

/// The way from a request to its result, in one lane.
struct Flow<'a> {
    state: &'a State,
    lane: &'a Lane,
    request: RequestId,
}

impl Flow<'_> {
    fn next(&self, head: Option<&Step>, now: Timestamp) -> Next {
        let state = self.state;
        if state.first_commit.is_none() {
            return Next::Run(Job::Prepare);
        }
        let Some(head) = head else {
            let has_baseline = state.setup.check.is_some() && state.setup.project.base.is_some();
            return if has_baseline { self.start(StepKind::Check, None, 0) } else { self.begin() };
        };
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
                let waits = state.setup.gates.get(kind).waits(state.is_failure(head));
                let answered = (!waits).then(|| self.answer_by_policy(gate, head));
                Next::Record(
                    [Event::GateOpened { gate, kind, step: head.id }].into_iter().chain(answered).collect(),
                )
            }
            None => self.after(head),
        }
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
                StepKind::Check => self
                    .state
                    .baseline_pause(self.lane, step)
                    .map_or_else(|| self.begin(), |why| self.pause(why)),
                _ if approved => self.advance(),
                _ => self.start(kind, None, round + 1),
            };
        };
        let start = |kind, round| self.start(kind, Some(sprint), round);
        match kind {
            StepKind::Propose if step.answer().is_none() => start(StepKind::Review, round),
            StepKind::Plan | StepKind::Propose | StepKind::Review if !approved => self.propose(sprint),
            _ if step.terms().contract_misses_features(sprint) => self.propose(sprint),
            StepKind::Plan | StepKind::Propose | StepKind::Review => self.build(sprint),
            StepKind::Build | StepKind::Grade if !approved => start(kind, round),
            StepKind::Build if let Some(why) = undone_rework(self.state, self.lane, step) => self.pause(why),
            StepKind::Build if self.state.setup.check.is_some() => start(StepKind::Check, round),
            StepKind::Check if step.checked().is_some_and(|checked| checked.blamed) => {
                self.rework(step, sprint, "The project's check fails.")
            }
            StepKind::Build | StepKind::Check => self.after_build(step, sprint),
            StepKind::Replay => match step.replayed().filter(|replayed| !replayed.sent_back.is_empty()) {
                Some(replayed) => {
                    let failing = count(replayed.sent_back.len(), "saved check");
                    self.rework(step, sprint, &format!("Its last build fails {failing}."))
                }
                None => start(StepKind::Grade, round),
            },
            StepKind::Grade => match self.state.verdict(step) {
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

    fn after_build(&self, step: &Step, sprint: &SprintId) -> Next {
        match self.state.setup.switches.evaluator {
            Evaluation::AtEnd if self.state.next_sprint().is_some() => self.advance(),
            Evaluation::Off | Evaluation::PerSprint if !self.state.is_ticked_off(sprint) => self.advance(),
            Evaluation::Off => self.deliver_and_advance(step),
            Evaluation::AtEnd | Evaluation::PerSprint => {
                let kind =
                    if self.state.saved_checks().is_empty() { StepKind::Grade } else { StepKind::Replay };
                self.start(kind, Some(sprint), step.task.round)
            }
        }
    }

    /// Whether the rounds continue after a pass, and the best of them is the result.
    fn keeps_best(&self) -> bool {
        self.state.setup.switches.all_rounds && self.state.next_sprint().is_none()
    }

    fn rework(&self, step: &Step, sprint: &SprintId, shortfall: &str) -> Next {
        let (state, round) = (self.state, step.task.round);
        if round < state.setup.limits.max_rounds {
            return self.build(sprint);
        }
        let Some(best) = state.chosen_round(sprint).filter(|_| self.keeps_best()) else {
            let rounds = count(round as usize, "round");
            let detail = format!("Sprint {} did not pass in {rounds}. {shortfall}", step.sprint_number);
            return self.end(Outcome::Failed, detail);
        };
        self.deliver(&best.commit).unwrap_or_else(|| {
            let why =
                if state.request().picked == Some(best.step) { "the operator's pick" } else { "the best" };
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
        let commit = short(state.commit().unwrap_or_default());
        match state.next_sprint() {
            Some(sprint) if switches.contract => self.start(StepKind::Propose, Some(sprint), 1),
            Some(sprint) => self.build(sprint),
            None => self.out_of_tries().unwrap_or_else(|| match switches.evaluator {
                Evaluation::Off => self.end(Outcome::Finished, format!("Finished at {commit}, not graded.")),
                Evaluation::PerSprint if state.sprint_count() > 1 => {
                    self.end(Outcome::Passed, format!("Every sprint passed, ending at {commit}."))
                }
                Evaluation::PerSprint | Evaluation::AtEnd => {
                    self.end(Outcome::Passed, format!("The build passed at {commit}."))
                }
            }),
        }
    }

    /// The ending of a checklist that still has failing features.
    fn out_of_tries(&self) -> Option<Next> {
        let sprints = &self.state.terms().sprints;
        let failing = sprints.iter().filter(|sprint| !self.state.is_ticked_off(&sprint.id)).count();
        let detail = format!("No tries are left for {failing} of {}.", count(sprints.len(), "feature"));
        (failing > 0).then(|| self.end(Outcome::Failed, detail))
    }

    fn propose(&self, sprint: &SprintId) -> Next {
        let last = self.state.steps_of(sprint).rfind(|step| step.kind() == StepKind::Propose);
        self.start(StepKind::Propose, Some(sprint), last.map_or(1, |draft| draft.task.round + 1))
    }

    fn build(&self, sprint: &SprintId) -> Next {
        match stall(self.state, self.lane, sprint) {
            Some(stalled) => self.pause(stalled),
            None => {
                let round = self.state.rounds_used().get(sprint).map_or(1, |used| used + 1);
                self.start(StepKind::Build, Some(sprint), round)
            }
        }
    }

    fn start(&self, kind: StepKind, sprint: Option<&SprintId>, round: u32) -> Next {
        start(self.state, self.lane, Task { kind, sprint: sprint.cloned(), round })
    }

    fn deliver(&self, commit: &str) -> Option<Next> {
        let delivered =
            self.state.request().delivery.as_ref().is_some_and(|delivery| delivery.commit == commit);
        (!delivered).then(|| Next::Run(Job::Deliver { request: self.request, commit: commit.to_owned() }))
    }

    fn pause(&self, pause: Pause) -> Next {
        Next::Record(vec![Event::Paused { lane: self.lane.id, pause }])
    }

    fn end(&self, outcome: Outcome, detail: String) -> Next {
        Next::Record(vec![Event::Ended { request: self.request, ending: Ending { outcome, detail } }])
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
