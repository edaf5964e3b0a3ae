//! `replay`, and the suite that it writes.

use super::*;

#[test]
fn replay_runs_the_checks_on_any_handoff_with_no_model() {
    let rig = second_sprint(&[build("*"), busy_build()], &[graded(verdict(9, 8, true))]);
    assert_eq!(rig.run(&[]), 0);
    let requests = rig.server.requests().len();
    assert_says(&rig.cli(&["replay"]), "pass  5/sum.sh  Prints the sum\n1 of 1 check passed at ");
    let broken = rig.try_cli(&["replay", "--at", "8", "--json"]);
    let printed: Value = broken.stdout.parse().unwrap();
    assert_eq!((broken.code, &printed["passed"]), (3, &json!(false)));
    assert_says(printed["results"][0]["output"].as_str().unwrap(), "2 + 3 is not 5");
    assert_eq!(rig.server.requests().len(), requests);
}

#[test]
fn the_saved_suite_runs_in_the_project_without_sprintdeck() {
    let rig = Rig::with(Cast::flawless().runs(Step::Grade, proving(true)));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.cli(&["replay", "--save", "project/tests/acceptance"]), "Wrote 1 check.");
    assert_says(&rig.refused(&["replay", "--save", "project/tests"]), "is not empty");
    rig.sh("tests/acceptance/bin/check");
    assert_says(&rig.sh("echo 'echo 0' > add.sh; ! tests/acceptance/bin/check 2>&1"), "2 + 3 is not 5");
}

#[test]
fn a_run_with_no_checks_says_so() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.refused(&["replay"]), "this run has no saved checks");
}
