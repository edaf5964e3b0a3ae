//! Every way in which a reply can end.

use super::*;

fn doomed() -> Reply {
    Reply::bash("touch ran")
}

fn assert_nothing_ran(rig: &Rig) {
    assert!(last(rig).results.is_empty() && !rig.project.join("ran").exists());
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn a_truncated_reply_runs_no_call_and_is_asked_again_with_more_room() {
    for wire in WIRES {
        let rig = scripted([doomed().and_bash("touch ran too").output_tokens(40_000)]);
        assert_eq!(solo(&rig, &["--agent", wire]), 0);
        let room: Vec<_> = requests(&rig).iter().map(|request| request.max_tokens()).collect();
        assert_eq!(room, [Some(32_000), Some(128_000)]);
        assert_has(&last(&rig).told, "smaller pieces");
        assert_nothing_ran(&rig);
    }
}

#[test]
fn a_reply_that_cannot_be_trusted_is_discarded_until_the_run_pauses() {
    let reasons = ["schema_enforcement_failed", "server_timeout", "max_tokens", "not_yet_invented"];
    let rig = scripted(reasons.map(|reason| doomed().stop(reason)));
    assert_eq!(solo(&rig, &[]), PAUSED);
    assert_has(&rig.log(), "not_yet_invented");
    assert_eq!(resume(&rig, &[]), 0);
    assert_nothing_ran(&rig);
}

#[test]
fn a_refusal_pauses_with_its_cause_and_steering_gets_past_it() {
    let cases = WIRES.map(|wire| (wire, doomed().stop("refusal")));
    for (wire, refusal) in cases.into_iter().chain([("anthropic", Reply::refusal())]) {
        let rig = scripted([refusal]);
        assert_eq!(solo(&rig, &["--agent", wire]), PAUSED);
        assert_has(&rig.log(), "declined");
        rig.cli(&["steer", "Only add numbers"]);
        assert_eq!(resume(&rig, &[]), 0);
        assert_has(&last(&rig).told, "Only add numbers");
        assert_nothing_ran(&rig);
    }
}

#[test]
fn a_paused_turn_is_sent_back_unchanged_and_a_stop_sequence_ends_it() {
    let rig = scripted([Reply::text("So far").stop("pause_turn"), Reply::done().stop("stop_sequence")]);
    assert_eq!(solo(&rig, &[]), 0);
    let requests = requests(&rig);
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[1].body["messages"][3]["content"][1]["text"], "So far");
}

#[test]
fn an_empty_reply_is_nudged_once() {
    for wire in WIRES {
        let rig = scripted([Reply::text(""), Reply::text("").thinking(None)]);
        assert_eq!(solo(&rig, &["--agent", wire]), 0);
        assert_eq!(requests(&rig).len(), 2);
        assert_has(&last(&rig).told, "reply was empty");
    }
}

#[test]
fn a_reply_that_fills_the_window_is_dropped_and_the_context_cut() {
    let rig = scripted([Reply::bash("echo landmark"), doomed().stop("model_context_window_exceeded")]);
    assert_eq!(solo(&rig, &[]), 0);
    assert_has(&last(&rig).told, "landmark");
    assert_has(&last(&rig).told, "Build an adder");
    assert_nothing_ran(&rig);
}

#[test]
fn text_that_is_only_white_space_is_not_sent_back() {
    let rig = scripted([Reply::text("\n\n").and_bash("echo ran"), Reply::bash("echo ' '")]);
    let results = results_of(&rig);
    assert_eq!(results[0].text, "ran\n");
    assert_has(&results[1].text, "no output");
    let reply = &last(&rig).request.body["messages"][3]["content"];
    assert_eq!(
        Vec::from_iter(reply.as_array().unwrap().iter().map(|block| &block["type"])),
        ["thinking", "tool_use"]
    );
}
