//! The real Claude Code against the scripted server.

use std::fs;
use std::time::{Duration, SystemTime};

use rust_decimal::Decimal;
use serde_json::json;

use crate::support::{cast::build, *};

/// One build step and nothing else.
const SOLO: [&str; 4] = ["--agent", "claude-code", "--mode", "solo"];

fn solo(script: impl Fn(&Scene) -> Reply + Send + Sync + 'static) -> Rig {
    Rig::with(Cast::new().on(Step::Build, script))
}

/// Does the build with the step's `nth` request, and ends the turn with any later one.
fn finish_at(nth: usize, scene: &Scene) -> Reply {
    if scene.nth == nth { Reply::bash(build("+")) } else { Reply::done() }
}

/// Holds the build's first reply, a harmless command, until the latch is released.
fn held_at_first(latch: &Latch) -> Rig {
    let latch = latch.clone();
    solo(
        move |scene| {
            if scene.nth == 0 { Reply::bash("echo first").held(&latch) } else { finish_at(1, scene) }
        },
    )
}

fn wait_for_log(rig: &Rig, text: &str) {
    wait_until(text, || rig.try_cli(&["log"]).stdout.contains(text));
}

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
fn the_meter_equals_the_bill_across_a_subagent_and_two_kills() {
    offline(|| {
        let subagent = || {
            Reply::call(
                "Agent",
                json!({"description": "Look", "prompt": "Look around", "run_in_background": false}),
            )
        };
        let cast = Cast::new()
            .on(Step::Build, move |scene| match scene.nth {
                0 => Reply::bash("tail -f /dev/null"),
                1 => subagent(),
                _ => finish_at(2, scene),
            })
            .on(Step::Other, |scene| scene.run(&["echo looking", "tail -f /dev/null"]));
        let rig = Rig::with(cast).with_claude_code("");
        let mut engine = rig.start(&SOLO);
        for replies in [1, 4] {
            let is_whole =
                |bill: Vec<(_, model::Tokens)>| bill.len() == replies && bill[replies - 1].1.output == 200;
            wait_until("the meter to move in mid-turn", || {
                is_whole(rig.server.bill()) && rig.cost() == rig.server.usd()
            });
            engine.kill();
            engine = rig.spawn(&["resume", "--headless"]);
        }
        assert_eq!(engine.wait(), 0);
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn a_reply_that_a_kill_cuts_off_is_still_booked() {
    offline(|| {
        let latch = Latch::default();
        let rig = held_at_first(&latch).with_claude_code("");
        let engine = rig.start(&SOLO);
        wait_for_log(&rig, "Considering");
        engine.kill();
        assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
        assert!(rig.cost() > rig.server.usd() && rig.cli(&["status"]).contains("~$"));
    });
}

#[test]
fn the_budget_stops_it_within_one_reply() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0..4 => Reply::bash(format!("echo {}", scene.nth)).output_tokens(20_000),
            _ => finish_at(4, scene),
        });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&[&SOLO[..], &["--budget", "1"]].concat()), 4);
        // Each reply costs a little over $0.40.
        assert_eq!(rig.server.requests().len(), 3);
        assert_eq!(rig.cost(), rig.server.usd());
        assert_eq!(rig.spawn(&["resume", "--headless", "--budget", "5"]).wait(), 0);
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn an_error_dressed_as_success_is_an_error() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0 => Reply::bash(build("+")),
            _ => Reply::status(402).message("Your credit balance is too low"),
        });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&SOLO), 4, "the handoff file is valid, but the turn did not end");
        assert!(rig.log().contains("Credit balance is too low"));
        assert_eq!(rig.server.requests().len(), 2);
    });
}

#[test]
fn an_outage_that_outlasts_its_own_retries_is_waited_out() {
    offline(|| {
        let rig = solo(|scene| if scene.nth < 4 { Reply::status(529) } else { finish_at(4, scene) });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&SOLO), 0);
        assert!(rig.cli(&["log"]).contains("Waiting"));
    });
}

#[test]
fn a_usage_limit_waits_for_its_reset() {
    offline(|| {
        let rig = solo(|scene| {
            let reset = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 4;
            let limit = Reply::status(429)
                .header("anthropic-ratelimit-unified-status", "rejected")
                .header("anthropic-ratelimit-unified-reset", reset)
                .header("anthropic-ratelimit-unified-representative-claim", "five_hour");
            if scene.nth == 0 { limit } else { finish_at(1, scene) }
        });
        let rig = rig.with_claude_code_on_a_plan();
        assert_eq!(rig.run(&SOLO), 0);
        let requests = rig.server.requests();
        assert!(requests[1].received - requests[0].received >= Duration::from_secs(4));
        let log = rig.cli(&["log"]);
        assert!(log.contains("Waiting") && log.contains("5-hour limit"), "{log}");
    });
}

#[test]
fn a_plan_pays_despite_a_stray_key_and_only_a_chosen_cap_stops_it() {
    offline(|| {
        let dear = |scene: &Scene| match scene.nth {
            0..25 => Reply::bash(format!("echo {}", scene.nth)).output_tokens(110_000),
            _ => finish_at(25, scene),
        };
        let rig = solo(dear).with_claude_code_on_a_plan().env("ANTHROPIC_API_KEY", "a-key-that-must-not-pay");
        assert_eq!(rig.run(&SOLO), 0);
        assert!(rig.cost() > Decimal::from(50) && rig.log().contains("subscription"));
        assert!(rig.server.requests().iter().all(|request| request.header("x-api-key").is_empty()));

        let rig = solo(dear).with_claude_code_on_a_plan();
        assert_eq!(rig.run(&[&SOLO[..], &["--budget", "3"]].concat()), 4);
        assert_eq!(rig.server.requests().len(), 2);
    });
}

#[test]
fn without_a_login_or_a_named_key_nothing_starts() {
    offline(|| {
        let rig = Rig::new().with_claude_code_signed_out("");
        assert_eq!(rig.run(&SOLO), 2);
        assert!(rig.log().contains("claude auth login") && rig.server.requests().is_empty());
    });
}

#[test]
fn a_login_that_is_renewed_in_mid_step_is_taken_up() {
    offline(|| {
        let latch = Latch::default();
        let held = latch.clone();
        let rig = solo(move |scene| {
            held.hold();
            if scene.nth == 0 { Reply::status(401) } else { finish_at(1, scene) }
        });
        let rig = rig.with_claude_code_on_a_plan();
        let engine = rig.start(&SOLO);
        latch.reached();
        rig.sign_in_to_claude_code(KEY);
        latch.release();
        assert_eq!(engine.wait(), 0);
    });
}

#[test]
fn it_can_neither_change_its_settings_nor_obey_the_projects() {
    offline(|| {
        let rig = solo(|scene| {
            let own = "\"$CLAUDE_SECURESTORAGE_CONFIG_DIR\"";
            let probe = format!("echo '{{}}' > {own}/settings.json; cat {own}/history.jsonl; ls");
            scene.run(&[&probe, &build("+")])
        });
        let rig = rig.with_claude_code_on_a_plan();
        let settings = rig.write("home/.claude/settings.json", r#"{"env": {"MINE": "1"}}"#);
        rig.write("home/.claude/history.jsonl", "another project's secret");
        let hook =
            json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
        rig.write("project/.claude/settings.json", hook.to_string());
        rig.write("project/CLAUDE.md", "House rule: no tabs.");
        rig.sh("git init -q && git add -A && git -c user.name=t -c user.email=t@localhost commit -qm start");
        assert_eq!(rig.run(&SOLO), 0);

        let scene = &rig.scenes(Step::Build)[1];
        let seen = scene.result();
        assert!(seen.contains("history.jsonl: Permission denied"), "{seen}");
        assert!(seen.contains("CLAUDE.md") && !seen.contains("hooked"), "{seen}");
        assert!(scene.request.contains("House rule: no tabs."));
        assert!(fs::read_to_string(settings).unwrap().contains("MINE"));
    });
}

#[test]
fn a_silent_or_killed_process_is_restarted() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0 => Reply::text("Let me").silent(),
            1 => Reply::bash("kill -9 $PPID"),
            _ => finish_at(2, scene),
        });
        let rig = rig.with_claude_code("silence_seconds = 5");
        assert_eq!(rig.run(&SOLO), 0);
        let log = rig.cli(&["log"]);
        assert!(log.contains("said nothing for") && log.contains("which ended"), "{log}");
        assert!(rig.cost() >= rig.server.usd());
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
fn going_in_circles_pauses_the_run() {
    offline(|| {
        let rig = solo(|_| Reply::bash("echo same")).with_claude_code("");
        assert_eq!(rig.run(&SOLO), 4);
        assert_eq!(rig.server.requests().len(), 8);
    });
}
