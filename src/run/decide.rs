//! Whether a command is allowed now, and the events it stands for.

use std::sync::Arc;

use super::{
    Addressee, Answer, Audit, Budget, Change, Command, Ending, Event, Gate, GateId, GateKind, Lane, LaneId,
    Next, Outcome, Pause, PauseCause, Planned, Purpose, Role, Ruling, Spend, State, Step, StepId, StepKind,
    check_text, drop_extras, filled, hand_edit::check_no_shell_at, next,
};

pub fn decide(state: &State, command: &Command) -> Result<Vec<Event>, String> {
    Ok(match command.clone() {
        Command::Answer { gate, answer } => {
            let gate = gate_to_answer(state, gate)?;
            match &answer {
                Answer::Regrade => at_verdict(gate, "regraded")?,
                Answer::Reprompt(text) => check_text("the re-prompt", text)?,
                Answer::Approve => {}
            }
            vec![closed(gate, answer)]
        }
        Command::Override { gate, ruling } => {
            let gate = gate_to_answer(state, gate)?;
            at_verdict(gate, "overridden")?;
            check_ruling(state, gate.step, &ruling)?;
            vec![Event::Overridden { gate: gate.id, ruling }, closed(gate, Answer::Approve)]
        }
        Command::EditPlan { gate, planned } => {
            vec![Event::PlanEdited { gate, planned: edited_plan(state, open_gate(state, gate)?, planned)? }]
        }
        Command::EditContract { gate, contract } => {
            open_gate(state, gate)?.terms.contract.as_ref().ok_or("there is no contract to edit")?;
            contract.validate()?;
            vec![Event::ContractEdited { gate, contract: Arc::new(contract) }]
        }
        Command::Steer { to, text, interrupt } => {
            check_addressee(state, to)?;
            check_text("the message", &text)?;
            vec![Event::Steered { to, text, interrupt }]
        }
        Command::Pause => {
            unended(state)?;
            if !state.is_active() {
                return Err("the run is already paused".to_owned());
            }
            let pause = Pause::new(PauseCause::Operator, "The operator paused the run.");
            let active = state.request_lanes().filter(|lane| lane.pause.is_none());
            active.map(|lane| Event::Paused { lane: lane.id, pause: pause.clone() }).collect()
        }
        Command::Resume => resume(state)?,
        Command::AcceptFailures { names } => vec![state.accept_failures(names)?],
        Command::Stop => stop(state)?,
        Command::SetLimits { budget, rounds, resume } => set_limits(state, budget, rounds, resume)?,
        Command::SetGates { gates } => vec![Event::GatesSet { gates }],
        Command::MoveProject { project } => vec![Event::ProjectMoved { project }],
        Command::DeleteLesson { id } => {
            state.kept_lessons().find(|lesson| lesson.id == id).ok_or(format!("there is no example {id}"))?;
            vec![Event::LessonDeleted { id }]
        }
        Command::Rewind { to } => rewind(state, to)?,
        Command::Pick { step } => {
            if !state.setup.switches.all_rounds {
                return Err(
                    "only a design run picks among its rounds\nhint: Rewind to one instead.".to_owned()
                );
            }
            let graded = state
                .own_steps()
                .find(|other| other.id == step && other.grading().is_some() && state.is_current(other));
            state.check_no_shell()?;
            if !state.holds_whole_plan(graded.ok_or(format!("step {step} is not a graded round"))?) {
                return Err(format!("step {step} came before part of the plan was built"));
            }
            vec![Event::Picked { request: state.request().id, step }]
        }
        Command::Audit { audits } => open_audits(state, audits)?,
        Command::Continue { prompt } => vec![state.follow_up(&prompt)?],
        Command::Sync => vec![state.sync()?],
        Command::Redelivered { delivery } => {
            let last = state.request().delivery.as_ref().filter(|last| last.commit == delivery.commit);
            last.ok_or("the run has delivered another commit in the meantime")?;
            vec![Event::Delivered { request: state.request().id, delivery }]
        }
        Command::CancelQueued if state.queued.is_empty() => return Err("no request is queued".to_owned()),
        Command::CancelQueued => vec![Event::Queued { prompts: Vec::new() }],
        Command::Shell { gate, open } => vec![state.set_shell(open_gate(state, gate)?, open)?],
        Command::HandEdit { gate, edit } => state.hand_in(open_gate(state, gate)?, edit)?,
        Command::Cast { role, .. } if !state.setup.switches.uses(role) => {
            return Err(format!("this run has no {role}"));
        }
        Command::Cast { role, agent } => vec![Event::CastSet { role, agent }],
        Command::Allow { hosts } => vec![state.allowing(hosts)?],
        Command::Skip { sprint } => vec![state.skipping(&sprint)?],
        Command::Ask { about, text } => vec![state.ask(about, text)?],
        Command::Preview { step: Some(id) } if !state.step(id).is_some_and(|step| state.has_app(step)) => {
            return Err("nothing had been built by then".to_owned());
        }
        Command::Preview { .. } | Command::ReloadCriteria => Vec::new(),
    })
}

/// What a new engine records first. A request that the last one never settled may have been billed in full,
/// so all its hold counts against the budget. With `hold`, work that was cut off stays still until it is resumed.
pub fn recovery(state: &State, hold: bool) -> Vec<Event> {
    let cut_off = state.holds.iter().map(|held| Event::Spent {
        step: held.step,
        hold: Some(held.id),
        spend: Some(Spend { usd: held.likely_usd.or(held.worst.usd), ..held.worst.clone() }),
    });
    let interrupted = interruption(state, "Its engine ended.", |lane| hold && lane.pause.is_none());
    [Event::EngineStarted].into_iter().chain(cut_off).chain(interrupted).collect()
}

/// What an engine records when it is told to quit.
pub fn quitting(state: &State) -> Vec<Event> {
    interruption(state, "Its engine was told to quit.", |_| true)
}

/// What an engine that is not to wait at gates records, once nothing else is left to do.
pub fn leaving_at_gates(state: &State) -> Vec<Event> {
    let waits_for_person = |(_, next): &(LaneId, Next)| *next == Next::Wait(None);
    if !state.is_active()
        || state.waiting_gates().is_empty()
        || !next(state, state.updated).iter().all(waits_for_person)
    {
        return Vec::new();
    }
    let pause = Pause::new(PauseCause::Gate, "It waits at a gate.\nhint: Answer the gate, then resume.");
    let active = state.request_lanes().filter(|lane| lane.pause.is_none());
    active.map(|lane| Event::Paused { lane: lane.id, pause: pause.clone() }).collect()
}

fn interruption(state: &State, detail: &str, wanted: impl Fn(&Lane) -> bool) -> Vec<Event> {
    let pause = Pause::new(PauseCause::Interrupted, format!("{detail}\nhint: Resume to continue."));
    let lanes = state.request_lanes().filter(|lane| !state.is_over(lane) && wanted(lane));
    let paused = lanes.map(|lane| Event::Paused { lane: lane.id, pause: pause.clone() });
    drop_extras(state, detail).into_iter().chain(paused).collect()
}

fn closed(gate: &Gate, answer: Answer) -> Event {
    Event::GateClosed { gate: gate.id, answer, by_policy: false }
}

fn unended(state: &State) -> Result<(), String> {
    match state.request().outcome() {
        Some(Outcome::Stopped) => Err("the run has ended: it was stopped".to_owned()),
        Some(outcome) => Err(format!("the run has ended: it {outcome}")),
        None => Ok(()),
    }
}

fn open_gate(state: &State, id: GateId) -> Result<&Gate, String> {
    unended(state)?;
    let gate = state.gate(id).ok_or("no gate is open")?;
    Ok(state.gate_of(gate.lane).filter(|open| open.id == id).ok_or("that gate has already been answered")?)
}

fn gate_to_answer(state: &State, id: GateId) -> Result<&Gate, String> {
    let gate = open_gate(state, id)?;
    check_no_shell_at(state.steps[gate.step.index()].in_shell).map(|()| gate)
}

fn at_verdict(gate: &Gate, done: &str) -> Result<(), String> {
    match gate.kind {
        GateKind::Verdict => Ok(()),
        kind => Err(format!("only a verdict can be {done}, and the run is at its {kind} gate")),
    }
}

fn check_ruling(state: &State, step: StepId, ruling: &Ruling) -> Result<(), String> {
    if ruling.changes.is_empty() {
        let hint = "Give a pass, a fail, a score, an item or a finding.";
        return Err(format!("the override changes nothing\nhint: {hint}"));
    }
    check_text("the reason", &ruling.reason)?;
    let step = &state.steps[step.index()];
    let verdict = state.verdict(step).ok_or("there is no verdict")?;
    for change in &ruling.changes {
        let (noun, id, known): (_, &str, Vec<String>) = match change {
            Change::Score { criterion, .. } => {
                ("criterion", criterion, verdict.scores.iter().map(|mark| mark.id.clone()).collect())
            }
            Change::Item { id, .. } => {
                ("item", id, verdict.items.iter().map(|mark| mark.item.id.to_string()).collect())
            }
            Change::Finding { id, .. } => {
                ("finding", id, state.findings_at(step).iter().map(|entry| entry.id.to_string()).collect())
            }
            Change::Verdict { .. } => continue,
        };
        if !known.iter().any(|known| known == id) {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(format!("there is no {noun} {id:?}; this verdict has {known}"));
        }
    }
    Ok(())
}

fn edited_plan(state: &State, gate: &Gate, mut edited: Planned) -> Result<Arc<Planned>, String> {
    let (old, switches) =
        (gate.terms.planned.as_ref().ok_or("there is no plan to edit")?, &state.setup.switches);
    filled("the spec", &edited.spec)?;
    edited.plan.validate(switches.plans_sprints())?;
    edited.plan.identify_sprints(&old.plan.sprints);
    edited.plan.follow_sprints(gate.terms.earlier_sprints());
    if switches.plans_sprints() {
        edited.plan.validate_order()?;
    }
    let edited = Arc::new(edited);
    state.check_new_terms(&gate.terms.with_plan(Some(edited.clone()), switches))?;
    Ok(edited)
}

/// A message that its addressee can never receive would stay queued in silence.
fn check_addressee(state: &State, to: Addressee) -> Result<(), String> {
    unended(state)?;
    let lane = state.request_lanes().find(|lane| lane.id == to.lane).ok_or("that lane is closed")?;
    let has_planned =
        state.head_of(lane).is_some_and(|head| head.kind() != StepKind::Plan && !head.is_preparation());
    match to.role {
        role if !state.setup.switches.uses(role) => Err(format!("this run has no {role}")),
        Role::Planner if has_planned => {
            Err("the planner has finished\nhint: Edit the spec or the plan at a gate.".to_owned())
        }
        Role::Planner | Role::Generator | Role::Evaluator => Ok(()),
    }
}

fn resume(state: &State) -> Result<Vec<Event>, String> {
    if state.request().outcome().is_some_and(Outcome::is_complete) {
        unended(state)?;
    }
    let mut events = Vec::new();
    for lane in state.request_lanes().filter(|lane| !state.is_lane_active(lane)) {
        events.push(Event::Resumed { lane: lane.id });
        let disputed = state.gate_of(lane.id).filter(|_| lane.is_paused_for(PauseCause::Dispute));
        events.extend(
            disputed.map(|gate| closed(gate, Answer::Reprompt("Settle the open objections.".to_owned()))),
        );
    }
    if events.is_empty() { Err("the run is already running".to_owned()) } else { Ok(events) }
}

fn set_limits(
    state: &State,
    budget: Option<Budget>,
    rounds: Option<u32>,
    resumes: bool,
) -> Result<Vec<Event>, String> {
    if rounds == Some(0) {
        return Err("a sprint needs at least one round".to_owned());
    }
    let more_money = budget.is_some_and(|new| new.cap.is_none_or(|cap| Some(cap) > state.setup.budget.cap))
        && state.request_lanes().any(|lane| lane.is_paused_for(PauseCause::Budget));
    let more_rounds =
        rounds > Some(state.setup.limits.max_rounds) && state.request().outcome() == Some(Outcome::Failed);
    let mut events: Vec<_> = budget.map(|budget| Event::BudgetSet { budget }).into_iter().collect();
    events.extend(rounds.map(|rounds| Event::MaxRoundsSet { rounds }));
    if resumes && (more_money || more_rounds) {
        events.extend(resume(state)?);
    }
    Ok(events)
}

fn stop(state: &State) -> Result<Vec<Event>, String> {
    let detail = "The operator stopped the run.".to_owned();
    let mut events = drop_extras(state, &detail);
    match unended(state) {
        Ok(()) => events.push(Event::Ended {
            request: state.request().id,
            ending: Ending { outcome: Outcome::Stopped, detail },
        }),
        Err(ended) if events.is_empty() => return Err(ended),
        Err(_) => {}
    }
    Ok(events)
}

impl State {
    /// A step that a rewind or a fork can go back to.
    pub fn handoff_with_gate(&self, id: StepId) -> Result<(&Step, GateKind), String> {
        let step = self.step(id).ok_or(format!("there is no step {id}"))?;
        let kind = self.gate_after(step).ok_or(format!(
            "step {id} ({}) has no gate to go back to\nhint: Pick a plan, an agreed contract, a build or a grading.",
            step.label()
        ))?;
        Ok((step, kind))
    }

    pub(super) fn check_audits(&self, has_cases: bool) -> Result<(), String> {
        match (has_cases, self.pending_audits().next()) {
            (false, _) => {
                Err("there is nothing to grade again: no verdict has been overridden yet".to_owned())
            }
            (_, Some(_)) => {
                Err("this run already has audits under way\nhint: Wait for them to end.".to_owned())
            }
            (true, None) => Ok(()),
        }
    }
}

fn open_audits(state: &State, audits: Vec<Audit>) -> Result<Vec<Event>, String> {
    state.check_audits(!audits.is_empty())?;
    let lanes = (LaneId::next_in(&state.lanes).0..).map(LaneId);
    let open = |(lane, audit)| Event::LaneOpened { lane, purpose: Purpose::Audit(Arc::new(audit)) };
    Ok(lanes.zip(audits).map(open).collect())
}

/// Opens the gate again whatever its policy, paused if need be, so that nothing is spent unasked.
fn rewind(state: &State, to: StepId) -> Result<Vec<Event>, String> {
    let (step, kind) = state.handoff_with_gate(to)?;
    if !state.is_current(step) {
        return Err(format!("step {to} belongs to an earlier request\nhint: Fork from it instead."));
    }
    state.check_no_shell()?;
    let lane = step.lane;
    let mut events =
        vec![Event::Rewound { lane, to }, Event::GateOpened { gate: state.next_gate_id(), kind, step: to }];
    if !state.setup.gates.get(kind).waits(state.is_failure(step)) {
        let pause = Pause::new(PauseCause::Operator, format!("The run went back to step {to}."));
        events.push(Event::Paused { lane, pause });
    }
    Ok(events)
}
