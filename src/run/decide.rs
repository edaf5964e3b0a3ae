//! Whether a command is allowed now, and the events it stands for.

use super::{
    Answer, Change, Command, Contract, Ending, Event, Gate, GateKind, Outcome, Pause, PauseCause, Planned,
    Planning, Ruling, State, StepId, StepKind, handoff::filled,
};

/// The longest prompt, note or reason that is accepted.
pub const TEXT_BYTES: usize = 256 << 10;

/// A client can call this on its own copy of the state to learn why an action is disabled.
pub fn decide(state: &State, command: &Command) -> Result<Vec<Event>, String> {
    Ok(match command.clone() {
        Command::Answer { gate, answer } => {
            let gate = open_gate(state, gate)?;
            match &answer {
                Answer::Regrade => at_verdict(gate, "regraded")?,
                Answer::Reprompt(text) => check_text("the re-prompt", text)?,
                Answer::Approve => {}
            }
            vec![closed(gate, answer)]
        }
        Command::Override { gate, ruling } => {
            let gate = open_gate(state, gate)?;
            at_verdict(gate, "overridden")?;
            check_ruling(state, gate.step, &ruling)?;
            vec![Event::Overridden { step: gate.step, ruling }, closed(gate, Answer::Approve)]
        }
        Command::EditPlan { gate, planned } => {
            open_gate(state, gate)?;
            check_plan_edit(state, &planned)?;
            vec![Event::PlanEdited { planned }]
        }
        Command::EditContract { gate, contract } => {
            open_gate(state, gate)?;
            state.contract().ok_or("there is no contract to edit")?;
            Contract::validate(&contract)?;
            vec![Event::ContractEdited { contract }]
        }
        Command::Steer { text, interrupt } => {
            unended(state)?;
            check_text("the message", &text)?;
            vec![Event::Steered { text, interrupt }]
        }
        Command::Pause => {
            unended(state)?;
            if state.pause.is_some() {
                return Err("the run is already paused".to_owned());
            }
            vec![Event::Paused(Pause::new(PauseCause::Operator, "The operator paused the run."))]
        }
        Command::Resume => resume(state)?,
        Command::Stop => stop(state)?,
        Command::SetBudget { budget } => vec![Event::BudgetSet { budget }],
        Command::SetMaxRounds { rounds: 0 } => return Err("a sprint needs at least one round".to_owned()),
        Command::SetMaxRounds { rounds } => vec![Event::MaxRoundsSet { rounds }],
        Command::SetGates { gates } => vec![Event::GatesSet { gates }],
        Command::MoveProject { project } => vec![Event::ProjectMoved { project }],
        Command::DeleteLesson { id } => {
            state.kept_lessons().find(|lesson| lesson.id == id).ok_or(format!("there is no example {id}"))?;
            vec![Event::LessonDeleted { id }]
        }
        Command::Rewind { to } => rewind(state, to)?,
        Command::Pick { step } => {
            if !state.setup.switches.all_rounds {
                return Err("only a design run picks among its rounds; rewind to one instead".to_owned());
            }
            let graded =
                state.step(step).filter(|step| step.kind() == StepKind::Grade && step.output.is_some());
            graded.ok_or(format!("step {step} is not a graded round"))?;
            vec![Event::Picked { step }]
        }
        Command::Audit { audits } if audits.is_empty() => {
            return Err("there is nothing to grade again: no verdict has been overridden yet".to_owned());
        }
        Command::Audit { .. } if state.pending_audit().is_some() => {
            return Err("this run is already grading on the side; wait for that to end".to_owned());
        }
        Command::Audit { audits } => vec![Event::AuditsRequested { audits }],
        Command::Preview { on: true } if state.gate.is_none() => {
            return Err("the app can be tried while the run waits at a gate".to_owned());
        }
        Command::Preview { .. } | Command::ReloadCriteria => Vec::new(),
    })
}

pub fn check_text(what: &str, text: &str) -> Result<(), String> {
    if text.len() > TEXT_BYTES {
        return Err(format!(
            "{what} is {} KiB long; the limit is {} KiB",
            text.len() >> 10,
            TEXT_BYTES >> 10
        ));
    }
    filled(what, text)
}

fn closed(gate: Gate, answer: Answer) -> Event {
    Event::GateClosed { gate: gate.id, answer, by_policy: false }
}

fn unended(state: &State) -> Result<(), String> {
    state
        .ending
        .as_ref()
        .map_or(Ok(()), |ending| Err(format!("the run has ended: it {}", past(ending.outcome))))
}

fn past(outcome: Outcome) -> &'static str {
    if outcome == Outcome::Stopped { "was stopped" } else { outcome.name() }
}

fn open_gate(state: &State, id: u32) -> Result<Gate, String> {
    unended(state)?;
    match state.gate {
        Some(gate) if gate.id == id => Ok(gate),
        _ if id > 0 && id <= state.gates_opened => Err("that gate has already been answered".to_owned()),
        _ => Err("no gate is open".to_owned()),
    }
}

fn at_verdict(gate: Gate, done: &str) -> Result<(), String> {
    match gate.kind {
        GateKind::Verdict => Ok(()),
        kind => Err(format!("only a verdict can be {done}, and the run is at its {kind} gate")),
    }
}

fn check_ruling(state: &State, step: StepId, ruling: &Ruling) -> Result<(), String> {
    if ruling.changes.is_empty() {
        return Err(
            "the override changes nothing; give a pass, a fail, a score, an item or a finding".to_owned()
        );
    }
    check_text("the reason", &ruling.reason)?;
    let verdict = state.step(step).and_then(|step| state.verdict(step)).ok_or("there is no verdict")?;
    let findings = state.findings();
    for change in &ruling.changes {
        let (noun, id, known): (_, _, Vec<&str>) = match change {
            Change::Score { criterion, .. } => {
                ("criterion", criterion, verdict.scores.iter().map(|m| &*m.id).collect())
            }
            Change::Item { id, .. } => ("item", id, verdict.items.iter().map(|m| &*m.item.id).collect()),
            Change::Finding { id, .. } => ("finding", id, findings.iter().map(|entry| &*entry.id).collect()),
            Change::Verdict { .. } => continue,
        };
        if !known.contains(&id.as_str()) {
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(format!("there is no {noun} {id:?}; this verdict has {known}"));
        }
    }
    Ok(())
}

fn check_plan_edit(state: &State, edited: &Planned) -> Result<(), String> {
    let (old, new) = (&state.planned().ok_or("there is no plan to edit")?.plan, &edited.plan);
    let switches = &state.setup.switches;
    filled("the spec", &edited.spec)?;
    new.validate(switches.plans_sprints())?;
    // Work is recorded by its place in the plan, so the part that has begun cannot move.
    let begun = state.active_path().map(|step| step.task.sprint as usize).max().unwrap_or(0);
    if switches.planner == Planning::Checklist {
        let ids =
            |plan: &super::Plan| plan.features.iter().take(begun).map(|f| f.id.clone()).collect::<Vec<_>>();
        if ids(old) != ids(new) {
            return Err(format!(
                "work has begun on the first {begun} features, so they must keep their places"
            ));
        }
    } else if switches.sprints && begun > 0 {
        if new.sprints.len() < begun {
            return Err(format!("sprint {begun} is under way, so the plan needs at least {begun} sprints"));
        }
        if let Some(index) =
            (0..begun - 1).find(|index| old.sprints[*index].features != new.sprints[*index].features)
        {
            return Err(format!("sprint {} is done, so its features cannot change", index + 1));
        }
    }
    Ok(())
}

fn resume(state: &State) -> Result<Vec<Event>, String> {
    let mut events = vec![Event::Resumed];
    match (state.ending.as_ref().map(|ending| ending.outcome), &state.pause) {
        (Some(Outcome::Passed | Outcome::Finished), _) => unended(state)?,
        (None, None) => return Err("the run is already going".to_owned()),
        (None, Some(pause)) if pause.cause == PauseCause::Dispute => {
            let talk_on = Answer::Reprompt("Settle the open objections.".to_owned());
            events.extend(state.gate.map(|gate| closed(gate, talk_on)));
        }
        _ => {}
    }
    Ok(events)
}

fn stop(state: &State) -> Result<Vec<Event>, String> {
    let detail = "The operator stopped the run.".to_owned();
    let dropped = state.pending_audit().map(|_| Event::AuditsDropped { reason: detail.clone() });
    if dropped.is_none() {
        unended(state)?;
    }
    let ended = state.ending.is_none().then_some(Event::Ended(Ending { outcome: Outcome::Stopped, detail }));
    Ok(dropped.into_iter().chain(ended).collect())
}

/// Opens the gate again whatever its policy, paused if need be, so that nothing is spent unasked.
fn rewind(state: &State, to: StepId) -> Result<Vec<Event>, String> {
    let step = state.step(to).ok_or(format!("there is no step {to}"))?;
    let kind = state.gate_after(step).ok_or(format!(
        "step {to} ({}) has no gate to go back to; pick a plan, an agreed contract, a build or a grading",
        step.label()
    ))?;
    let mut events =
        vec![Event::Rewound { to }, Event::GateOpened { gate: state.gates_opened + 1, kind, step: to }];
    if state.asks_nobody(kind, step) {
        events.push(Event::Paused(Pause::new(
            PauseCause::Operator,
            format!("The run went back to step {to}."),
        )));
    }
    Ok(events)
}
