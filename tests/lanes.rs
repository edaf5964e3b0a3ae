//! Commands, money and messages reach the run, sprint, lane and agent that they were meant for.

use serde_json::{Value, json};

use crate::support::{stories::*, *};

fn edit_plan(rig: &Rig, edit: impl FnOnce(&mut Value)) -> Output {
    let mut plan = rig.json(&["show", "plan"]);
    edit(&mut plan);
    rig.write("plan.json", plan.to_string());
    rig.try_cli(&["edit", "plan", "--file", "plan.json"])
}

fn labels(rig: &Rig) -> Vec<String> {
    let steps = rig.json(&["timeline", "--json"]);
    let label =
        |step: &Value| format!("{} {}.{}", step["kind"].as_str().unwrap(), step["sprint"], step["round"]);
    steps.as_array().unwrap().iter().map(label).collect()
}

#[test]
fn a_sprint_that_is_moved_keeps_its_contract_and_the_other_gets_its_own() {
    for keeps_ids in [true, false] {
        let rig = Rig::with(Cast::new().runs(Step::Plan, plan_of(2)));
        let engine = rig.start_to_verdict(&[]);
        edit_plan(&rig, |plan| {
            let sprints = plan["sprints"].as_array_mut().unwrap();
            sprints.reverse();
            sprints.iter_mut().filter(|_| !keeps_ids).for_each(|sprint| sprint["id"] = Value::Null);
        })
        .ok();
        rig.cli(&["gates", "none"]);
        assert_eq!(engine.wait(), 0);
        assert_eq!(
            labels(&rig)[5..],
            ["build 2.2", "grade 2.2", "propose 1.1", "review 1.1", "build 1.1", "grade 1.1"]
        );
        assert_says(&rig.told(Step::Propose, 1), "Feature 2");
    }
}

#[test]
fn a_feature_added_to_the_sprint_in_hand_gets_a_new_contract_and_that_sprint_cannot_be_removed() {
    let rig = Rig::with(Cast::flawless().runs(Step::Plan, plan_of(2)));
    let engine = rig.start_to_verdict(&[]);
    let removed = edit_plan(&rig, |plan| {
        plan["sprints"] = json!([{"id": "S2", "title": "All", "features": ["F1", "F2"]}])
    });
    assert_says(&removed.stderr, "work has begun on sprint 1 (Sprint 1), so it must stay in the plan");
    edit_plan(&rig, |plan| plan["sprints"] = json!([{"id": "S1", "title": "All", "features": ["F1", "F2"]}]))
        .ok();
    assert_eq!(rig.status()["actions"]["allowed"]["approve"], "accept, on to a new contract");
    rig.cli(&["gates", "none"]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(labels(&rig)[5..], ["propose 1.2", "review 1.2", "build 1.2", "grade 1.2"]);
    assert_says(&rig.told(Step::Propose, 1), "Feature 2");
}

#[test]
fn budget_changes_the_only_live_run_and_asks_when_another_is_unfinished() {
    let rig = Rig::with(Cast::flawless());
    let _live = rig.start(&["--gates", "all"]);
    let live = rig.gate("plan")["id"].as_str().unwrap().to_owned();
    assert_eq!(rig.run(&["--dir", "finished"]), 0);
    assert_says(&rig.try_cli(&["budget", "5"]).stderr, &format!("Run {live} is the only live one"));
    assert_eq!(rig.json(&["status", "--json", "--run", &live])["budget_usd"], "5");
    assert_eq!(rig.status()["budget_usd"], "50");

    assert_eq!(rig.run(&["--dir", "paused", "--budget", "0.001"]), 4);
    assert_says(&rig.refused(&["budget", "7"]), "hint: Say which with --run ID");
}

#[test]
fn steering_waits_for_the_agent_that_it_was_meant_for() {
    let rig = Rig::new();
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract"]);
    rig.gate("build");
    assert_says(&rig.cli(&["steer", "Keep it to one line"]), "Queued for the generator");
    assert_says(&rig.cli(&["steer", "--to", "evaluator", "Try zero"]), "Queued for the evaluator");
    assert_says(&rig.refused(&["steer", "--to", "planner", "More"]), "the planner has finished");
    rig.cli(&["gates", "none"]);
    assert_eq!(engine.wait(), 0);
    let heard = |step, words| rig.scenes(step).iter().any(|scene| scene.request.contains(words));
    assert_eq!(
        [heard(Step::Build, "Keep it to one line"), heard(Step::Grade, "Keep it to one line")],
        [true, false]
    );
    assert_eq!([heard(Step::Build, "Try zero"), heard(Step::Grade, "Try zero")], [false, true]);
}

#[test]
fn a_lane_waits_for_money_that_another_only_holds() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::new().on(Step::Grade, move |scene| match (scene.visit, scene.replies) {
        (1, 0) => scene.usual().held(&held),
        _ => scene.usual(),
    }));
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract", "build"]);
    rig.gate("verdict");
    rig.cli(&["pause"]);
    rig.cli(&["override", "--score", "craft=7", "--reason", "Tidy enough"]);
    // Enough for the rest of the run, and less than the audit's one request may take.
    rig.cli(&["budget", &(rig.cost() + rust_decimal::Decimal::new(3, 1)).to_string()]);
    let calibration = rig.spawn(&["calibrate", "--yes"]);
    latch.reached();
    rig.cli(&["resume", "--detach", "--gates", "none"]);
    wait_until("the build's brief", || rig.cli(&["log"]).contains("build sprint 1, round 2"));
    assert_eq!((rig.status()["state"].as_str(), rig.visits(Step::Build).len()), (Some("running"), 1));
    latch.release();
    assert_eq!((calibration.wait(), engine.wait()), (0, 0));
    assert!(!rig.log().contains("Paused (budget)"), "{}", rig.log());
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn a_rewind_leaves_the_old_branch_as_it_was() {
    let rig = Rig::with(Cast::new().runs(Step::Plan, plan_of(2)));
    rig.cli(&rig.run_args(&["--detach"]));
    rig.approve(&["plan", "contract", "build"]);
    rig.gate("verdict");
    rig.cli(&["override", "--pass", "--reason", "Good enough"]);
    let later = rig.gate("contract")["gate"]["step"].to_string();
    rig.cli(&["rewind", "5"]);
    rig.cli(&["override", "--fail", "--reason", "On second thoughts"]);
    rig.gate("build");
    assert_eq!(rig.passes(), [false]);
    rig.cli(&["rewind", &later]);
    assert_eq!(rig.passes(), [true], "the second sprint stands on a round that failed");
}

#[test]
fn the_gate_says_what_approving_will_do() {
    let rig = Rig::new();
    let engine = rig.start(&["--gates", "all", "--mode", "design", "--max-rounds", "1"]);
    assert_eq!(rig.gate("build")["actions"]["allowed"]["approve"], "approve, on to grading");
    rig.cli(&["approve"]);
    let status = rig.gate("verdict");
    assert_eq!(status["gates"], json!([status["gate"]]));
    assert_says(&rig.cli(&["status"]), "accept, deliver the best, end as failed");
    rig.cli(&["approve"]);
    assert_eq!(engine.wait(), 3);
}
