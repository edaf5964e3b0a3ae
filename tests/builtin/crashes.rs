//! A conversation that is cut off in mid-turn and taken up again.

use std::{io::Write, path::PathBuf};

use rust_decimal::Decimal;

use super::*;

/// Waits for a file of this name in the run's folder, and returns the folder that holds it.
pub fn folder_with(rig: &Rig, name: &str) -> PathBuf {
    wait_for(name, || {
        let found = Output::of(&mut rig.command("find", &["deck", "-name", name])).stdout;
        Some(rig.root.join(found.lines().next()?).parent()?.to_owned())
    })
}

#[test]
fn a_half_run_command_is_reported_and_never_run_again() {
    for wire in WIRES {
        let calls =
            Reply::bash("echo first").and_bash("echo once >>count; sleep 1000").and_bash("touch third");
        let rig = scripted([calls]);
        let engine = rig.start(&["--mode", "solo", "--agent", wire]);
        folder_with(&rig, "count");
        engine.kill();
        let log = folder_with(&rig, "conversation.jsonl").join("conversation.jsonl");
        std::fs::File::options().append(true).open(log).unwrap().write_all(b"{\"answered\":{\"id").unwrap();

        assert_eq!(resume(&rig, &[]), 0);
        let scene = last(&rig);
        let expected = ["first", "was interrupted, and may have", "was not run"];
        (0..3).for_each(|at| assert_has(&scene.results[at].text, expected[at]));
        assert_has(&scene.told, "background processes have ended");
        assert_eq!(rig.sh("cat count; ls"), "once\ncount\n");
        assert_eq!((requests(&rig).len(), rig.cost()), (2, rig.server.usd()));
    }
}

#[test]
fn a_request_that_a_crash_cuts_off_is_booked_at_its_likely_cost_and_capped_at_its_worst() {
    let latch = Latch::default();
    let rig = scripted([Reply::done().held(&latch)]);
    let engine = rig.start(&["--mode", "solo", "--budget", "0.5"]);
    latch.reached();
    let before = rig.cost();
    engine.kill();

    // The hold was all that the budget had left.
    assert_eq!(resume(&rig, &[]), PAUSED);
    assert_has(&rig.log(), "replies that were cut off may have cost up to $0.4");
    // 3,000 tokens of output are 6 cents, and the prompt is under one.
    let booked = rig.cost() - before;
    assert!((Decimal::new(6, 2)..Decimal::new(7, 2)).contains(&booked), "{booked}");
    assert_eq!(rig.status()["cost"]["estimated"].as_str().unwrap().parse(), Ok(booked));
    latch.release();
}

#[test]
fn calls_that_a_pause_held_back_run_on_resuming() {
    let latch = Latch::default();
    let rig = scripted([Reply::bash("echo held back").held(&latch)]);
    let engine = rig.start(&SOLO);
    latch.reached();
    rig.cli(&["pause"]);
    latch.release();
    wait_until("the reply to be booked", || {
        rig.server.bill()[1].1.output == 200 && rig.cost() == rig.server.usd()
    });
    assert!(!rig.cli(&["log"]).contains("held back"));
    rig.cli(&["resume", "--detach"]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(last(&rig).result(), "held back\n");
    assert_eq!((requests(&rig).len(), rig.cost()), (2, rig.server.usd()));
}

#[test]
fn steering_that_comes_during_the_last_reply_is_still_delivered() {
    let latch = Latch::default();
    let rig = scripted([Reply::done().held(&latch)]);
    let engine = rig.start(&SOLO);
    latch.reached();
    rig.cli(&["steer", "Subtract too"]);
    latch.release();
    assert_eq!(engine.wait(), 0);
    assert_has(&last(&rig).told, "Subtract too");
}

#[test]
fn damage_in_mid_conversation_is_named() {
    let rig = scripted([Reply::bash("true"), Reply::status(402)]);
    assert_eq!(solo(&rig, &[]), PAUSED);
    let log = folder_with(&rig, "conversation.jsonl").join("conversation.jsonl");
    std::fs::write(&log, std::fs::read_to_string(&log).unwrap().replacen("\"said\"", "garbage", 1)).unwrap();
    assert_eq!(resume(&rig, &[]), PAUSED);
    assert_has(&rig.log(), "conversation.jsonl:2 is damaged");

    std::fs::remove_file(log).unwrap();
    assert_eq!(resume(&rig, &[]), 0);
    assert_has(&last(&rig).told, "Build an adder");
}
