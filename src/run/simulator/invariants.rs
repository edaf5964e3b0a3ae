//! What must hold in every run. The books here are kept from the events alone, so that a fault in the fold
//! or in a rule cannot hide itself.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;

use super::agents::passes;
use crate::run::*;

/// What the simulated runs must come to, between them.
pub const SITUATIONS: &[&str] = &[
    "a pass",
    "a pass after a reordered plan",
    "a failure",
    "a timed approval",
    "a return to a branch left behind",
    "two lanes holding money",
    "a pause for the budget",
    "steering delivered",
    "a promise to deliver",
    "a pass with saved checks",
    "a build sent back by a saved check",
    "a pass after a follow-up",
    "a pass after a skip",
    "a pass after a hand edit",
];

struct SeenStep {
    lane: LaneId,
    parent: Option<StepId>,
    /// Its ancestors, oldest first, with each sprint's steps together.
    path: Vec<StepId>,
    task: Task,
    commit: String,
    output: Option<Output>,
    /// The lowest threshold that has been in force since it began.
    threshold: f64,
    /// What the operator has ever ruled on it that could make it pass.
    raised_score: f64,
    passed_by_operator: bool,
    /// The features that the operator's pass was given on.
    excused: HashSet<String>,
    approved: bool,
    overridden: bool,
    /// What it was told of its parent's gate.
    parents_gate: Option<GateRecord>,
}

type GateRecord = (Option<Answer>, Vec<Ruling>, Terms);

fn gate_record(step: &Step) -> GateRecord {
    (step.answer().cloned(), step.rulings().to_vec(), step.terms().clone())
}

pub struct Observer {
    pub seen: BTreeSet<&'static str>,
    switches: Switches,
    policies: GatePolicies,
    threshold: f64,
    steps: HashMap<StepId, SeenStep>,
    open_gates: HashMap<LaneId, (GateId, GateKind, StepId, Timestamp)>,
    answered: HashSet<GateId>,
    /// The steps whose latest gate has been answered.
    cleared: HashSet<StepId>,
    parallel: super::parallel::Books,
    fallback: super::fallback::Books,
    picked: Option<StepId>,
    shells: HashSet<StepId>,
    delivered: Option<String>,
    plan_was_edited: bool,
    contract_was_edited: bool,
    left_behind: HashMap<StepId, (GateRecord, Option<bool>)>,
    cap: Option<Usd>,
    /// The most that the provider may have billed, and the requests under way.
    billed: Usd,
    holds: HashMap<u64, (StepId, Usd)>,
    steering: Vec<Addressee>,
}

impl Observer {
    pub fn new(state: &State) -> Self {
        Self {
            seen: BTreeSet::new(),
            switches: state.setup.switches,
            policies: state.setup.gates,
            threshold: state.criteria().criteria[0].threshold.get(),
            steps: HashMap::new(),
            open_gates: HashMap::new(),
            answered: HashSet::new(),
            cleared: HashSet::new(),
            parallel: Default::default(),
            fallback: Default::default(),
            picked: None,
            shells: HashSet::new(),
            delivered: None,
            plan_was_edited: false,
            contract_was_edited: false,
            left_behind: HashMap::new(),
            cap: state.setup.budget.cap,
            billed: Usd::ZERO,
            holds: HashMap::new(),
            steering: Vec::new(),
        }
    }

    pub fn before(&mut self, state: &State, record: &Record) {
        for event in &record.events {
            self.check_gates(state, event, record.at);
            self.check_verdicts(state, event);
            self.check_money(event);
            self.seen.extend(super::guards::check(state, event));
            self.seen.extend(super::effort::check(state, event));
            self.seen.extend(self.parallel.check(state, event));
            self.seen.extend(self.fallback.check(state, event));
            self.check_steering(event);
            if matches!(event, Event::Rewound { .. }) {
                self.check_left_behind(state);
            }
        }
    }

    /// A rewind changes nothing on the branch left behind, so that going back there finds it as it was.
    pub fn after(&mut self, state: &State, record: &Record) {
        self.fallback.after(state, record);
        // A hand edit answers a gate and starts the next step in one record.
        for event in &record.events {
            if let Event::StepStarted { step, parents, .. } = event {
                self.steps.get_mut(step).unwrap().parents_gate =
                    parents.first().and_then(|id| state.step(*id)).map(gate_record);
            }
        }
        if record.events.iter().any(|event| matches!(event, Event::Skipped { .. } | Event::Requested { .. }))
        {
            self.parallel.after_rewind(state);
            self.open_gates.retain(|lane, _| state.gate_of(*lane).is_some());
            self.left_behind.retain(|id, _| state.steps[id.index()].rewound);
        }
        let Some(Event::Rewound { to, .. }) = record.events.first() else { return };
        if self.left_behind.contains_key(to) {
            self.seen.insert("a return to a branch left behind");
        }
        self.seen.extend(self.parallel.after_rewind(state));
        self.open_gates.retain(|lane, _| state.gate_of(*lane).is_some());
        for (_, step) in self.lineage(*to) {
            let parent = step.parent.and_then(|id| state.step(id));
            assert_eq!(parent.map(gate_record), step.parents_gate, "a rewind changed the way to step {to}");
        }
        self.left_behind.retain(|id, _| state.steps[id.index()].rewound);
        self.check_left_behind(state);
        for step in state.own_steps().filter(|step| step.rewound) {
            self.left_behind
                .insert(step.id, (gate_record(step), state.verdict(step).map(|verdict| verdict.passed)));
        }
    }

    fn check_left_behind(&self, state: &State) {
        for (id, then) in &self.left_behind {
            let step = &state.steps[id.index()];
            let now = (gate_record(step), state.verdict(step).map(|verdict| verdict.passed));
            assert_eq!(now, *then, "step {id} changed after it was left behind");
        }
    }

    pub fn check_halt(&mut self, step: &Step, cause: PauseCause, events: &[Event]) {
        self.seen.extend(self.fallback.check_halt(step, cause, events));
    }

    /// Every run ends or waits for a person.
    pub fn at_rest(&self, state: &State) {
        assert!(
            state.has_ended() || state.pause().is_some() || !self.open_gates.is_empty(),
            "the run is stuck"
        );
        assert_eq!(state.pending_extras().count(), 0, "an audit or a question is stuck");
        if state.has_ended() {
            self.check_left_behind(state);
        }
    }

    /// What the view said that approving would do is what then happened.
    pub fn check_promise(&mut self, promise: &str, then: &[Record]) {
        let happened = |wanted: fn(&Event) -> bool| then.iter().flat_map(|record| &record.events).any(wanted);
        let delivered = happened(|event| matches!(event, Event::Delivered { .. }));
        let failed = happened(
            |event| matches!(event, Event::Ended { ending, .. } if ending.outcome == Outcome::Failed),
        );
        let paused = happened(|event| matches!(event, Event::Paused { .. }));
        let promised = ["deliver", "end as failed", "pause"].map(|words| promise.contains(words));
        assert_eq!(promised, [delivered, failed, paused], "the view said {promise:?}");
        self.seen.extend(delivered.then_some("a promise to deliver"));
    }

    fn lineage(&self, step: StepId) -> impl Iterator<Item = (StepId, &SeenStep)> {
        self.steps[&step].path.iter().rev().map(|id| (*id, &self.steps[id]))
    }

    /// No gate is skipped or answered twice.
    fn check_gates(&mut self, state: &State, event: &Event, now: Timestamp) {
        match event {
            Event::GatesSet { gates } => self.policies = *gates,
            Event::GateOpened { gate, kind, step } => {
                let replaced = self.open_gates.insert(self.steps[step].lane, (*gate, *kind, *step, now));
                assert_eq!(replaced, None, "a lane has two gates");
                self.cleared.remove(step);
            }
            Event::GateClosed { gate, answer, by_policy } => {
                let (open, kind, step, opened) = self
                    .open_gates
                    .extract_if(|_, open| open.0 == *gate)
                    .next()
                    .expect("a gate that was not open was answered")
                    .1;
                assert!(
                    open == *gate && self.answered.insert(open),
                    "gate {gate} was answered late or twice"
                );
                match self.policies.get(kind) {
                    _ if !by_policy => {}
                    GatePolicy::Always => panic!("gate {gate} was passed without the operator"),
                    GatePolicy::Failures => {
                        assert!(!self.surely_failed(step), "a failure passed gate {gate} unseen")
                    }
                    GatePolicy::After(seconds) => {
                        assert!(
                            now.duration_since(opened).as_secs() >= seconds.into(),
                            "gate {gate} did not wait"
                        );
                        self.seen.insert("a timed approval");
                    }
                    GatePolicy::Never => {}
                }
                assert!(!self.shells.contains(&step), "gate {gate} was closed over a shell");
                self.cleared.insert(step);
                self.steps.get_mut(&step).unwrap().approved |= *answer == Answer::Approve;
            }
            Event::Rewound { lane, to } => {
                self.open_gates.remove(lane);
                self.cleared.extend(&self.steps[to].path);
                self.picked = None;
            }
            Event::Ended { .. } => self.open_gates.clear(),
            Event::ShellSet { step, open: true } => _ = self.shells.insert(*step),
            Event::ShellSet { step, open: false } => _ = self.shells.remove(step),
            Event::StepStarted { step, lane, parents, task, .. } => {
                let parent = parents.first().copied();
                let has_gate = |step: &SeenStep| match (step.task.kind, task.kind) {
                    (_, StepKind::Compare | StepKind::Sync) => false,
                    _ if state.lane(step.lane).is_some_and(|lane| lane.side().is_some()) => false,
                    (StepKind::Plan | StepKind::Build | StepKind::Grade, _) => true,
                    (kind, next) => kind.has_agent() && next == StepKind::Build,
                };
                let mut path = Vec::new();
                for parent in parents.iter().rev() {
                    let new: Vec<_> =
                        self.steps[parent].path.iter().filter(|id| !path.contains(*id)).collect();
                    path.extend(new);
                    let is_clear = !self.open_gates.contains_key(lane) && self.cleared.contains(parent);
                    assert!(
                        is_clear || !has_gate(&self.steps[parent]),
                        "step {step} skipped the gate after {parent}"
                    );
                }
                path.push(*step);
                let seen = SeenStep {
                    lane: *lane,
                    path,
                    parent,
                    task: task.clone(),
                    commit: String::new(),
                    output: None,
                    threshold: self.threshold,
                    raised_score: 0.0,
                    passed_by_operator: false,
                    excused: HashSet::new(),
                    approved: false,
                    overridden: false,
                    parents_gate: parent.and_then(|id| state.step(id)).map(gate_record),
                };
                self.steps.insert(*step, seen);
            }
            _ => {}
        }
    }

    fn surely_failed(&self, step: StepId) -> bool {
        match &self.steps[&step].output {
            Some(Output::Review(review)) => !review.agree,
            Some(Output::Grading(_)) => self.proven_by(step).is_none(),
            _ => false,
        }
    }

    /// The features that a grading can vouch for; `None` if it cannot have passed.
    fn proven_by(&self, id: StepId) -> Option<HashSet<String>> {
        let step = &self.steps[&id];
        let Some(Output::Grading(grading)) = &step.output else { return None };
        let Assessment { scores, items, .. } = &grading.assessment;
        let holding = items.iter().filter(|item| item.passed).map(|item| item.id.to_string());
        let scored = scores[0].score.get().max(step.raised_score) >= step.threshold;
        (scored || step.passed_by_operator).then(|| holding.chain(step.excused.clone()).collect())
    }

    /// Nothing is delivered or called passed without its own verdict.
    fn check_verdicts(&mut self, state: &State, event: &Event) {
        match event {
            Event::StepFinished { step, commit, output } => {
                if matches!(output, Output::Replay(replayed) if !replayed.sent_back.is_empty()) {
                    self.seen.insert("a build sent back by a saved check");
                }
                let step = self.steps.get_mut(step).unwrap();
                (step.commit, step.output) = (commit.clone(), Some(output.clone()));
            }
            Event::CriteriaChanged { criteria } => {
                self.threshold = criteria.criteria[0].threshold.get();
                self.steps.values_mut().for_each(|step| step.threshold = step.threshold.min(self.threshold));
            }
            Event::PlanEdited { .. } => self.plan_was_edited = true,
            Event::ContractEdited { .. } => self.contract_was_edited = true,
            Event::Overridden { gate, ruling } => {
                let id = self
                    .open_gates
                    .values()
                    .find(|open| open.0 == *gate)
                    .expect("an override came at no gate")
                    .2;
                let step = self.steps.get_mut(&id).unwrap();
                step.overridden = true;
                match ruling.changes[0] {
                    Change::Score { score, .. } => step.raised_score = step.raised_score.max(score.get()),
                    Change::Verdict { passed: true } => {
                        let shown = state.steps[id.index()].items(&self.switches);
                        step.excused.extend(shown.iter().map(|item| item.id.to_string()));
                        step.passed_by_operator = true;
                    }
                    _ => {}
                }
            }
            Event::MainLineMoved { step, .. } => self.check_proven(*step),
            Event::Picked { step, .. } => self.picked = Some(*step),
            Event::Delivered { delivery, .. } => {
                let is_merged = self.switches.merges_sprints();
                let line = state.main_line().filter(|line| line.commit == delivery.commit);
                assert!(
                    if is_merged { line.is_some() } else { self.open_gates.is_empty() },
                    "it was delivered too soon"
                );
                // A design run delivers its best round even if that failed.
                let counts = |id| self.switches.all_rounds || self.proven_by(id).is_some();
                let is_graded = self.gradings_of(&delivery.commit).any(counts);
                assert!(
                    is_graded || is_merged || self.switches.evaluator == Evaluation::Off,
                    "{} was not graded",
                    delivery.commit
                );
                self.delivered = Some(delivery.commit.clone());
            }
            // A skip can leave a merge as the result, which its checks proved when the main line moved.
            Event::Ended { .. }
                if state.skipped_names().is_some()
                    && state.main_line().is_some_and(|line| line.grading().is_none()) => {}
            Event::Ended { ending, .. } if ending.outcome == Outcome::Passed => {
                let skipped: Vec<_> = state.skipped_sprints().collect();
                let features = state
                    .planned()
                    .filter(|_| !state.request().syncs)
                    .into_iter()
                    .flat_map(|planned| &planned.plan.features);
                let features = features
                    .filter(|feature| skipped.iter().all(|sprint| !sprint.features.contains(&feature.id)));
                let proves_all = |last: StepId| {
                    let counted = self.lineage(last).filter(|(id, step)| step.approved || *id == last);
                    let proven: HashSet<_> =
                        counted.filter_map(|(id, _)| self.proven_by(id)).flatten().collect();
                    self.proven_by(last).is_some()
                        && features.clone().all(|feature| proven.contains(&feature.id))
                };
                let delivered = self.delivered.as_ref().expect("it passed with nothing delivered");
                assert!(
                    self.gradings_of(delivered).any(proves_all),
                    "it passed, and a feature has no verdict of its own"
                );
                let proofs: Vec<_> =
                    self.gradings_of(delivered).filter_map(|last| self.checks_held(last)).collect();
                assert!(
                    !proofs.is_empty(),
                    "it passed with a failing check, a serious finding or a void grading"
                );
                self.seen
                    .extend(proofs.iter().any(|checks| *checks > 0).then_some("a pass with saved checks"));
                for last in self.gradings_of(delivered) {
                    let is_skipped = |step: &SeenStep| {
                        skipped.iter().any(|sprint| step.task.sprint.as_ref() == Some(&sprint.id))
                    };
                    assert!(
                        state.steps[last.index()].rewound
                            || !self.lineage(last).any(|(_, step)| is_skipped(step)),
                        "skipped work was delivered"
                    );
                }
                self.seen.extend((!skipped.is_empty()).then_some("a pass after a skip"));
                self.seen.extend((state.requests.len() > 1).then_some("a pass after a follow-up"));
                self.seen
                    .extend(state.active_path().any(Step::is_by_hand).then_some("a pass after a hand edit"));
                self.seen.insert(if self.plan_was_edited {
                    "a pass after a reordered plan"
                } else {
                    "a pass"
                });
            }
            Event::Ended { ending, .. } if ending.outcome == Outcome::Failed => {
                _ = self.seen.insert("a failure")
            }
            Event::Ended { ending, .. } if ending.outcome == Outcome::Finished => {
                assert_eq!(self.switches.evaluator, Evaluation::Off, "a graded run ended with no verdict");
            }
            _ => {}
        }
    }

    /// The main line takes only work that passed, with no unseen change since but a merge on which the checks hold.
    fn check_proven(&self, id: StepId) {
        let is_decisive = |step: &SeenStep| step.task.kind.has_agent();
        let (last, step) = self.lineage(id).find(|(_, step)| is_decisive(step)).unwrap();
        assert!(self.cleared.contains(&last) && step.approved, "step {id} was merged past a gate");
        if step.task.kind != StepKind::Plan {
            assert!(self.proven_by(last).is_some(), "step {id} was merged with no pass");
            assert!(self.checks_held(id).is_some(), "step {id} was merged with a failing check");
            let has_conflicts = |(_, step): (_, &SeenStep)| matches!(&step.output, Some(Output::Merge(it)) if !it.conflicts.is_empty());
            let mut since_build = self.lineage(id).take_while(|(_, step)| step.task.kind != StepKind::Build);
            assert!(!since_build.any(has_conflicts), "step {id} was merged with conflicts");
        }
    }

    /// How many saved checks truly pass on the commit of the grading `last`. `None` if one does not, if a serious
    /// finding was never shown to be fixed, or if that grading is void. The operator may waive any of this.
    fn checks_held(&self, last: StepId) -> Option<usize> {
        let mut path: Vec<_> = self.lineage(last).collect();
        path.reverse();
        if self.plan_was_edited || self.contract_was_edited || path.iter().any(|(_, step)| step.overridden) {
            return Some(0);
        }
        let (mut binding, mut serious, mut is_void) = (HashMap::new(), HashSet::new(), false);
        for (place, (_, step)) in path.iter().enumerate() {
            let is_replaced = path.get(place + 1).is_some_and(|(_, next)| next.task == step.task);
            match &step.output {
                Some(Output::Grading(grading)) if !is_replaced => {
                    grading.assessment.fixed.iter().for_each(|id| _ = serious.remove(id));
                    for finding in &grading.assessment.findings {
                        let id = finding.id.clone().unwrap();
                        _ = if finding.severity == Some(Severity::Minor) {
                            serious.remove(&id)
                        } else {
                            serious.insert(id)
                        };
                    }
                    binding.retain(|_, file| {
                        !grading.disputed.iter().any(|check| check.retired && check.file == *file)
                    });
                    for check in &grading.checks {
                        if let Subject::Item(item) = &check.subject {
                            binding.insert((&step.task.sprint, item), check.file.clone());
                        }
                    }
                    is_void = grading.void.is_some();
                }
                Some(Output::Replay(replayed)) => {
                    let has_passed = |file: &CheckId| {
                        replayed.results.iter().any(|result| result.passed && result.file == *file)
                    };
                    let of_findings: Vec<_> = path[..place]
                        .iter()
                        .filter_map(|(_, step)| match &step.output {
                            Some(Output::Grading(grading)) => Some(&grading.checks),
                            _ => None,
                        })
                        .flatten()
                        .filter(|check| has_passed(&check.file))
                        .collect();
                    serious.retain(|id| {
                        of_findings.iter().all(|check| check.subject != Subject::Finding(id.clone()))
                    });
                }
                _ => {}
            }
        }
        let hold = binding.values().all(|file| passes(file, &self.steps[&last].commit));
        (hold && serious.is_empty() && !is_void).then_some(binding.len())
    }

    /// Those that the operator or a policy has accepted, or that the operator picked.
    fn gradings_of(&self, commit: &str) -> impl Iterator<Item = StepId> {
        let accepted = self.steps.iter().filter(|(id, step)| step.approved || self.picked == Some(**id));
        accepted
            .filter(move |(_, step)| step.task.kind == StepKind::Grade && step.commit == commit)
            .map(|(id, _)| *id)
    }

    /// Spend never passes the cap, and no lane pauses for money that another has only held.
    fn check_money(&mut self, event: &Event) {
        match event {
            Event::BudgetSet { budget } => self.cap = budget.cap,
            Event::Held(hold) => {
                assert_eq!(self.holds.insert(hold.id, (hold.step, hold.worst.usd.unwrap())), None);
                let at_worst = self.billed + self.holds.values().map(|(_, usd)| *usd).sum();
                assert!(
                    self.cap.is_none_or(|cap| at_worst <= cap),
                    "{at_worst} could be spent of {:?}",
                    self.cap
                );
                self.seen.extend((self.holds.len() > 1).then_some("two lanes holding money"));
            }
            Event::Spent { hold, spend, .. } => {
                let (held, spend) = (self.holds.remove(&hold.unwrap()).unwrap().1, spend.as_ref().unwrap());
                self.billed += if spend.estimated { held } else { spend.usd.unwrap() };
            }
            Event::Paused { pause, .. } if pause.cause == PauseCause::Budget => {
                assert!(self.holds.is_empty(), "it paused for money that was only held");
                self.seen.insert("a pause for the budget");
            }
            _ => {}
        }
    }

    /// Steering reaches only the agent that it was meant for.
    fn check_steering(&mut self, event: &Event) {
        match event {
            Event::Steered { to, .. } => self.steering.push(*to),
            Event::SteeringDelivered { step, messages } => {
                let Task { kind, sprint, .. } = &self.steps[step].task;
                for to in messages.iter().map(|id| self.steering[id.index()]) {
                    let is_meant = match kind {
                        StepKind::Plan => to.role == Role::Planner,
                        StepKind::Propose | StepKind::Build => to.role == Role::Generator,
                        StepKind::Review => to.role == Role::Evaluator || to.both_sides,
                        StepKind::Grade => to.role == Role::Evaluator && sprint.is_some(),
                        StepKind::Merge
                        | StepKind::Check
                        | StepKind::Replay
                        | StepKind::Compare
                        | StepKind::Sync
                        | StepKind::Answer => false,
                    };
                    assert!(is_meant, "a message for {to} reached a {kind} step");
                }
                self.seen.insert("steering delivered");
            }
            _ => {}
        }
    }
}
