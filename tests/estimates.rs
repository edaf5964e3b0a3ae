//! What a build is expected to cost and take.

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::{parts::DIAMOND, stories::*, *};

fn total(status: &Value) -> Decimal {
    status["estimate"]["total_usd"].as_str().unwrap().parse().unwrap()
}

#[test]
fn the_first_plan_gets_a_rough_estimate_that_follows_its_longest_chain() {
    let rig = Rig::with(parts::cast(DIAMOND));
    rig.start(&["--gates", "all", "--budget", "10"]);
    let status = rig.gate("plan");
    assert_eq!(
        (&status["estimate"]["basis"], &status["estimate"]["seconds_left"]),
        (&json!("rough"), &json!(3 * 36 * 60))
    );
    for words in
        ["Expect roughly $", "(over the $10.00 budget) and 1h 48m more, with no earlier run to go by"]
    {
        assert_says(status["situation"].as_str().unwrap(), words);
    }
}

#[test]
fn a_later_plan_is_estimated_from_earlier_runs_of_the_same_model_and_then_from_its_own_sprints() {
    let rig = Rig::with(parts::cast(DIAMOND));
    assert_eq!(rig.run(&[]), 0);
    let (first, close) = (rig.cost(), Decimal::new(2, 2));
    assert_eq!(rig.status()["estimate"], Value::Null);

    rig.start(&["--gates", "all", "--dir", "second"]);
    let status = rig.gate("plan");
    assert_eq!(status["estimate"]["basis"], json!({"earlier_runs": 1}));
    assert!((total(&status) - first).abs() <= close, "{} against {first}", total(&status));
    rig.approve(&["plan", "contract", "build", "verdict"]);
    assert_eq!(rig.gate("contract")["estimate"]["basis"], "this_run");
    rig.cli(&["stop"]);

    rig.start(&["--gates", "all", "--dir", "third", "--model", "claude-sonnet-5-6"]);
    assert_eq!(rig.gate("plan")["estimate"]["basis"], "rough");
}

#[test]
fn status_and_the_header_give_the_finishing_time_while_work_goes_on() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| scene.usual().held(&held))).env("TZ", "UTC");
    let screen = rig.screen(&["--gates", "none"], terminal::WIDE);
    latch.reached();
    let clock = rig.status()["estimate"]["finishes"].as_str().unwrap()[11..16].to_owned();
    assert_says(&rig.cli(&["status"]), &format!("done around {clock}"));
    screen.see(" by ").see("roughly $");
    latch.release();
}
