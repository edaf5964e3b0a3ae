//! Errors, limits, and a process that hangs or dies.

use std::time::{Duration, SystemTime};

use super::*;

#[test]
fn an_error_labelled_as_success_is_an_error() {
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
fn repeating_the_same_calls_pauses_the_run() {
    offline(|| {
        let rig = solo(|_| Reply::bash("echo same")).with_claude_code("");
        assert_eq!(rig.run(&SOLO), 4);
        assert_eq!(rig.server.requests().len(), 8);
    });
}

#[test]
fn a_lost_session_starts_again_from_the_brief() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0 => Reply::bash("find ~/.claude/projects -name '*.jsonl' -delete; kill -9 $PPID"),
            _ => finish_at(1, scene),
        });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&SOLO), 0);
        assert!(rig.cli(&["log"]).contains("earlier conversation is lost"));
        assert!(rig.scenes(Step::Build)[1].told.contains("Build an adder"));
    });
}
