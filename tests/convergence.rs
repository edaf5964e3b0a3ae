//! What keeps the loop from going round for ever: the ledger, the project's check and the stall guards.

use serde_json::{Value, json};

use crate::support::{stories::*, *};

fn busy() -> Cast {
    Cast::new().runs(Step::Build, busy_build())
}

fn finding(title: &str) -> Value {
    json!({"title": title, "detail": format!("All about: {title}")})
}

fn fixing(id: &str, mut verdict: Value) -> Value {
    verdict["fixed"] = json!([id]);
    verdict
}

fn ledger(rig: &Rig) -> Vec<String> {
    let entries = rig.json(&["show", "findings"]);
    let line = |entry: &Value| {
        format!("{} {} x{}", entry["id"].as_str().unwrap(), entry["status"].as_str().unwrap(), entry["times"])
    };
    entries.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn findings_are_new_repeated_fixed_or_dismissed_permanently() {
    let reworded = json!({"id": "N1", "title": "Still crashes", "detail": "As before"});
    let rig = Rig::with(grading_in_turn(
        busy(),
        vec![
            with_findings(
                verdict(2, 8, true),
                json!([finding("Crash"), finding("No colour"), finding("Slow")]),
            ),
            fixing(
                "N3",
                with_findings(verdict(4, 8, true), json!([reworded, finding("no colour!"), finding("Typo")])),
            ),
        ],
    ));
    rig.start_to_verdict(&[]);
    assert_eq!(ledger(&rig), ["N1 new x1", "N2 new x1", "N3 new x1"]);
    rig.cli(&["override", "--dismiss", "N2", "--reason", "It is a script"]);
    rig.gate("verdict");
    assert_eq!(ledger(&rig), ["N1 repeated x2", "N2 dismissed x1", "N3 fixed x1", "N4 new x1"]);
    for told in [rig.told(Step::Build, 1), rig.told(Step::Grade, 1)] {
        assert_says(&told, "All about: Crash");
        assert_says(&told, "`N2` No colour: It is a script");
    }

    rig.cli(&["regrade"]);
    rig.gate("verdict");
    assert_eq!(
        ledger(&rig),
        ["N1 repeated x2", "N2 dismissed x1", "N3 fixed x1", "N4 new x1"],
        "a regrade counted twice"
    );
    rig.cli(&["override", "--reopen", "N3", "--reason", "It is slow for me"]);
    rig.gate("verdict");
    assert_says(&rig.told(Step::Build, 2), "All about: Slow");
}

#[test]
fn a_finding_beyond_the_contract_carries_over_and_a_regression_fails_the_round() {
    let (mut wish, mut broken) = (finding("No help text"), finding("Sprint one broke"));
    (wish["beyond_contract"], broken["regression"]) = (json!(true), json!(true));
    let rig = Rig::with(grading_in_turn(
        busy().runs(Step::Plan, plan_of(2)),
        vec![
            with_findings(verdict(9, 8, true), json!([wish])),
            with_findings(verdict(9, 8, true), json!([broken])),
            fixing("N2", verdict(9, 8, true)),
        ],
    ));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(rig.passes(), [true, false, true]);
    assert_eq!(ledger(&rig), ["N1 new x1", "N2 fixed x1"]);
    assert_says(&rig.told(Step::Build, 1), "No help text");
    assert_eq!(rig.json(&["show", "contract"])["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_new_failure_of_the_check_goes_straight_back_to_the_generator() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| {
        scene.run(&[&build(if scene.told.contains("the sum is -1") { "+" } else { "-" })])
    }));
    assert_eq!(rig.run(&["--check", r#"s=$(sh add.sh 2 3); echo "the sum is $s"; [ $s = 5 ]"#]), 0);
    assert_eq!(rig.passes(), [true], "a commit that failed its check was graded");
    assert_eq!(rig.status()["verdicts"][0]["round"], 2);
}

#[test]
fn a_failure_from_before_the_run_is_not_blamed_but_one_beside_it_is() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| {
        let tests = if scene.visit == 0 {
            "echo 'FAILED test_new in 2ms' > more"
        } else {
            "echo 'test_new ok' > more"
        };
        scene.run(&[&format!("{tests}; {}", build("+"))])
    }));
    rig.sh("git init -q; echo 'echo FAILED test_old in $$ms; cat more; exit 1' > test.sh; touch more; git add .; \
        git -c user.name=t -c user.email=t@example.com commit -qm first");
    assert_eq!(rig.run(&["--check", "sh test.sh", "--accept-failure", "test_old"]), 0);
    assert_says(&rig.told(Step::Build, 0), "already failed before");
    assert_says(&rig.told(Step::Build, 1), "FAILED test_new");
    assert_eq!((rig.visits(Step::Build).len(), rig.passes()), (2, vec![true]));
}

#[test]
fn flat_scores_pause_the_run_until_the_operator_continues() {
    let failing = verdict(4, 8, false);
    let verdicts = vec![failing.clone(), failing.clone(), failing.clone(), failing, verdict(9, 8, true)];
    let rig = Rig::with(grading_in_turn(busy(), verdicts));
    assert_eq!(rig.run(&[]), 4);
    assert_says(&rig.log(), "have not moved for three rounds");
    assert_eq!(rig.passes().len(), 3);
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
}

#[test]
fn a_rework_that_changes_nothing_and_fails_again_pauses_the_run() {
    let rising = (1..6).map(|score| verdict(score, 8, false)).collect();
    let rig = Rig::with(grading_in_turn(Cast::new().runs(Step::Build, build("-")), rising));
    assert_eq!(rig.run(&[]), 4);
    assert_says(&rig.log(), "the same files as round 1");
    assert_eq!(rig.visits(Step::Build).len(), 2);
}

fn alternating() -> Cast {
    Cast::new().on(Step::Build, |scene| scene.run(&[&build(["-", "*"][scene.visit % 2])]))
}

#[test]
fn a_build_that_returns_to_failed_files_pauses_before_it_is_graded() {
    let verdicts = vec![verdict(2, 8, false), verdict(4, 8, false), verdict(9, 8, true)];
    let rig = Rig::with(grading_in_turn(alternating(), verdicts));
    assert_eq!(rig.run(&[]), 4);
    assert_says(&rig.log(), "went back to the files of round 1");
    assert_eq!(rig.passes(), [false, false]);
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
}

#[test]
fn a_design_run_may_return_to_a_round_that_passed() {
    let mut pass = verdict(9, 8, true);
    pass["items"] = json!([]);
    let rig = Rig::with(grading_in_turn(alternating(), vec![pass]));
    assert_eq!(rig.run(&["--mode", "design", "--max-rounds", "4"]), 0);
    assert_eq!(rig.passes(), [true; 4]);
}

#[test]
fn three_features_in_a_row_that_pass_nothing_pause_the_run() {
    let rig = Rig::with(busy().runs(Step::Plan, format!("echo true > init.sh; {}", plan_of(5))));
    assert_eq!(rig.run(&["--mode", "features", "--max-rounds", "2"]), 4);
    assert_says(&rig.log(), "3 features in a row");
    assert_eq!(rig.visits(Step::Build).len(), 6);
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 3);
}

#[test]
fn a_check_that_cannot_be_run_pauses_before_anything_is_spent() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.visit {
        0 => scene.run(&[&build("+")]),
        _ => scene.run(&[&format!("echo true > check; chmod +x check; {}", build("+"))]),
    }));
    rig.sh("git init -q; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first");
    assert_eq!(rig.run(&["--check", "./check"]), 4);
    assert_says(&rig.log(), "./check: No such file or directory");
    assert!(rig.server.requests().is_empty());

    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
    assert_eq!(rig.status()["verdicts"][0]["round"], 2);
}
