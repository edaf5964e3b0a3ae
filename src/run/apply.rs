//! The fold from events to state.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    BURN_WINDOW, Change, Cost, Criteria, Cue, Event, Gate, GateId, GateKind, Hold, Lane, LaneId, LaneStatus,
    Lesson, LessonId, Outcome, Output, Pause, PauseCause, Record, Request, RequestId, Ruling, Setup, Spend,
    State, Steering, SteeringId, Step, StepId, StepKind, Task, Terms, words::between,
};

impl State {
    /// The state after a journal's first record, or `None` if that record creates no run.
    pub fn begin(record: &Record) -> Option<Self> {
        let [Event::Created { setup, criteria }, Event::Requested { .. }, ..] = record.events.as_slice()
        else {
            return None;
        };
        let mut state = Self::new(Setup::clone(setup), criteria.clone(), record.at);
        state.apply(record);
        Some(state)
    }

    fn new(setup: Setup, criteria: Criteria, at: Timestamp) -> Self {
        Self {
            plan: Terms::new(None, &setup.switches),
            focus: None,
            setup,
            created: at,
            updated: at,
            records: 0,
            first_commit: None,
            requests: Vec::new(),
            lanes: Vec::new(),
            steps: Vec::new(),
            lessons: Vec::new(),
            steering: Vec::new(),
            queued: Vec::new(),
            gate_steps: Vec::new(),
            criteria_versions: vec![criteria],
            criteria_fault: None,
            refused_hosts: Vec::new(),
            steps_at_last_refusal: 0,
            passing: Default::default(),
            pace: None,
            cost: Cost::default(),
            holds: Vec::new(),
            unconfirmed: Cost::default(),
            recent_spend: Default::default(),
        }
    }

    pub fn apply(&mut self, record: &Record) {
        if record.events.first() != Some(&Event::EngineStarted) {
            self.count_time(record.at);
        }
        self.updated = record.at;
        self.records += 1;
        for event in &record.events {
            self.apply_event(record, event);
        }
        if self.request_lanes().nth(1).is_some() {
            let lane = self.lane_to_show();
            self.change_request(Some(self.request().id), |request| request.lane = lane);
        }
    }

    /// What the state would be if these happened now.
    pub fn after(&self, events: Vec<Event>) -> Self {
        let mut state = self.clone();
        state.apply(&Record { at: self.updated, events });
        state
    }

    fn count_time(&mut self, now: Timestamp) {
        for index in 0..self.lanes.len() {
            let lane = &self.lanes[index];
            let head = lane.head().filter(|_| self.is_lane_active(lane));
            if let Some(step) = head.map(|id| &mut self.steps[id.index()]).filter(|step| step.is_open()) {
                step.worked += between(self.updated, now);
            }
        }
    }

    fn apply_event(&mut self, record: &Record, event: &Event) {
        let at = record.at;
        match event {
            Event::Created { .. } | Event::EngineStarted => {}
            Event::Prepared { commit } => self.first_commit = Some(commit.clone()),

            Event::PaceEstimated { pace } => self.pace = Some(pace.clone()),
            Event::Requested { request, lane, prompt, after, syncs } => {
                self.open_request(*request, *lane, prompt, *after, *syncs, at)
            }
            Event::Queued { prompts } => self.queued.clone_from(prompts),
            Event::Skipped { request, sprint } => self.skip(*request, sprint),
            Event::Picked { request, step } => {
                self.change_request(Some(*request), |request| {
                    request.picked = Some(*step);
                    request.ending.take_if(|ending| ending.outcome != Outcome::Stopped);
                });
                // Comparisons of rounds are no longer needed, but the attempts of a build still are.
                let lane = self.requests[request.index()].lane;
                if !self.head_of(&self.lanes[lane.index()]).is_some_and(Step::is_open) {
                    self.close_side_lanes(lane);
                }
            }
            Event::MainLineMoved { request, step } => self.move_main_line(Some(*request), *step),
            Event::Delivered { request, delivery } => {
                self.change_request(Some(*request), |request| request.delivery = Some(delivery.clone()));
                self.note_delivered_step();
            }
            Event::Ended { request, ending } => {
                self.change_request(Some(*request), |request| {
                    (request.ending, request.ended) = (Some(ending.clone()), at);
                });
                if ending.outcome.is_complete() {
                    self.note_delivered_step();
                }
                for index in 0..self.lanes.len() {
                    if self.lanes[index].request() == Some(*request) {
                        // An answer stands. A gate that was still open opens anew if the run is resumed.
                        let was_open = self.gate_of(self.lanes[index].id).is_some();
                        self.lanes[index].gate.take_if(|_| was_open);
                        self.lanes[index].pause = None;
                    }
                }
            }

            Event::LaneOpened { lane, purpose } => {
                let lane = Lane::new(*lane, purpose.clone());
                let owner = lane.side().and_then(|side| self.step(side.of)).map_or(lane.id, |step| step.lane);
                self.lanes.push(Lane { owner, ..lane });
            }
            Event::LaneFreed { lane } => self.change_lane(*lane, |lane| lane.status = LaneStatus::Free),
            Event::SprintFailed { lane, detail } => {
                self.change_lane(*lane, |lane| lane.status = LaneStatus::Failed(detail.clone()));
            }
            Event::LaneClosed { lane, dropped } => {
                self.abandon_head(*lane);
                self.change_lane(*lane, |lane| (lane.closed, lane.dropped) = (true, dropped.clone()));
            }
            Event::Paused { lane, pause } => self.change_lane(*lane, |lane| lane.pause = Some(pause.clone())),
            Event::Resumed { lane } => self.resume(*lane, at),
            Event::Rewound { lane, to } => self.rewind(*lane, *to),

            Event::StepStarted { step, lane, parents, task, conversation } => {
                self.start_step(*step, *lane, parents, task, conversation, at);
            }
            Event::Escalated { step, sprint, .. } => self.escalate(*step, sprint),
            Event::FellBack { step, agent, .. } => {
                self.change_step(*step, |step| step.hand_to(agent.clone()))
            }
            Event::CueHeard { step } => self.change_step(*step, |step| step.cue_heard = true),
            Event::HandoffRejected { step, error } => self.change_step(*step, |step| {
                step.rejections += 1;
                let error = error.clone();
                let of_notes = matches!(step.cue, Cue::Notes(_));
                step.set_cue(if of_notes { Cue::Notes(Some(error)) } else { Cue::Correction(error) });
            }),
            Event::ContextFilled { step } => self.change_step(*step, |step| step.set_cue(Cue::Notes(None))),
            Event::ContextCut { step, notes, .. } => self.change_step(*step, |step| {
                step.context_cuts += 1;
                if let Some(notes) = notes {
                    (step.rejections, step.resets) = (0, step.resets + 1);
                    step.set_cue(Cue::Takeover(notes.clone()));
                }
            }),
            Event::BrowserUsed { step } => self.change_step(*step, |step| step.used_browser = true),
            Event::ScreenshotKept { step, name } => {
                self.change_step(*step, |step| step.screenshots.push(name.clone()));
            }
            Event::StepFinished { step, commit, output } => self.finish_step(*step, commit, output, at),

            Event::Held(hold) => self.holds.push(hold.clone()),
            Event::Spent { step, hold, spend } => {
                let held = self.holds.extract_if(.., |held| Some(held.id) == *hold).next();
                spend.iter().for_each(|spend| self.book(*step, spend, held.as_ref(), at));
            }

            Event::GateOpened { gate, kind, step } => self.open_gate(*gate, *kind, *step, record),
            Event::GateClosed { gate, answer, .. } => {
                self.change_gate(*gate, |gate| gate.answer = Some(answer.clone()));
            }
            Event::Overridden { gate, ruling } => self.add_ruling(*gate, ruling),
            Event::PlanEdited { gate, planned } => {
                let plan = self.plan.with_plan(Some(planned.clone()), &self.setup.switches);
                for open in self.open_gates().map(|gate| gate.id).collect::<Vec<_>>() {
                    self.change_gate(open, |gate| gate.terms.follow(&plan));
                }
                self.change_gate(*gate, |gate| gate.edited = true);
                self.follow_plan(plan);
            }
            Event::ContractEdited { gate, contract } => {
                let sprint = self.gate(*gate).and_then(|gate| self.step(gate.step)?.task.sprint.clone());
                self.change_gate(*gate, |gate| {
                    gate.terms.set_contract(contract.clone(), sprint.as_ref());
                    gate.edited = true;
                });
            }

            Event::ShellSet { step, open } => self.change_step(*step, |step| step.in_shell = *open),
            Event::CastSet { role, agent } => self.recast(*role, agent),
            Event::CriteriaChanged { criteria } => {
                self.criteria_versions.push(criteria.clone());
                self.criteria_fault = None;
                let version = self.criteria_version();
                for gate in self.open_gates().map(|gate| gate.id).collect::<Vec<_>>() {
                    self.change_gate(gate, |gate| gate.judged_under = version);
                }
            }
            Event::CriteriaFault { error } => self.criteria_fault.clone_from(error),
            Event::HostRefused { host } => self.note_refusal(host),
            Event::HostsAllowed { hosts } => self.allow(hosts),
            Event::LessonDeleted { id } => {
                self.lessons.get_mut(id.index()).into_iter().for_each(|lesson| lesson.deleted = true);
            }

            Event::Steered { to, text, interrupt } => self.steering.push(Steering {
                id: SteeringId::next_in(&self.steering),
                at,
                to: *to,
                text: text.clone(),
                interrupt: *interrupt,
                heard_in: Vec::new(),
            }),
            Event::SteeringDelivered { step, messages } => {
                for steering in self.steering.iter_mut().filter(|steering| messages.contains(&steering.id)) {
                    steering.heard_in.push(*step);
                }
            }
            Event::BudgetSet { budget } => {
                self.setup.budget = *budget;
                let changed =
                    "It paused for its budget, which has since been changed.\nhint: Resume to continue.";
                for lane in self.lanes.iter_mut().filter(|lane| lane.is_paused_for(PauseCause::Budget)) {
                    lane.pause = Some(Pause::new(PauseCause::Budget, changed));
                }
            }
            Event::FailuresAccepted { names } => self.setup.accepted_failures.names.extend_from_slice(names),
            Event::MaxRoundsSet { rounds } => {
                self.setup.limits.max_rounds = *rounds;
                self.lanes.iter_mut().for_each(Lane::retry);
            }
            Event::GatesSet { gates } => self.setup.gates = *gates,
            Event::ProjectMoved { project } => self.setup.project = project.clone(),
        }
    }

    pub(super) fn change_request(&mut self, id: Option<RequestId>, change: impl FnOnce(&mut Request)) {
        id.and_then(|id| self.requests.get_mut(id.index())).map(change);
    }

    pub(super) fn change_lane(&mut self, id: LaneId, change: impl FnOnce(&mut Lane)) {
        self.lanes.get_mut(id.index()).map(change);
    }

    pub(super) fn change_step(&mut self, id: StepId, change: impl FnOnce(&mut Step)) {
        self.steps.get_mut(id.index()).map(change);
    }

    fn change_head(&mut self, lane: LaneId, change: impl FnOnce(&mut Step)) {
        self.change_step(self.lane(lane).and_then(Lane::head).unwrap_or_default(), change);
    }

    fn change_gate(&mut self, id: GateId, change: impl FnOnce(&mut Gate)) {
        self.change_step(self.gate_steps.get(id.index()).copied().unwrap_or_default(), |step| {
            step.gates.iter_mut().find(|gate| gate.id == id).map(change);
        });
    }

    pub(super) fn abandon_head(&mut self, lane: LaneId) {
        self.change_head(lane, |step| step.abandoned = step.output.is_none());
        self.close_side_lanes(lane);
    }

    fn close_side_lanes(&mut self, owner: LaneId) {
        let open = self.side_lanes().filter(|lane| lane.owner == owner);
        for lane in open.map(|lane| lane.id).collect::<Vec<_>>() {
            self.abandon_head(lane);
            self.change_lane(lane, |lane| lane.closed = true);
        }
    }

    fn move_main_line(&mut self, request: Option<RequestId>, to: StepId) {
        self.change_request(request, |request| request.main_line = Some(to));
        self.change_step(to, |step| step.was_proven = true);
    }

    fn start_step(
        &mut self,
        id: StepId,
        lane: LaneId,
        parents: &[StepId],
        task: &Task,
        conversation: &str,
        at: Timestamp,
    ) {
        self.close_side_lanes(lane);
        let Some(lane) = self.lane(lane) else { return };
        let (parent, audit) = (parents.first().and_then(|id| self.step(*id)), lane.audit());
        let asked = lane.question().and_then(|question| self.step(question.about));
        let mut terms = match audit {
            Some(audit) => Terms::new(audit.planned.clone().map(Arc::new), &self.setup.switches),
            None => asked.or(parent).map_or(&self.plan, Step::terms).clone(),
        };
        if !lane.is_extra() {
            terms.follow(&self.plan);
        }
        let opens_sprint = parent.is_none_or(|parent| parent.task.sprint != task.sprint);
        terms.contract.take_if(|_| opens_sprint && asked.is_none());
        let all_parents = || parents.iter().filter_map(|id| self.step(*id));
        let commit = audit.map(|audit| &audit.commit).or(asked.or(parent).map(|source| &source.commit));
        let mut dismissed = parent.map(|parent| parent.dismissed.clone()).unwrap_or_default();
        if let Some(merged) = all_parents().nth(1) {
            Arc::make_mut(&mut dismissed).extend(merged.dismissed.iter().cloned());
        }
        for change in all_parents().flat_map(Step::rulings).flat_map(|ruling| &ruling.changes) {
            match change {
                Change::Finding { id, dismissed: true } => {
                    _ = Arc::make_mut(&mut dismissed).insert(id.clone())
                }
                Change::Finding { id, dismissed: false } => _ = Arc::make_mut(&mut dismissed).remove(id),
                Change::Score { .. } | Change::Item { .. } | Change::Verdict { .. } => {}
            }
        }
        let mut step = Step {
            id,
            lane: lane.id,
            owner: lane.owner,
            side: lane.side(),
            parents: parents.to_vec(),
            after_gates: all_parents().map(|parent| parent.gate().map(|gate| gate.id)).collect(),
            task: task.clone(),
            sprint_number: task.sprint.as_ref().and_then(|id| terms.number_of(id)).unwrap_or_default(),
            unit: self.setup.switches.unit(),
            conversation: conversation.to_owned(),
            rewinds_before: lane.rewinds,
            agent: Arc::new(self.agent_for(lane.id, parent, task).clone()),
            attempts: if lane.side().is_some() { 1 } else { self.attempts_at(parent, task) },
            escalated: None,
            question: lane.question().cloned(),
            in_shell: false,
            audit: audit.cloned(),
            started: at,
            finished: None,
            worked: Default::default(),
            worked_before_resume: Default::default(),
            cost: Cost::default(),
            commit: commit.or(self.first_commit.as_ref()).cloned().unwrap_or_default(),
            own_terms: terms,
            criteria: self.criteria_version(),
            asked: Arc::default(),
            dismissed,
            cue: Cue::Brief,
            cue_heard: false,
            rejections: 0,
            context_cuts: 0,
            resets: 0,
            used_browser: false,
            screenshots: Vec::new(),
            output: None,
            gates: Vec::new(),
            gate_in_force: 0,
            abandoned: false,
            rewound: false,
            was_proven: false,
        };
        if task.kind == StepKind::Grade {
            step.asked = step.shared_items(&self.setup.switches);
        }
        let (lane, continues) = (lane.id, parents == lane.head().as_slice());
        let begins_sprint = opens_sprint && task.sprint.is_some() && step.side.is_none();
        let path = (!continues).then(|| self.path_to(&step));
        self.steps.push(step);
        self.change_lane(lane, |lane| {
            match path {
                Some(path) => lane.path = path,
                None => lane.path.push(id),
            }
            (lane.gate, lane.status) = (None, LaneStatus::Busy);
        });
        if begins_sprint && self.setup.switches.merges_sprints() {
            self.begin_sprint(lane, parents.first().copied().filter(|_| continues));
        }
    }

    fn begin_sprint(&mut self, lane: LaneId, last_head: Option<StepId>) {
        // Format 1 has no other record of where the main line ends.
        last_head.inspect(|base| self.move_main_line(self.lanes[lane.index()].request(), *base));
        // A message for a lane with no more work would never be heard.
        for steering in self.steering.iter_mut().filter(|steering| steering.delivered_in().is_none()) {
            if self.lanes[steering.to.lane.index()].status == LaneStatus::Free {
                steering.to.lane = lane;
            }
        }
    }

    fn finish_step(&mut self, id: StepId, commit: &str, output: &Output, at: Timestamp) {
        let switches = self.setup.switches;
        self.change_step(id, |step| {
            (step.commit, step.finished, step.output) = (commit.to_owned(), Some(at), Some(output.clone()));
            match output {
                Output::Plan(planned) => step.own_terms.set_plan(planned.clone(), &switches),
                Output::Contract(contract) => {
                    step.own_terms.set_contract(contract.clone(), step.task.sprint.as_ref())
                }
                Output::Review(review) => step.own_terms.amend_contract(&review.amendments),
                Output::Build(built) if built.by_hand => step.attempts = 1,
                Output::Sync(_)
                | Output::Reply(_)
                | Output::Build(_)
                | Output::Merge(_)
                | Output::Check(_)
                | Output::Replay(_)
                | Output::Grading(_)
                | Output::Choice(_) => {}
            }
        });
        match output {
            Output::Plan(planned) => self.plan.set_plan(planned.clone(), &switches),
            Output::Build(built) => self.flip(&built.flips),
            _ => {}
        }
    }

    fn open_gate(&mut self, id: GateId, kind: GateKind, step: StepId, record: &Record) {
        self.gate_steps.push(step);
        let Some(step) = self.step(step) else { return };
        let mut terms = step.terms().clone();
        terms.follow(&self.plan);
        // Working out a verdict is a large part of a fold, and most gates never wait.
        let closes_it = |event: &Event| matches!(event, Event::GateClosed { gate, .. } if *gate == id);
        let gate = Gate {
            id,
            lane: step.lane,
            kind,
            step: step.id,
            opened: record.at,
            failure: !record.events.iter().any(closes_it) && self.is_failure(step),
            terms,
            edited: step.was_edited(),
            judged_under: step.judged_under(),
            rulings: step.rulings().to_vec(),
            answer: None,
        };
        self.change_lane(gate.lane, |lane| lane.gate = Some(id));
        self.change_step(gate.step, |step| {
            step.gate_in_force = step.gates.len();
            // Few steps have a second gate, and a first push would make room for four.
            step.gates.reserve_exact(1);
            step.gates.push(gate);
        });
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

    /// Works out again what depends on the plan that the request now stands on.
    pub(super) fn follow_plan(&mut self, terms: Terms) {
        self.passing.clear();
        for id in self.standing_steps().map(|step| step.id).collect::<Vec<_>>() {
            let step = &mut self.steps[id.index()];
            step.sprint_number =
                step.task.sprint.as_ref().and_then(|id| terms.number_of(id)).unwrap_or_default();
            let flips = step.built().map(|built| built.flips.clone()).unwrap_or_default();
            self.flip(&flips);
        }
        self.passing.retain(|feature| terms.sprints.iter().any(|sprint| sprint.features.contains(feature)));
        self.plan = terms;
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
        self.change_step(id, |step| step.cost += cost);
        self.recent_spend.push_back((at, cost.usd));
        while self.recent_spend.pop_front_if(|(then, _)| between(*then, at) >= BURN_WINDOW).is_some() {}
    }

    fn add_ruling(&mut self, gate: GateId, ruling: &Ruling) {
        let Some(step) = self.gate(gate).and_then(|gate| self.step(gate.step)) else { return };
        let (step, examples) = (step.id, self.examples_from(step, ruling));
        for example in examples {
            self.lessons.push(Lesson { id: LessonId::next_in(&self.lessons), step, example, deleted: false });
        }
        self.change_gate(gate, |gate| gate.rulings.push(ruling.clone()));
    }

    fn resume(&mut self, lane: LaneId, at: Timestamp) {
        let latest = StepId(self.steps.len() as u32);
        self.change_lane(lane, |lane| {
            if lane.is_paused_for(PauseCause::NoProgress) || lane.is_paused_for(PauseCause::Check) {
                lane.excused_through = latest;
            }
            lane.pause = None;
            lane.retry();
        });
        self.change_request(self.lane(lane).and_then(Lane::request), |request| request.ending = None);
        self.change_head(lane, |step| (step.rejections, step.worked_before_resume) = (0, step.worked));
        // A timed gate starts its wait again, or it would approve itself the moment the run came back.
        self.change_gate(self.gate_of(lane).map(|gate| gate.id).unwrap_or_default(), |gate| gate.opened = at);
    }
}

impl Lane {
    /// It fails again at once if it still has no round left.
    fn retry(&mut self) {
        if self.failure().is_some() {
            self.status = LaneStatus::Busy;
        }
    }
}

impl Step {
    pub(super) fn set_cue(&mut self, cue: Cue) {
        (self.cue, self.cue_heard) = (cue, false);
    }
}
