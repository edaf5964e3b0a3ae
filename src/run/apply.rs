//! The fold from events to state.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Cost, Criteria, Cue, Event, Gate, Hold, Lesson, Outcome, Output, PauseCause, Record, Ruling, Setup,
    Spend, State, Steering, Step, StepId, StepKind, Task, audit::AuditJob, state::BURN_WINDOW,
    words::between,
};

impl State {
    /// The state after a journal's first record, or `None` if that record creates no run.
    pub fn begin(record: &Record) -> Option<Self> {
        let Some(Event::Created { setup, criteria }) = record.events.first() else { return None };
        let mut state = Self::new(Setup::clone(setup), criteria.clone(), record.at);
        state.apply(record);
        Some(state)
    }

    fn new(setup: Setup, criteria: Criteria, at: Timestamp) -> Self {
        Self {
            setup,
            created: at,
            updated: at,
            records: 0,
            first_commit: None,
            steps: Vec::new(),
            path: Vec::new(),
            gate: None,
            gates_opened: 0,
            criteria_versions: vec![criteria],
            criteria_fault: None,
            lessons: Vec::new(),
            steering: Vec::new(),
            passing: Default::default(),
            cost: Cost::default(),
            holds: Vec::new(),
            unconfirmed: Cost::default(),
            recent_spend: Default::default(),
            audits: Vec::new(),
            picked: None,
            delivery: None,
            pause: None,
            ending: None,
            ended: at,
            rewinds: 0,
            excused_through: 0,
        }
    }

    pub fn apply(&mut self, record: &Record) {
        if record.events.first() != Some(&Event::EngineStarted) {
            self.count_time(record.at);
        }
        self.updated = record.at;
        self.records += 1;
        for event in &record.events {
            self.apply_event(record.at, event);
        }
    }

    fn count_time(&mut self, now: Timestamp) {
        let passed = between(self.updated, now);
        let main = self.path.last().copied().filter(|_| self.is_active());
        for id in [main, self.pending_audit().and_then(|job| job.step)].into_iter().flatten() {
            self.change(id, |step| step.worked += if step.is_open() { passed } else { Default::default() });
        }
    }

    fn apply_event(&mut self, at: Timestamp, event: &Event) {
        match event {
            Event::Created { .. } | Event::EngineStarted => {}
            Event::Prepared { commit } => self.first_commit = Some(commit.clone()),

            Event::StepStarted { step, task } => self.start_step(*step, *task, at),
            Event::CueHeard { step } => self.change(*step, |step| step.cue_heard = true),
            Event::HandoffRejected { step, error } => self.change(*step, |step| {
                step.rejections += 1;
                let error = error.clone();
                let of_notes = matches!(step.cue, Cue::Notes(_));
                step.set_cue(if of_notes { Cue::Notes(Some(error)) } else { Cue::Correction(error) });
            }),
            Event::ContextFilled { step } => self.change(*step, |step| step.set_cue(Cue::Notes(None))),
            Event::ContextCut { step, notes, .. } => self.change(*step, |step| {
                step.context_cuts += 1;
                if let Some(notes) = notes {
                    (step.rejections, step.resets) = (0, step.resets + 1);
                    step.set_cue(Cue::Takeover(notes.clone()));
                }
            }),
            Event::BrowserUsed { step } => self.change(*step, |step| step.used_browser = true),
            Event::ScreenshotKept { step, name } => {
                self.change(*step, |step| step.screenshots.push(name.clone()))
            }
            Event::StepFinished { step, commit, output } => self.finish_step(*step, commit, output, at),

            Event::Held(hold) => self.holds.push(hold.clone()),
            Event::Spent { step, hold, spend } => {
                let held = self.holds.extract_if(.., |held| Some(held.id) == *hold).next();
                spend.iter().for_each(|spend| self.book(*step, spend, held.as_ref(), at));
            }

            Event::GateOpened { gate, kind, step } => {
                self.gates_opened = *gate;
                let failure = self.step(*step).is_some_and(|step| self.is_failure(step));
                self.gate = Some(Gate { id: *gate, kind: *kind, step: *step, opened: at, failure });
            }
            Event::GateClosed { answer, .. } => {
                if let Some(gate) = self.gate.take() {
                    self.change(gate.step, |step| step.answer = Some(answer.clone()));
                }
            }
            Event::Overridden { step, ruling } => self.rule(*step, ruling),
            Event::PlanEdited { planned } => {
                self.edit(|step| step.planned = Some(Arc::new(planned.clone())));
                self.recount_passing();
            }
            Event::ContractEdited { contract } => {
                self.edit(|step| step.contract = Some(Arc::new(contract.clone())))
            }

            Event::CriteriaChanged { criteria } => {
                self.criteria_versions.push(criteria.clone());
                self.criteria_fault = None;
                let version = self.criteria_version();
                if let Some(gate) = self.gate {
                    self.change(gate.step, |step| step.judged_under = version);
                }
            }
            Event::CriteriaFault { error } => self.criteria_fault.clone_from(error),
            Event::LessonDeleted { id } => {
                self.lessons
                    .iter_mut()
                    .filter(|lesson| lesson.id == *id)
                    .for_each(|lesson| lesson.deleted = true);
            }

            Event::Steered { text, interrupt } => {
                self.steering.push(Steering {
                    at,
                    text: text.clone(),
                    interrupt: *interrupt,
                    delivered_in: None,
                });
            }
            Event::SteeringDelivered { step, through } => {
                for steering in self.steering.iter_mut().take(*through) {
                    steering.delivered_in.get_or_insert(*step);
                }
            }
            Event::BudgetSet { budget } => {
                self.setup.budget = *budget;
                if let Some(pause) = self.pause.as_mut().filter(|pause| pause.cause == PauseCause::Budget) {
                    pause.detail =
                        "It paused for its budget, which has since been changed. Resume to go on.".to_owned();
                }
            }
            Event::MaxRoundsSet { rounds } => self.setup.limits.max_rounds = *rounds,
            Event::GatesSet { gates } => self.setup.gates = *gates,
            Event::ProjectMoved { project } => self.setup.project = project.clone(),
            Event::Rewound { to } => self.rewind(*to),
            Event::Picked { step } => {
                self.picked = Some(*step);
                self.ending.take_if(|ending| ending.outcome != Outcome::Stopped);
            }

            Event::AuditsRequested { audits } => {
                self.audits.extend(audits.iter().map(|audit| AuditJob {
                    audit: audit.clone(),
                    step: None,
                    dropped: None,
                }));
            }
            Event::AuditsDropped { reason } => self.drop_audits(reason),

            Event::Delivered(delivery) => self.delivery = Some(delivery.clone()),
            Event::Paused(pause) => self.pause = Some(pause.clone()),
            Event::Resumed => self.resume(at),
            Event::Ended(ending) => {
                (self.ending, self.ended, self.pause, self.gate) = (Some(ending.clone()), at, None, None)
            }
        }
    }

    fn change(&mut self, id: StepId, change: impl FnOnce(&mut Step)) {
        if let Some(step) = (id as usize).checked_sub(1).and_then(|index| self.steps.get_mut(index)) {
            change(step);
        }
    }

    fn change_head(&mut self, change: impl FnOnce(&mut Step)) {
        self.change(self.path.last().copied().unwrap_or_default(), change);
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Step)) {
        self.change_head(|step| {
            step.edited = true;
            edit(step);
        });
    }

    fn start_step(&mut self, id: StepId, task: Task, at: Timestamp) {
        let parent = self.head().filter(|_| task.kind != StepKind::Audit);
        let mut step = Step {
            id,
            parent: parent.map(|parent| parent.id),
            task,
            unit: self.setup.switches.unit(),
            started: at,
            finished: None,
            worked: Default::default(),
            worked_before_resume: Default::default(),
            cost: Cost::default(),
            commit: self.commit().unwrap_or_default().to_owned(),
            planned: parent.and_then(|parent| parent.planned.clone()),
            contract: parent
                .filter(|parent| parent.task.sprint == task.sprint)
                .and_then(|parent| parent.contract.clone()),
            edited: false,
            criteria: self.criteria_version(),
            judged_under: self.criteria_version(),
            asked: Vec::new(),
            cue: Cue::Brief,
            cue_heard: false,
            rejections: 0,
            context_cuts: 0,
            resets: 0,
            used_browser: false,
            screenshots: Vec::new(),
            output: None,
            rulings: Vec::new(),
            answer: None,
            abandoned: false,
        };
        if task.kind == StepKind::Grade {
            step.asked = step.items(&self.setup.switches);
        }
        if task.kind != StepKind::Audit {
            self.path.push(id);
        } else if let Some(job) =
            self.audits.iter_mut().find(|job| job.step.is_none() && job.dropped.is_none())
        {
            job.step = Some(id);
            step.commit.clone_from(&job.audit.commit);
            step.planned = job.audit.planned.clone().map(Arc::new);
            step.asked.clone_from(&job.audit.items);
        }
        self.steps.push(step);
    }

    fn finish_step(&mut self, id: StepId, commit: &str, output: &Output, at: Timestamp) {
        self.change(id, |step| {
            (step.commit, step.finished, step.output) = (commit.to_owned(), Some(at), Some(output.clone()));
            match output {
                Output::Plan(planned) => step.planned = Some(planned.clone()),
                Output::Contract(contract) => step.contract = Some(contract.clone()),
                _ => {}
            }
        });
        if let Output::Build(built) = output {
            self.flip(&built.flips);
        }
    }

    fn flip(&mut self, flips: &[(String, bool)]) {
        for (id, passes) in flips {
            if *passes {
                self.passing.insert(id.clone());
            } else {
                self.passing.remove(id);
            }
        }
    }

    fn recount_passing(&mut self) {
        let flips: Vec<_> =
            self.active_path().filter_map(Step::built).flat_map(|built| built.flips.clone()).collect();
        self.passing.clear();
        self.flip(&flips);
        let features = self.planned().into_iter().flat_map(|planned| &planned.plan.features);
        self.passing =
            features.map(|feature| &feature.id).filter(|id| self.passing.contains(*id)).cloned().collect();
    }

    fn book(&mut self, id: StepId, spend: &Spend, held: Option<&Hold>, at: Timestamp) {
        let cost = Cost::from(spend);
        if let Some(worst) = held.and_then(|held| held.worst.usd).filter(|_| spend.estimated) {
            self.unconfirmed += Cost::from(&Spend {
                usd: Some(worst - cost.usd),
                notional: spend.notional,
                ..Spend::default()
            });
        }
        self.cost += cost;
        self.change(id, |step| step.cost += cost);
        self.recent_spend.push_back((at, cost.usd));
        while self.recent_spend.pop_front_if(|(then, _)| between(*then, at) >= BURN_WINDOW).is_some() {}
    }

    fn rule(&mut self, id: StepId, ruling: &Ruling) {
        let examples = self.step(id).map(|step| self.examples_from(step, ruling)).unwrap_or_default();
        for example in examples {
            self.lessons.push(Lesson {
                id: self.lessons.len() as u32 + 1,
                step: id,
                example,
                deleted: false,
            });
        }
        self.change(id, |step| step.rulings.push(ruling.clone()));
    }

    fn rewind(&mut self, to: StepId) {
        self.change_head(|step| step.abandoned = step.output.is_none());
        self.path =
            self.step(to).into_iter().flat_map(|step| self.lineage(step)).map(|step| step.id).collect();
        self.path.reverse();
        self.change(to, |step| step.answer = None);
        (self.gate, self.ending, self.picked) = (None, None, None);
        self.rewinds += 1;
        self.recount_passing();
    }

    fn drop_audits(&mut self, reason: &str) {
        while let Some(index) = self.audits.iter().position(|job| self.is_pending(job)) {
            self.audits[index].dropped = Some(reason.to_owned());
            self.change(self.audits[index].step.unwrap_or_default(), |step| step.abandoned = true);
        }
    }

    fn resume(&mut self, at: Timestamp) {
        if self
            .pause
            .take()
            .is_some_and(|pause| matches!(pause.cause, PauseCause::NoProgress | PauseCause::Check))
        {
            self.excused_through = self.steps.len() as StepId;
        }
        self.ending = None;
        self.change_head(|step| (step.rejections, step.worked_before_resume) = (0, step.worked));
        // A timed gate starts its wait again, or it would approve itself the moment the run came back.
        self.gate.iter_mut().for_each(|gate| gate.opened = at);
    }
}

impl Step {
    fn set_cue(&mut self, cue: Cue) {
        (self.cue, self.cue_heard) = (cue, false);
    }
}
