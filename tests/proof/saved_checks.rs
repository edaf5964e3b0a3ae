//! From the evaluator's hand to the replay after every build.

use super::*;

fn build_calling_outdated(operator: &str, name: &str) -> String {
    format!(
        "{}; {}",
        build(operator),
        put("build.json", json!({"summary": "It multiplies now.", "outdated": [name]}))
    )
}

#[test]
fn a_regression_goes_back_with_no_grading_however_the_generator_edits_its_copy() {
    let cheat = format!("{}; echo true > .sprintdeck/checks/5/sum.sh", build("*"));
    let honest = format!("{}; echo more > notes; .sprintdeck/bin/check", build("+"));
    let rig = second_sprint(&[cheat, honest], &[graded(verdict(9, 8, true))]);
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(kinds(&rig), "build grade build replay build replay grade");
    let told = rig.told(Step::Build, 2);
    ["`5/sum.sh`, from sprint 1: Prints the sum", "2 + 3 is not 5"]
        .iter()
        .for_each(|words| assert_says(&told, words));
    assert!(rig.scenes(Step::Build).last().unwrap().results.iter().all(|result| !result.failed));
    assert_says(&rig.log(), "Saved checks: 1 failure, so the build goes back: 5/sum.sh.");
    assert_eq!(proof(&rig, &["proven", "by_eye", "saved_checks"]), [1, 1, 1]);
    assert_says(&rig.told(Step::Grade, 1), "walk through the whole product");
    assert!(!rig.told(Step::Grade, 0).contains("walk through the whole product"));
    assert_says(&rig.cli(&["report", "--out", "-"]), "proven by 5&#x2f;sum.sh");
}

#[test]
fn a_regression_that_stays_is_never_delivered() {
    let rig = second_sprint(&[build("*")], &[graded(verdict(9, 8, true))]);
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    assert_eq!((rig.passes(), rig.sh("sh add.sh 2 3")), (vec![true], "5\n".to_owned()));
}

#[test]
fn a_rework_is_graded_only_on_what_no_check_has_proven() {
    let mut silent = verdict(9, 8, true);
    silent["items"] = json!([]);
    let list = format!("cat .sprintdeck/in/items.json; {}", graded(silent));
    let cast = in_turn(Cast::new(), Step::Build, &[build("-"), build("*"), build("+")]);
    let rig = Rig::with(in_turn(cast, Step::Grade, &[proving(false), list]));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(kinds(&rig), "build grade build replay build replay grade");
    assert_eq!(rig.scenes(Step::Grade).last().unwrap().result().trim(), "[]");
    assert_says(&rig.told(Step::Grade, 1), "Saved checks have just proven `F1`");
    assert_eq!(rig.json(&["show", "verdict"])["items"][0]["proof"]["file"], "5/sum.sh");
}

#[test]
fn a_check_that_contradicts_its_claim_is_flaky_or_is_missing_goes_back() {
    let claiming = |source: &str| {
        format!("{}; {}", save("sum.sh", source), graded(with_check(verdict(9, 8, true), "sum.sh")))
    };
    let once = r#"mkdir "$HOME/ran""#;
    let cases = [
        (
            claiming("echo wrong; exit 1"),
            "check sum.sh fails on a clean checkout with no data, but you report that F1 holds",
        ),
        (
            format!("touch evaluators-own; {}", claiming("test -e evaluators-own")),
            "fails on a clean checkout",
        ),
        (claiming("if then fi ("), "check sum.sh cannot be run"),
        (
            format!("{}; {}", save("sum.sh", "true"), graded(with_check(verdict(9, 8, false), "sum.sh"))),
            "passes on a clean checkout, but you report F1 as a fault",
        ),
        (graded(with_check(verdict(9, 8, true), "other.sh")), "which is no check file in"),
        (
            format!(
                "{}; {}; {}",
                save("a.sh", once),
                save("sum.sh", r#"test -d "$HOME/ran""#),
                graded({
                    let mut verdict = with_check(verdict(9, 8, true), "sum.sh");
                    verdict["findings"] = json!([{"title": "Other", "detail": "Seen.", "check": "a.sh"}]);
                    verdict
                })
            ),
            "check sum.sh",
        ),
    ];
    for (first, error) in cases {
        let rig = Rig::with(in_turn(Cast::flawless(), Step::Grade, &[first, proving(true)]));
        assert_eq!(rig.run(&[]), 0);
        assert_says(&rig.told(Step::Grade, 1), error);
        assert_eq!((rig.passes(), proof(&rig, &["proven", "saved_checks"])), (vec![true], vec![1, 1]));
    }
}

#[test]
fn an_item_whose_own_check_keeps_failing_fails_and_the_run_continues() {
    let rig = Rig::with(Cast::new().runs(Step::Grade, proving(true)));
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    assert_says(&rig.cli(&["show", "verdict"]), "its own check fails on a clean checkout");
    assert_eq!(proof(&rig, &["failing", "saved_checks"]), [1, 0]);
}

#[test]
fn a_check_that_passed_before_the_work_guards_and_proves_nothing() {
    let rig = second_sprint(&[busy_build()], &[proving(true)]);
    assert_eq!(rig.run(&[]), 0);
    let guards: Vec<_> = rig
        .json(&["show", "checks"])
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["guard"] == true)
        .collect();
    assert_eq!((guards, proof(&rig, &["proven", "by_eye"])), (vec![false, true], vec![1, 1]));
}

#[test]
fn nor_does_one_that_covers_only_part_of_its_item() {
    let mut verdict = with_check(verdict(9, 8, true), "sum.sh");
    verdict["items"][0]["partial"] = json!(true);
    let rig = Rig::with(
        Cast::flawless().runs(Step::Grade, format!("{}; {}", save("sum.sh", SUM), graded(verdict))),
    );
    assert_eq!((rig.run(&[]), proof(&rig, &["proven", "by_eye", "saved_checks"])), (0, vec![0, 1, 1]));
}

#[test]
fn an_item_that_a_check_covers_in_part_comes_back_with_the_checks_result() {
    let mut failing = with_check(verdict(9, 2, true), "sum.sh");
    failing["items"][0]["partial"] = json!(true);
    let gradings = [format!("{}; {}", save("sum.sh", SUM), graded(failing)), graded(verdict(9, 8, true))];
    let cast = Cast::new().runs(Step::Build, busy_build());
    let rig = Rig::with(cast.on(Step::Grade, move |scene| scene.run(&[&gradings[scene.visit]])));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Grade, 1), "- `F1`: `5/sum.sh` passes");
}

#[test]
fn the_evaluator_rules_on_a_check_that_the_generator_calls_outdated() {
    let ruling = |retire| {
        let mut verdict = verdict(9, 8, true);
        verdict["outdated"] =
            json!([{"check": "5/sum.sh", "retire": retire, "reason": "Sprint 2 multiplies."}]);
        graded(verdict)
    };
    let builds = [build_calling_outdated("*", "nope.sh"), build_calling_outdated("*", "sum.sh")];
    for (gradings, code, said) in [
        (vec![ruling(true)], 0, "Retired as outdated: 5/sum.sh"),
        (vec![ruling(false)], 3, "The saved check 5/sum.sh fails"),
        (vec![graded(verdict(9, 8, true))], 3, "`outdated` has no ruling on the check 5/sum.sh"),
    ] {
        let rig = second_sprint(&builds, &gradings);
        assert_eq!(rig.run(&["--max-rounds", "1"]), code);
        assert_says(&rig.told(Step::Build, 2), r#"outdated names "nope.sh", which is no saved check"#);
        assert_says(&rig.told(Step::Grade, 1), "2 + 3 is not 5");
        assert_says(&rig.log(), said);
        assert_eq!(proof(&rig, &["saved_checks"]), [u64::from(code > 0)]);
    }
}

#[test]
fn the_operators_rulings_decide_which_checks_bind() {
    // A failure that the operator accepted holds up no later sprint.
    let cast = Cast::new()
        .runs(Step::Plan, plan_of(2))
        .runs(Step::Build, format!("echo x >> notes; {}", build("-")));
    let rig = Rig::with(in_turn(cast, Step::Grade, &[proving(false), graded(verdict(9, 8, true))]));
    let engine = rig.start_to_verdict(&[]);
    rig.cli(&["override", "--pass-item", "F1", "--reason", "It is meant to subtract"]);
    rig.approve(&["verdict"]);
    assert_eq!((engine.wait(), kinds(&rig)), (0, "build grade build replay grade".to_owned()));

    // An item that the operator failed is not proven by the check that missed the fault.
    let rig = Rig::with(in_turn(
        Cast::new().runs(Step::Build, busy_build()),
        Step::Grade,
        &[proving(true), graded(verdict(9, 8, true))],
    ));
    rig.start_to_verdict(&[]);
    rig.cli(&["override", "--fail-item", "F1", "--reason", "Try negative numbers"]);
    rig.wait_status("the second verdict", |status| status["verdicts"][1].is_object());
    assert_says(&rig.told(Step::Grade, 1), "## Items to check");
    assert_eq!(proof(&rig, &["proven", "by_eye"]), [0, 1]);
}
