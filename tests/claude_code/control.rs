//! A whole run, and what the operator and the context do to a turn.

use serde_json::json;

use super::*;

#[test]
fn it_fails_then_passes_and_the_meter_equals_the_bill() {
    offline(|| {
        let rig = Rig::new().with_claude_code("");
        assert_eq!(rig.run(&["--agent", "claude-code", "--effort", "high"]), 0);
        assert_eq!(rig.passes(), [false, true]);
        assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
        assert_eq!(rig.cost(), rig.server.usd());

        let rework = rig.visits(Step::Build).pop().unwrap().request;
        assert!(rework.contains(".sprintdeck/out/contract.json"), "the generator lost its conversation");
        assert_eq!(rework.body["output_config"]["effort"], "high");
        assert!(!rig.visits(Step::Grade)[1].request.contains("Working on it."), "a grading must start fresh");
        let log = rig.cli(&["log"]);
        assert!(log.contains("Working on it.") && log.contains("Bash"), "{log}");
        assert!(!rig.cli(&["log"]).contains("may be incomplete"), "every message is decoded");
    });
}

#[test]
fn steering_joins_the_next_request() {
    offline(|| {
        let latch = Latch::default();
        let rig = held_at_first(&latch).with_claude_code("");
        let engine = rig.start(&SOLO);
        latch.reached();
        rig.cli(&["steer", "/clear is only text; use tabs"]);
        latch.release();
        assert_eq!(engine.wait(), 0);
        assert!(rig.scenes(Step::Build)[1].request.contains("/clear is only text; use tabs"));
        assert_eq!(rig.cli(&["log"]).matches("use tabs").count(), 1);
    });
}

#[test]
fn an_interruption_ends_the_command_and_redirects() {
    offline(|| {
        let rig =
            solo(|scene| if scene.nth == 0 { Reply::bash("tail -f /dev/null") } else { finish_at(1, scene) });
        let rig = rig.with_claude_code("");
        let engine = rig.start(&SOLO);
        wait_until("the reply to be booked", || {
            rig.status()["cost_usd"].as_str().is_some_and(|usd| usd != "0")
        });
        rig.cli(&["steer", "--interrupt", "Stop waiting"]);
        assert_eq!(engine.wait(), 0);
        let next = &rig.scenes(Step::Build)[1].request;
        assert!(next.contains("Stop waiting") && next.contains("tail -f /dev/null"));
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn a_pause_lets_the_command_finish_and_makes_no_further_request() {
    offline(|| {
        let latch = Latch::default();
        let rig = held_at_first(&latch).with_claude_code("");
        let engine = rig.start(&SOLO);
        latch.reached();
        rig.cli(&["pause"]);
        latch.release();
        wait_for_log(&rig, "echo first");
        wait_until("the meter", || rig.cost() == rig.server.usd());
        assert_eq!(rig.server.requests().len(), 1);
        rig.cli(&["resume", "--detach"]);
        assert_eq!(engine.wait(), 0);
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn a_full_context_is_compacted_and_the_brief_follows_the_summary() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0 => Reply::bash("echo 0"),
            1 => Reply::bash("echo 1").extra_input_tokens(98_000),
            _ => finish_at(2, scene),
        });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&[&SOLO[..], &["--context-tokens", "100000"]].concat()), 0);
        let log = rig.cli(&["log"]);
        assert!(log.contains("Context compacted") && !log.contains("Handoff refused"), "{log}");
        // Claude Code keeps old thinking behind its summary, and drops it when the API objects.
        assert!(rig.server.take_refusals().iter().all(|refusal| refusal.contains("signature")));
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn a_full_context_is_reset_through_notes() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0 => Reply::bash("echo before the reset").extra_input_tokens(60_000),
            _ => finish_at(1, scene),
        });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&[&SOLO[..], &["--context", "reset", "--context-tokens", "50000"]].concat()), 0);
        let fresh = &rig.scenes(Step::Build)[1].request;
        assert!(fresh.contains("Carry on with add.sh.") && !fresh.contains("echo before the reset"));
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn the_step_waits_for_a_subagent_in_the_background() {
    offline(|| {
        let latch = Latch::default();
        let held = latch.clone();
        let task = json!({"description": "Build", "prompt": "Do the work", "run_in_background": true});
        let cast = Cast::new()
            .on(Step::Build, move |scene| {
                if scene.nth == 0 { Reply::call("Agent", task.clone()) } else { Reply::text("Delegated.") }
            })
            .on(Step::Other, move |scene| {
                held.hold();
                scene.run(&[&build("+")])
            });
        let rig = Rig::with(cast).with_claude_code("");
        let engine = rig.start(&SOLO);
        wait_for_log(&rig, "Delegated.");
        latch.release();
        assert_eq!(engine.wait(), 0);
        assert!(!rig.log().contains("Handoff refused"));
        assert_eq!(rig.cost(), rig.server.usd());
    });
}
