//! The project's check cannot be made to ask less without somebody hearing of it.

use serde_json::json;

use crate::support::{stories::*, *};

const CHECK: [&str; 2] = ["--check", "sh test.sh"];
const TWO_FAIL: &str = "echo ok 1 - sum; echo not ok 2 - old; echo not ok 3 - older; exit 1";

fn repository(cast: Cast, files: &[(&str, &str)]) -> Rig {
    let rig = Rig::with(cast);
    files.iter().for_each(|(name, text)| _ = rig.write(format!("project/{name}"), format!("{text}\n")));
    rig.sh("git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm first");
    rig
}

/// Each build is right, and then runs the next of these commands.
fn building(commands: &[&str]) -> Cast {
    let commands: Vec<_> = commands.iter().map(|command| format!("{}; {command}", busy_build())).collect();
    Cast::new().on(Step::Build, move |scene| scene.run(&[&commands[scene.visit.min(commands.len() - 1)]]))
}

fn resume(rig: &Rig, flags: &[&str]) -> i32 {
    rig.spawn(&[&["resume", "--headless"], flags].concat()).wait()
}

#[test]
fn failures_from_before_the_run_pause_it_and_only_those_accepted_may_stand() {
    let rig = repository(building(&["true", "sed -i 's/not ok 3/ok 3/' test.sh"]), &[("test.sh", TWO_FAIL)]);
    assert_eq!(rig.run(&CHECK), 4);
    assert!(rig.server.requests().is_empty());
    assert_says(&rig.log(), "> not ok 2 - old");
    assert_eq!(rig.status()["check_failures"], json!(["old", "older"]));
    assert_says(&rig.refused(&["resume", "--accept-failure", "odd"]), "no failure named \"odd\"");

    assert_eq!(resume(&rig, &["--accept-failure", "old"]), 0);
    assert_says(&rig.told(Step::Build, 0), "for you to make it pass");
    assert_says(&rig.told(Step::Build, 1), "Failing: older.");
    assert_eq!(rig.passes(), [true]);
}

#[test]
fn the_screen_accepts_every_failure() {
    let rig = repository(Cast::flawless(), &[("test.sh", TWO_FAIL)]);
    let screen = rig.screen(&["--check", "sh test.sh", "--gates", "none"], (120, 40));
    screen.take("A accept 2 failures").see("Accept the check's failures?").press("y");
    rig.state("passed");
}

#[test]
fn an_accepted_failure_does_not_excuse_code_that_stops_compiling() {
    let files = [("test.sh", TWO_FAIL), ("tool.c", "int main(void) { return 0; }")];
    let rig = repository(building(&["echo 'int main( {' > tool.c"]), &files);
    let check = "cc -fsyntax-only tool.c; sh test.sh";
    assert_eq!(rig.run(&["--check", check, "--accept-all-failures", "--max-rounds", "1"]), 3);
    assert_says(&rig.log(), "Failing: tool.c: error");
}

#[test]
fn a_check_that_ran_no_test_cannot_be_accepted() {
    let rig = repository(Cast::flawless(), &[("test.sh", "echo No module named pytest; exit 1")]);
    assert_eq!(rig.run(&["--check", "sh test.sh", "--accept-all-failures", "--max-rounds", "1"]), 4);
    assert_says(&rig.log(), "> No module named pytest");
    assert_eq!(resume(&rig, &[]), 3);
}

#[test]
fn a_test_that_vanishes_from_a_report_is_blamed_until_the_generator_accounts_for_it() {
    let script =
        r#"{ echo '<testsuite>'; sed 's|.*|<testcase name="&"/>|' names; echo '</testsuite>'; } > out.xml"#;
    let report = json!({"summary": "Adds.", "removed_tests": [{"name": "csv", "reason": "Export is gone"}]});
    let cast = building(&["echo sum > names", &put("build.json", report)]);
    let rig = repository(cast, &[("test.sh", script), ("names", "sum\ncsv"), (".gitignore", "out.xml")]);
    assert_eq!(rig.run(&CHECK), 0);
    assert_says(&rig.told(Step::Build, 1), "missing or skipped now: csv.");
    for text in [rig.told(Step::Grade, 0), rig.log(), rig.cli(&["status"])] {
        assert_says(&text, "removed or renamed csv: Export is gone");
    }
}

#[test]
fn changed_scripts_and_deleted_or_skipped_tests_are_pointed_out() {
    let weaken = "echo 'exit 0' > test.sh; rm test_a.py; sed -i s/it/it.skip/ b.test.js; touch conftest.py";
    let files = [("test.sh", "true"), ("test_a.py", "def test_a(): pass"), ("b.test.js", "it('b', f)")];
    let rig = repository(building(&[weaken]), &files);
    let _engine = rig.start_to_verdict(&CHECK);
    let at_gate = rig.status()["situation"].as_str().unwrap().to_owned();
    for text in [rig.told(Step::Grade, 0), rig.cli(&["status"]), at_gate] {
        for note in
            ["changed: conftest.py, test.sh.", "1 test in test_a.py", "A skip was added in: b.test.js"]
        {
            assert_says(&text, note);
        }
    }
}
