//! A run with a clock, a provider and an engine that take no time.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::{
    agents::{self, CRITERION, score, text},
    fallback,
    invariants::Observer,
    operator::Action,
};
use crate::run::*;

/// No run of five sprints and four rounds needs nearly as many.
const MOST_ENGINE_MOVES: usize = 5000;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub switches: Switches,
    pub gates: GatePolicies,
    pub limits: Limits,
    pub check: bool,
    pub escalates: bool,
    pub falls_back: bool,
    pub cap: Option<u32>,
    /// Each with the seed of its own choices, so that a failing list can be shrunk.
    pub moves: Vec<(Move, u64)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Move {
    Engine,
    /// Several of the engine's moves, or fewer if it comes to rest.
    EngineUntilIdle,
    Operator(Action),
    Time,
    Crash,
    EditCriteria,
}

pub struct World {
    pub state: State,
    pub records: Vec<Record>,
    pub observer: Observer,
    now: Timestamp,
}

impl World {
    /// Plays the moves, and then the rest of the run with an operator who agrees to everything.
    pub fn play(scenario: &Scenario) -> Self {
        let record = Record {
            at: Timestamp::UNIX_EPOCH,
            events: Event::creation(setup(scenario), criteria(7), text()),
        };
        let state = State::begin(&record).unwrap();
        let mut world =
            Self { observer: Observer::new(&state), state, now: record.at, records: vec![record] };
        for (kind, seed) in &scenario.moves {
            world.make(*kind, &mut Rng::with_seed(*seed));
        }
        world.finish(&mut Rng::with_seed(scenario.moves.len() as u64));
        world
    }

    fn record(&mut self, events: Vec<Event>) {
        let record = Record { at: self.now, events };
        self.observer.before(&self.state, &record);
        self.state.apply(&record);
        self.observer.after(&self.state, &record);
        self.records.push(record);
    }

    fn make(&mut self, kind: Move, dice: &mut Rng) {
        match kind {
            Move::Engine => drop(self.engine_move(dice)),
            Move::EngineUntilIdle => drop((0..25).all(|_| self.engine_move(dice))),
            Move::Operator(action) => {
                action.command(&self.state, dice).iter().for_each(|command| self.send(command))
            }
            Move::Time => self.now += SignedDuration::from_secs(45),
            Move::Crash => self.record(recovery(&self.state, dice.bool())),
            Move::EditCriteria => {
                self.record(vec![Event::CriteriaChanged { criteria: criteria(dice.u8(6..9)) }])
            }
        }
    }

    fn send(&mut self, command: &Command) {
        let approved =
            self.state.waiting_gates().first().map(|gate| (gate.id, gate.lane)).filter(|(gate, lane)| {
                *command == Command::Answer { gate: *gate, answer: Answer::Approve }
                    && self.state.is_lane_active(&self.state.lanes[lane.index()])
            });
        let Ok(events) = decide(&self.state, command) else { return };
        let promise = approved
            .map(|(_, lane)| (lane, self.state.view(true).actions.allowed[&OperatorAction::Approve].clone()));
        self.record(events);
        // Half of the time, so that other commands also land between an answer and its consequences.
        if let Some((lane, promise)) = promise.filter(|_| self.state.records.is_multiple_of(2)) {
            let first = self.records.len();
            while let Some(events) = self.bookkeeping(lane) {
                self.record(events);
            }
            self.observer.check_promise(&promise, &self.records[first..]);
        }
    }

    /// What a lane does next, if that takes no agent.
    fn bookkeeping(&self, lane: LaneId) -> Option<Vec<Event>> {
        match next(&self.state, self.now).into_iter().find(|(own, _)| *own == lane)?.1 {
            Next::Record(events) => Some(events),
            Next::Run(Job::Prepare) => Some(vec![Event::Prepared { commit: "start".to_owned() }]),
            Next::Run(Job::Deliver { request, commit }) => {
                let delivery = Delivery {
                    made_from: None,
                    commit,
                    branch: "main".to_owned(),
                    checked_out: true,
                    note: Some(text()),
                };
                Some(vec![Event::Delivered { request, delivery }])
            }
            Next::Run(Job::Work(_)) | Next::Wait(_) => None,
        }
    }

    /// Ends one request, or moves one lane. Returns false if there was nothing to do.
    fn engine_move(&mut self, dice: &mut Rng) -> bool {
        let mut lanes = next(&self.state, self.now);
        dice.shuffle(&mut lanes);
        let settles_first = dice.u8(..3) == 0 && !self.state.holds.is_empty();
        let events = lanes.iter().filter(|_| !settles_first).find_map(|(lane, next)| match next {
            Next::Run(Job::Work(step)) => self.work(*step, dice),
            Next::Record(events) => Some(events.clone()),
            _ => self.bookkeeping(*lane),
        });
        events.or_else(|| self.reply(dice)).map(|events| self.record(events)).is_some()
    }

    fn work(&mut self, step: StepId, dice: &mut Rng) -> Option<Vec<Event>> {
        let (state, step) = (&self.state, &self.state.steps[step.index()]);
        let messages: Vec<_> = state.steering_for(step).map(|steering| steering.id).collect();
        if state.holds.iter().any(|hold| hold.step == step.id) {
            return None;
        }
        if !messages.is_empty() {
            return Some(vec![Event::SteeringDelivered { step: step.id, messages }]);
        }
        if step.kind().has_agent() && dice.u8(..20) == 0 {
            use PauseCause::{Account, Handoff, Outage, Refusal};
            let cause = dice.choice([Handoff, Handoff, Handoff, Refusal, Outage, Account])?;
            let events = halt(state, step.lane, Pause::new(cause, text()));
            self.observer.check_halt(step, cause, &events);
            return Some(events);
        }
        if !step.kind().has_agent() || step.cost.usd > Usd::ZERO || (step.audit.is_none() && dice.bool()) {
            let (commit, output) = agents::hand_over(state, step, dice);
            return Some(vec![Event::StepFinished { step: step.id, commit, output }]);
        }
        let worst = Usage { input: dice.u64(..100_000), output: 60_000, ..Usage::default() };
        match state.admit(
            step.id,
            Quote {
                model: "model",
                price: Some(price()),
                worst,
                likely: Usage { output: worst.output / 2, ..worst },
                notional: false,
            },
        ) {
            Admission::Hold(hold) => Some(vec![Event::Held(hold)]),
            Admission::Wait => None,
            Admission::Pause(pause) => Some(halt(state, step.lane, pause)),
        }
    }

    fn reply(&self, dice: &mut Rng) -> Option<Vec<Event>> {
        let hold = dice.choice(&self.state.holds)?;
        let usage = Usage { output: dice.u64(..=hold.worst.usage.output), ..hold.worst.usage };
        let spend = Spend {
            usage,
            usd: Some(price().of(&usage)),
            estimated: dice.u8(..8) == 0,
            ..hold.worst.clone()
        };
        Some(vec![Event::Spent { step: hold.step, hold: Some(hold.id), spend: Some(spend) }])
    }

    fn finish(&mut self, dice: &mut Rng) {
        for _ in 0..MOST_ENGINE_MOVES {
            if self.engine_move(dice) {
                continue;
            }
            self.observer.at_rest(&self.state);
            let command = match (self.state.oldest_gate(), self.state.pause()) {
                _ if self.state.has_ended() => return,
                (Some(gate), _) if self.state.steps[gate.step.index()].in_shell => {
                    Command::Shell { gate: gate.id, open: false }
                }
                (Some(gate), _) => Command::Answer { gate: gate.id, answer: Answer::Approve },
                (_, Some(pause))
                    if pause.cause == PauseCause::Budget && self.state.setup.budget.cap.is_some() =>
                {
                    Command::SetLimits { budget: Some(Budget::chosen(None)), rounds: None, resume: true }
                }
                _ => Command::Resume,
            };
            self.send(&command);
        }
        panic!("the run does not end");
    }
}

fn price() -> Price {
    let (input, output) = (Usd::whole(5), Usd::whole(25));
    Price { input, cache_read: input, cache_write: input, cache_write_1h: input, output }
}

fn criteria(threshold: u8) -> Criteria {
    let (id, threshold) = (CRITERION.to_owned(), score(threshold));
    let criterion = Criterion { name: id.clone(), description: id.clone(), id, weight: 1.0, threshold };
    Criteria { name: "Simulated".to_owned(), browser: false, criteria: vec![criterion], examples: Vec::new() }
}

fn setup(scenario: &Scenario) -> Setup {
    let role = RoleConfig {
        agent: "anthropic".to_owned(),
        model: Some("model".to_owned()),
        effort: Some(Effort::Medium),
        context: ContextPolicy::Reset,
        context_tokens: None,
        abilities: Abilities { payer: Payer::ApiKey, meters_cost: true, steers_mid_turn: true },
        fallback: None,
    };
    let fallback = RoleConfig { agent: fallback::AGENT.to_owned(), ..role.clone() };
    let role = RoleConfig { fallback: scenario.falls_back.then(|| fallback.into()), ..role };
    Setup {
        id: "simulated".to_owned(),
        project: Project {
            root: "/project".into(),
            subfolder: "web".into(),
            base: Some("start".to_owned()),
            fresh: false,
        },
        mode: Mode::Sprints,
        switches: scenario.switches,
        rivals: vec![RoleConfig { agent: "rival".to_owned(), ..role.clone() }],
        escalation: scenario.escalates.then(|| RoleConfig { agent: "stronger".to_owned(), ..role.clone() }),
        cast: PerRole { planner: role.clone(), generator: role.clone(), evaluator: role },
        app_model: None,
        limits: scenario.limits,
        budget: Budget::chosen(scenario.cap.map(Usd::whole)),
        gates: scenario.gates,
        criteria_file: "criteria.toml".into(),
        config_file: Some("/config.toml".into()),
        check: scenario.check.then(text),
        accepted_failures: AcceptedFailures::default(),
        sandbox: true,
        sandbox_gaps: Vec::new(),
        allowed_hosts: Vec::new(),
        inputs: Default::default(),
        unmerged: Vec::new(),
        demo: false,
        forked_from: None,
    }
}
