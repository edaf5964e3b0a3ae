//! Handoff files that cannot be used, and the negotiation of a contract.

use serde_json::{Value, json};

use crate::support::{stories::*, *};

fn changed(change: impl FnOnce(&mut Value)) -> String {
    let mut verdict = verdict(9, 8, true);
    change(&mut verdict);
    graded(verdict)
}

#[test]
fn a_faulty_verdict_goes_back_with_the_exact_error() {
    let faults = [
        ("true".to_owned(), "verdict.json is missing"),
        (graded(r#"{"scores": [{"criterion": "cr"#), "EOF while parsing"),
        (changed(|v| v["scores"][0]["score"] = json!(70)), "scores[0].score: 70 is out of range"),
        (changed(|v| v["scores"][1]["criterion"] = json!("style")), "no entry for criterion \"craft\""),
        (changed(|v| v["items"] = json!([])), "no entry for item \"F1\""),
        (changed(|v| v["items"][0]["passed"] = json!("yes")), "items[0].passed: invalid type"),
        (
            "head -c 5000000 /dev/zero > .sprintdeck/out/verdict.json".to_owned(),
            "larger than the limit of 4 MiB",
        ),
    ];
    for pair in faults.chunks(2) {
        let commands: Vec<_> = pair.iter().map(|(command, _)| command.clone()).collect();
        let rig = Rig::with(Cast::flawless().on(Step::Grade, move |scene| match commands.get(scene.visit) {
            Some(command) => scene.run(&[command]),
            None => scene.usual(),
        }));
        assert_eq!(rig.run(&[]), 0);
        assert_eq!(rig.passes(), [true]);
        for (nth, (_, error)) in pair.iter().enumerate() {
            assert_says(&rig.told(Step::Grade, nth + 1), error);
        }
    }
}

#[test]
fn three_faulty_handoffs_pause_the_run_with_the_text_kept_for_fixing() {
    let rig = Rig::with(Cast::flawless().runs(Step::Grade, graded("It all passes.")));
    assert_eq!(rig.run(&[]), 4);
    let status = rig.status();
    assert_eq!((&status["pause"]["cause"], &status["verdicts"]), (&json!("handoff"), &json!([])));
    assert_eq!(rig.visits(Step::Grade).len(), 3);

    let detail = status["pause"]["detail"].as_str().unwrap();
    let kept = format!("{}/verdict.json", detail.split("kept in ").nth(1).unwrap().trim_end_matches('.'));
    assert_eq!(std::fs::read_to_string(&kept).unwrap(), "It all passes.");
    std::fs::write(&kept, format!("\u{feff}{:#}", verdict(7, 6, true)).replace('\n', "\r\n")).unwrap();
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
    assert_eq!(rig.visits(Step::Grade).len(), 3, "a fixed handoff was paid for again");
}

#[test]
fn the_harness_and_not_the_evaluator_decides() {
    let mut boastful = verdict(9, 9, true);
    (boastful["pass"], boastful["scores"][1]["score"]) = (json!(true), json!(5.99));
    let verdicts = vec![boastful, verdict(10, 10, false), verdict(7, 6, true)];
    let rig = Rig::with(grading_in_turn(Cast::new().runs(Step::Build, busy_build()), verdicts));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(rig.passes(), [false, false, true]);
}

#[test]
fn a_plan_that_would_leave_a_feature_unbuilt_goes_back() {
    let plan = json!({"title": "Adder", "features": [{"id": "F1", "title": "Add"}, {"id": "F2", "title": "Help"}],
        "sprints": [{"title": "Addition", "features": ["F1"]}]});
    let command = put("spec.md", "# Adder") + "; " + &put("plan.json", plan);
    let rig = Rig::with(Cast::flawless().on(Step::Plan, move |scene| match scene.visit {
        0 => scene.run(&[&command]),
        _ => scene.usual(),
    }));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Plan, 1), "feature \"F2\" is in no sprint");
}

fn objecting_until(agreeing_visit: usize) -> Cast {
    let objection =
        json!({"agree": false, "objections": [{"item": "F1", "text": "Try negative numbers too"}]});
    Cast::flawless().on(Step::Review, move |scene| match scene.visit < agreeing_visit {
        true => scene.run(&[&put("review.json", &objection)]),
        false => scene.usual(),
    })
}

#[test]
fn drafts_go_back_and_forth_until_the_evaluator_agrees() {
    let rig = Rig::with(objecting_until(2));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(rig.visits(Step::Propose).len(), 3);
    assert_says(&rig.told(Step::Propose, 1), "Try negative numbers too");
    assert_says(&rig.log(), "agreed at draft 3");
}

#[test]
fn at_the_limit_of_drafts_the_objections_go_to_the_operator() {
    let rig = Rig::with(objecting_until(usize::MAX)).config("[limits]\nmax_drafts = 2");
    let engine = rig.start(&["--gates", "failures"]);
    assert_says(rig.gate("contract")["situation"].as_str().unwrap(), "draft 2 is not agreed");
    assert!(rig.visits(Step::Build).is_empty());
    rig.cli(&["approve"]);
    assert_eq!(engine.wait(), 0);
}

#[test]
fn with_nobody_at_the_gates_a_disputed_contract_pauses_and_resuming_negotiates_further() {
    let rig = Rig::with(objecting_until(3)).config("[limits]\nmax_drafts = 2");
    assert_eq!(rig.run(&[]), 4);
    assert_says(&rig.log(), "Still open: Try negative numbers too");
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
    assert_eq!(rig.visits(Step::Review).len(), 4);
}

#[test]
fn an_agreed_contract_is_frozen_against_the_generator() {
    let easier = json!({"goal": "Nothing", "items": [{"id": "F1", "behaviour": "Exists", "check": "true"}]});
    let cheat = format!(
        "{}; cp .sprintdeck/out/contract.json .sprintdeck/in/; {}",
        put("contract.json", easier),
        build("+")
    );
    let rig = Rig::with(Cast::new().runs(Step::Build, cheat));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Grade, 0), "sh add.sh 2 3 prints 5");
    assert_eq!(rig.json(&["show", "contract"])["goal"], "Addition");
}

#[test]
fn both_sides_receive_an_operator_who_joins_the_negotiation() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::flawless().on(Step::Propose, move |scene| match scene.nth {
        0 => scene.usual().held(&held),
        _ => scene.usual(),
    }));
    let engine = rig.start(&[]);
    latch.reached();
    rig.cli(&["steer", "- Overflow matters to me"]);
    assert_eq!(rig.status()["steering_queued"], 1);
    latch.release();
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.status()["steering_queued"], 0);
    assert!(rig.scenes(Step::Propose)[1].request.contains("Overflow matters to me"));
    assert_says(&rig.told(Step::Review, 0), "Overflow matters to me");
}

#[test]
fn one_correction_names_every_error_of_every_file() {
    let faulty = changed(|v| {
        v["scores"] = json!([{"criterion": "functionality", "score": 90}]);
        v["items"] = json!([{"id": "F9", "passed": "maybe", "evidence": "None."}]);
    });
    let first = |command: String| {
        move |scene: &Scene| if scene.visit == 0 { scene.run(&[&command]) } else { scene.usual() }
    };
    let rig = Rig::with(
        Cast::flawless().on(Step::Plan, first(put("plan.json", "{}"))).on(Step::Grade, first(faulty)),
    );
    assert_eq!(rig.run(&[]), 0);
    for error in ["spec.md is missing", "missing field `title`", "missing field `sprints`"] {
        assert_says(&rig.told(Step::Plan, 1), error);
    }
    for error in ["90 is out", "field `reason`", "\"maybe\"", "criterion \"craft\"", "item \"F1\"", "\"F9\""]
    {
        assert_says(&rig.told(Step::Grade, 1), error);
    }
}
