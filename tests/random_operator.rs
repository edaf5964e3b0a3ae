//! Random commands, some of them stale or senseless, thrown at real runs.

use sprintdeck::{
    link::Follower,
    run::{Answer, Change, Command, Event, Ruling, State, StepKind, decide},
    store::{self, JournalReader, RunDir},
};

use crate::support::{stories::*, *};

/// A command as it is typed and as the engine gets it.
fn random_command(dice: &mut fastrand::Rng, state: &State) -> (String, Command) {
    let gate = if dice.u8(..5) == 0 { dice.u32(..=state.gates_opened + 1) } else { state.gates_opened };
    let answer = |words: &str, answer| (format!("{words} --gate {gate}"), Command::Answer { gate, answer });
    let (passed, to) = (dice.bool(), dice.u32(1..=state.steps.len().max(1) as u32));
    match dice.u8(..14) {
        0..6 => answer("approve", Answer::Approve),
        6 => answer("reprompt Again", Answer::Reprompt("Again".into())),
        7 => answer("regrade", Answer::Regrade),
        8 | 9 => {
            let ruling = Ruling { changes: vec![Change::Verdict { passed }], reason: "Because".into() };
            let word = if passed { "pass" } else { "fail" };
            (format!("override --{word} --reason Because --gate {gate}"), Command::Override { gate, ruling })
        }
        10 => (format!("rewind {to}"), Command::Rewind { to }),
        11 => ("steer --interrupt Hurry".into(), Command::Steer { text: "Hurry".into(), interrupt: true }),
        12 if state.is_active() => ("pause".into(), Command::Pause),
        _ if state.is_active() => ("stop".into(), Command::Stop),
        _ => ("resume --detach".into(), Command::Resume),
    }
}

/// Replays the journal, checking each event against the state before it.
fn assert_gates_were_kept(run: &RunDir) {
    let mut journal = JournalReader::open(&run.journal()).unwrap();
    let (mut state, mut closed) = (journal.begin().unwrap(), Vec::new());
    while let Some(record) = journal.next_record().unwrap() {
        for event in &record.events {
            match event {
                Event::GateClosed { gate, by_policy, .. } => {
                    assert_eq!(
                        state.gate.map(|open| open.id),
                        Some(*gate),
                        "a gate that was not open was answered"
                    );
                    assert!(
                        !closed.contains(gate) && !by_policy,
                        "gate {gate} was answered twice, or by nobody"
                    );
                    closed.push(*gate);
                }
                Event::StepStarted { .. } => {
                    let unanswered = |step: &&sprintdeck::run::Step| {
                        step.kind() != StepKind::Propose && step.answer.is_none()
                    };
                    assert_eq!(
                        state.active_path().find(unanswered),
                        None,
                        "a step began behind a gate that nobody answered"
                    );
                }
                _ => {}
            }
        }
        state.apply(&record);
    }
}

fn throw_commands(seed: u64) {
    let rig = Rig::with(Cast::new().runs(Step::Plan, plan_of(3)).runs(Step::Build, busy_build()));
    let id = rig.cli(&rig.run_args(&["--detach"]));
    let run = store::find(&rig.deck, Some(id.trim())).unwrap();
    let (mut dice, mut follower) = (fastrand::Rng::with_seed(seed), Follower::open(run.clone()).unwrap());
    for _ in 0..40 {
        // Most commands meet a run at rest, where the journal must predict the engine's answer exactly.
        if dice.u8(..4) > 0 {
            wait_until("a run at rest", || rig.status()["state"] != "running");
        }
        follower.catch_up(|_, _| {}).unwrap();
        let state = &follower.state;
        let (typed, command) = random_command(&mut dice, state);
        let output = rig.try_cli(&typed.split(' ').collect::<Vec<_>>());
        assert!([0, 2].contains(&output.code), "seed {seed}: `{typed}` failed: {}", output.stderr);
        if state.gate.is_some() || state.ending.is_some() {
            assert_eq!(
                output.code == 0,
                decide(state, &command).is_ok(),
                "seed {seed}: `{typed}`: {}",
                output.stderr
            );
        }
    }
    rig.try_cli(&["stop"]);
    wait_until("the engine's end", || !run.has_engine());
    follower.catch_up(|_, _| {}).unwrap();
    assert_eq!(follower.state, store::load(&run).unwrap());
    assert_eq!(rig.status(), serde_json::to_value(follower.state.summary()).unwrap());
    assert!(
        follower.state.holds.is_empty() && rig.cost() >= rig.server.usd(),
        "seed {seed}: money went missing"
    );
    assert!(follower.state.gates_opened > 3, "seed {seed} tested next to nothing");
    assert_gates_were_kept(&run);
}

#[test]
fn no_gate_is_skipped_or_answered_twice_and_the_journal_agrees_with_the_engine() {
    (1..=4).for_each(throw_commands);
}
