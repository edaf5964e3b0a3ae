//! A provider that fails, for a while or permanently.

use std::time::Duration;

use super::*;

#[test]
fn overload_and_rate_limits_are_waited_out_and_cost_nothing() {
    for wire in WIRES {
        let limited = Reply::status(429).header("retry-after", 1);
        let rig = scripted([limited, Reply::bash("true"), Reply::status(529), Reply::status(500)]);
        assert_eq!(solo(&rig, &["--agent", wire]), 0);
        let requests = requests(&rig);
        assert_eq!(requests.len(), 5);
        assert!(requests[1].received - requests[0].received >= Duration::from_secs(1));
        assert_has(&rig.cli(&["log"]), "the rate limit is reached");
        assert_eq!(rig.cost(), rig.server.usd());
    }
}

#[test]
fn a_broken_stream_runs_nothing_and_is_booked_as_an_estimate() {
    let breaks: [fn(Reply) -> Reply; 4] =
        [Reply::cut, Reply::ended_early, Reply::silent, |reply| reply.stream_error(529)];
    for wire in WIRES {
        let replies =
            breaks.iter().flat_map(|broken| [broken(Reply::bash("touch ran")), Reply::bash("echo $RANDOM")]);
        let rig = scripted(replies).config(&format!("[agents.{wire}]\nsilence_seconds = 2"));
        assert_eq!(solo(&rig, &["--agent", wire]), 0);
        assert!(!rig.project.join("ran").exists());
        assert_has(&rig.cli(&["log"]), "went silent");
        let excess = rig.cost() - rig.server.usd();
        assert!(excess > 0.into() && excess < "0.5".parse().unwrap(), "{excess}");
        assert_has(&rig.cli(&["status"]), "~$");
    }
}

#[test]
fn what_no_retry_can_fix_pauses_at_once_with_the_cause() {
    for refusal in [
        Reply::status(401),
        Reply::status(402),
        Reply::status(404),
        Reply::status(429).code("enforced_spend_limit_reached"),
        Reply::status(429).header("retry-after", 86_400),
    ] {
        let rig = scripted([refusal.message("the provider's own words")]);
        assert_eq!(solo(&rig, &[]), PAUSED);
        assert_has(&rig.log(), "the provider's own words");
        assert_eq!((requests(&rig).len(), rig.cost()), (1, rig.server.usd()));
        assert_eq!(resume(&rig, &[]), 0);
    }
}

#[test]
fn pausing_and_resuming_cuts_a_long_wait_short() {
    let rig = scripted([Reply::status(529).header("retry-after", 1800)]);
    let engine = rig.start(&SOLO);
    wait_until("the countdown", || rig.try_cli(&["log"]).stdout.contains("Waiting 30m 00s"));
    rig.cli(&["pause"]);
    wait_until("the countdown to end", || !rig.cli(&["status"]).contains("overloaded"));
    rig.cli(&["resume", "--detach"]);
    assert_eq!(engine.wait(), 0);
}

#[test]
fn steering_during_an_outage_goes_with_the_next_try() {
    let latch = Latch::default();
    let rig = scripted([Reply::done().held(&latch).cut()]);
    let engine = rig.start(&SOLO);
    latch.reached();
    rig.cli(&["steer", "Subtract too"]);
    latch.release();
    assert_eq!(engine.wait(), 0);
    assert_eq!(requests(&rig).len(), 2);
    assert_has(&last(&rig).told, "Subtract too");
}
