//! Random commands, some of them stale or senseless, thrown at real runs. The rules themselves are
//! checked in memory, by the simulator in `src/run/simulator/`.

use sprintdeck::{
    link::Follower,
    run::{Answer, Change, Command, GateId, Ruling, State, StepId, decide},
    store,
};

use crate::support::{stories::*, *};

/// A command as it is typed and as the engine gets it.
fn random_command(dice: &mut fastrand::Rng, state: &State) -> (String, Command) {
    let unopened = state.next_gate_id().0;
    let gate = GateId(if dice.u8(..5) == 0 { dice.u32(..=unopened) } else { unopened - 1 });
    let answer = |words: &str, answer| (format!("{words} --gate {gate}"), Command::Answer { gate, answer });
    let (passed, to) = (dice.bool(), StepId(dice.u32(1..=state.steps.len().max(1) as u32)));
    match dice.u8(..14) {
        0..6 => answer("approve", Answer::Approve),
        6 => answer("reprompt Again", Answer::Reprompt("Again".into())),
        7 => answer("regrade", Answer::Regrade),
        8 | 9 => {
            let ruling = Ruling {
                changes: vec![Change::Verdict { passed }],
                reason: "Because".into(),
                no_lesson: false,
            };
            let word = if passed { "pass" } else { "fail" };
            (format!("override --{word} --reason Because --gate {gate}"), Command::Override { gate, ruling })
        }
        10 => (format!("rewind {to}"), Command::Rewind { to }),
        11 => (
            "steer --interrupt Hurry".into(),
            Command::Steer { to: state.view(true).steering_to, text: "Hurry".into(), interrupt: true },
        ),
        12 if state.is_active() => ("pause".into(), Command::Pause),
        _ if state.is_active() => ("stop".into(), Command::Stop),
        _ => ("resume --detach".into(), Command::Resume),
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
        if state.oldest_gate().is_some() || state.has_ended() {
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
    assert_eq!(rig.json(&["list", "--json"])[0], serde_json::to_value(follower.state.view(false)).unwrap());
    assert!(
        follower.state.holds.is_empty() && rig.cost() >= rig.server.usd(),
        "seed {seed}: money went missing"
    );
    assert!(follower.state.next_gate_id() > GateId(4), "seed {seed} tested next to nothing");
}

#[test]
fn the_journal_predicts_the_engines_answer_to_every_command() {
    (1..=4).for_each(throw_commands);
}
