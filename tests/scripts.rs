//! What scripts and CI jobs rely on: `wait`, `run --id` and `--exit-at-gate`.

use crate::support::{stories::*, *};

#[test]
fn wait_returns_when_the_run_needs_someone_or_has_ended() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::new().on(Step::Plan, move |scene| scene.usual().held(&held)));
    rig.cli(&rig.run_args(&["--detach", "--gates", "failures"]));
    assert_eq!(rig.try_cli(&["wait", "--timeout", "0"]).code, 5);
    latch.release();

    let at_gate = rig.try_cli(&["wait", "--json"]);
    assert_eq!(
        (at_gate.code, at_gate.stdout.parse::<serde_json::Value>().unwrap()["gate"]["kind"].as_str()),
        (4, Some("verdict"))
    );
    rig.cli(&["approve"]);
    assert_says(&rig.cli(&["wait"]), "passed");
}

#[test]
fn a_restarted_job_resumes_its_run_and_gets_no_fresh_budget() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| scene.usual().output_tokens(20_000)));
    let job = |budget| rig.run(&["--id", "pr-42", "--budget", budget]);
    assert_eq!(job("0.5"), 4);
    assert_eq!((job("0.5"), rig.status()["id"].as_str()), (4, Some("pr-42")));
    assert!(rig.server.usd() <= "0.5".parse().unwrap());
    assert_eq!((job("20"), rig.visits(Step::Plan).len()), (0, 1));

    let requests = rig.server.requests().len();
    assert_eq!((job("20"), rig.server.requests().len()), (0, requests));
    assert_says(
        &rig.refused(&["run", "Something else", "--id", "pr-42", "--headless"]),
        "exists, with another prompt",
    );
    assert_says(&rig.refused(&["run", "Anything", "--id", "../up"]), "letters, digits");
}

#[test]
fn an_id_that_begins_another_still_names_its_own_run() {
    let rig = Rig::with(Cast::flawless());
    for id in ["job", "job-2"] {
        assert_eq!(rig.run(&["--id", id, "--dir", id, "--mode", "solo"]), 0);
    }
    assert_eq!(rig.json(&["status", "--json", "--run", "job"])["id"], "job");
}

#[test]
fn a_headless_run_can_exit_at_a_gate_and_go_on_once_that_is_answered() {
    let rig = Rig::new();
    let job = || rig.run(&["--id", "nightly", "--gates", "failures", "--exit-at-gate"]);
    assert_eq!((job(), job(), rig.status()["gate"]["kind"].as_str()), (4, 4, Some("verdict")));
    assert_says(&rig.log(), "Verdict: FAIL");
    rig.cli(&["approve"]);
    assert_eq!((job(), rig.passes()), (0, vec![false, true]));
}
