//! What a finding's severity does, and what it takes to close one.

use super::*;

fn finding(severity: &str) -> Value {
    json!({"title": "It deletes the notes", "detail": "Seen twice.", "severity": severity, "beyond_contract": true})
}

fn reporting(finding: Value) -> String {
    graded(with_findings(verdict(9, 8, true), json!([finding])))
}

fn status_of_the_finding(rig: &Rig) -> Value {
    rig.json(&["show", "findings"])[0]["status"].clone()
}

#[test]
fn a_serious_finding_fails_the_round_even_beyond_the_contract() {
    for (severity, code) in [("blocker", 3), ("major", 3), ("minor", 0)] {
        let rig = Rig::with(Cast::flawless().runs(Step::Grade, reporting(finding(severity))));
        assert_eq!(rig.run(&["--max-rounds", "1"]), code, "{severity}");
        assert_says(&rig.log(), &format!("Finding N1 ({severity}): It deletes the notes"));
        assert_says(&rig.cli(&["status"]), "0 items proven, 1 judged by eye, 1 open finding, 0 saved checks");
    }
}

#[test]
fn silence_about_a_serious_finding_goes_back_and_then_leaves_it_open() {
    let (silent, mut fixed) = (graded(verdict(9, 8, true)), verdict(9, 8, true));
    fixed["fixed"] = json!(["N1"]);
    for (answer, code, status) in [(silent.clone(), 3, "unconfirmed"), (graded(fixed), 0, "fixed")] {
        let gradings = [reporting(finding("major")), silent.clone(), answer];
        let rig = Rig::with(in_turn(Cast::new().runs(Step::Build, busy_build()), Step::Grade, &gradings));
        assert_eq!(rig.run(&["--max-rounds", "2"]), code);
        assert_says(
            &rig.told(Step::Grade, 2),
            "finding N1 (It deletes the notes) is serious and unconfirmed",
        );
        assert_eq!(status_of_the_finding(&rig), status);
    }
}

#[test]
fn a_grading_that_is_done_again_settles_no_serious_finding() {
    let gradings = [reporting(finding("major")), reporting(finding("minor")), graded(verdict(9, 8, true))];
    let rig = Rig::with(in_turn(Cast::new().runs(Step::Build, busy_build()), Step::Grade, &gradings));
    rig.start_to_verdict(&[]);
    rig.approve(&["verdict"]);
    rig.gate("verdict");
    rig.cli(&["regrade"]);
    rig.gate("verdict");
    assert_eq!(rig.passes(), [false, true, false]);
}

#[test]
fn a_finding_with_a_check_is_fixed_when_that_passes_and_no_sooner() {
    let checked = |severity| {
        let mut finding = finding(severity);
        finding["check"] = json!("notes.sh");
        format!("{}; {}", save("notes.sh", "test -e notes"), reporting(finding))
    };
    let builds = [build("+"), busy_build(), format!("touch notes; {}", build("+"))];
    let rig = Rig::with(in_turn(
        in_turn(Cast::new(), Step::Build, &builds),
        Step::Grade,
        &[checked("blocker"), graded(verdict(9, 8, true))],
    ));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(
        (kinds(&rig).as_str(), status_of_the_finding(&rig)),
        ("build grade build replay build replay grade", json!("fixed"))
    );
    assert_says(&rig.told(Step::Grade, 1), "## What earlier gradings asked for");

    // The check of a minor one holds nothing up, and outranks the evaluator's word.
    let mut wishful = verdict(9, 8, true);
    wishful["fixed"] = json!(["N1"]);
    let cast = Cast::new().runs(Step::Plan, plan_of(2)).runs(Step::Build, busy_build());
    let rig = Rig::with(in_turn(cast, Step::Grade, &[checked("minor"), graded(wishful)]));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(
        (status_of_the_finding(&rig), proof(&rig, &["open_findings", "failing_checks"])),
        (json!("new"), vec![1, 1])
    );
}

#[test]
fn a_regrade_cannot_lose_a_serious_finding_and_the_operator_can_dismiss_it() {
    let rig = Rig::with(in_turn(
        Cast::flawless(),
        Step::Grade,
        &[reporting(finding("blocker")), graded(verdict(9, 8, true))],
    ));
    let engine = rig.start_to_verdict(&[]);
    rig.cli(&["regrade"]);
    let status = rig.wait_status("the second verdict", |status| {
        status["verdicts"][1].is_object() && status["gate"].is_object()
    });
    assert_says(status["situation"].as_str().unwrap(), "1 blocker: It deletes the notes");
    rig.cli(&["override", "--dismiss", "N1", "--reason", "It is meant to"]);
    assert_eq!((engine.wait(), status_of_the_finding(&rig)), (0, json!("dismissed")));
}

#[test]
fn the_generator_is_given_a_findings_detail_once_after_each_grading() {
    let gradings = [reporting(finding("minor")), graded(verdict(4, 8, true)), graded(verdict(9, 8, true))];
    let cast = Cast::new().runs(Step::Plan, plan_of(2)).runs(Step::Build, busy_build());
    let rig = Rig::with(in_turn(cast, Step::Grade, &gradings));
    assert_eq!(rig.run(&["--parallel", "1"]), 0);
    let briefs = [rig.told(Step::Propose, 1), rig.told(Step::Build, 1), rig.told(Step::Build, 2)];
    let named = briefs.map(|brief| (brief.contains("It deletes the notes"), brief.contains("Seen twice.")));
    assert_eq!(named, [(true, true), (true, false), (true, true)]);
}
