//! Criteria that change during a run, from an editor and from the command line.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// A run that will wait at its verdicts and at no other gate.
fn at_a_verdict(cast: Cast) -> (Rig, Process) {
    let rig = Rig::with(cast).config("[gates]\nverdict = 'always'");
    let engine = rig.start(&[]);
    (rig, engine)
}

/// Its verdict fails on functionality 5 alone.
fn middling() -> Cast {
    Cast::flawless().runs(Step::Grade, graded(verdict(5, 8, true)))
}

fn save_by_rename(rig: &Rig, text: &str) {
    fs::rename(rig.write("criteria.toml~", text), &rig.criteria).unwrap();
}

fn version(rig: &Rig, number: u32) -> Value {
    rig.wait_status("a new version", |status| status["criteria_version"] == number)
}

#[test]
fn a_saved_threshold_recomputes_the_open_verdict_without_a_model() {
    let (rig, engine) = at_a_verdict(middling());
    assert_eq!(rig.gate("verdict")["verdicts"][0]["passed"], false);
    save_by_rename(&rig, &CRITERIA.replace("threshold = 7", "threshold = 5"));
    let verdict = &version(&rig, 2)["verdicts"][0];
    assert_eq!(
        [&verdict["passed"], &verdict["stale"], &verdict["criteria_version"]],
        [&json!(true), &json!(false), &json!(2)]
    );
    rig.cli(&["approve"]);
    assert_eq!((engine.wait(), rig.visits(Step::Grade).len()), (0, 1));
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_inotify_left_an_engine_starts_and_sees_saves() {
    for limit in ["max_inotify_instances", "max_inotify_watches"] {
        let rig = Rig::with(middling());
        // The limit is that of a new user namespace, so the machine's own stays as it is.
        let script = format!("echo 0 > /proc/sys/user/{limit} && exec \"$@\"");
        let limited = ["--map-root-user", "sh", "-c", &script, "sh", BINARY];
        let args = [&limited[..], &rig.run_args(&["--detach", "--gates", "failures"])].concat();
        Output::of(&mut rig.command("unshare", &args)).ok();
        rig.gate("verdict");
        save_by_rename(&rig, &CRITERIA.replace("threshold = 7", "threshold = 5"));
        assert_eq!(version(&rig, 2)["verdicts"][0]["passed"], true);
        rig.write("criteria.toml", CRITERIA);
        assert_eq!(version(&rig, 3)["verdicts"][0]["passed"], false);
    }
}

#[test]
fn a_broken_save_is_shown_and_the_last_good_version_holds() {
    let (rig, _engine) = at_a_verdict(middling());
    rig.gate("verdict");
    let broken = CRITERIA.replace("threshold = 7", "threshold = 50");
    rig.write("criteria.toml", &broken);
    let at_fault = |status: &Value| {
        status["criteria_fault"].as_str().is_some_and(|fault| fault.contains("criteria.toml:7: 50"))
    };
    assert_eq!(rig.wait_status("the fault", at_fault)["criteria_version"], 1);
    assert!(rig.cli(&["criteria"]).contains("threshold 7"));
    assert_eq!(rig.try_cli(&["criteria", "set", "craft", "--weight", "2"]).code, 2);
    assert_eq!(fs::read_to_string(&rig.criteria).unwrap(), broken);
    save_by_rename(&rig, CRITERIA);
    assert_eq!(
        rig.wait_status("the repair", |status| status["criteria_fault"].is_null())["criteria_version"],
        1
    );
}

#[test]
fn new_wording_makes_the_verdict_stale_until_the_commit_is_regraded() {
    let (rig, _engine) = at_a_verdict(middling());
    let commit = rig.gate("verdict")["commit"].clone();
    let said = rig.cli(&["criteria", "set", "craft", "--description", "The script has a usage line."]);
    assert!(said.contains("Version 2: Craft reworded") && said.contains("regrade"), "{said}");
    assert_eq!(rig.status()["verdicts"][0]["stale"], true);
    rig.cli(&["regrade"]);
    let again = &rig.gate("verdict")["verdicts"][1];
    assert_eq!([&again["commit"], &again["stale"]], [&commit, &json!(false)]);
    assert!(rig.visits(Step::Grade)[1].request.contains("has a usage line"));
}

#[test]
fn a_grading_under_way_finishes_on_the_version_it_began_with() {
    let latch = Latch::default();
    let held = latch.clone();
    let (rig, _engine) =
        at_a_verdict(Cast::flawless().on(Step::Grade, move |scene| scene.usual().held(&held)));
    latch.reached();
    rig.cli(&["criteria", "add", "speed", "--description", "It answers at once."]);
    latch.release();
    let verdict = &rig.gate("verdict")["verdicts"][0];
    assert_eq!(
        [&verdict["scores"], &verdict["stale"]],
        [&json!({"craft": 8, "functionality": 9}), &json!(true)]
    );
    assert_eq!(
        rig.visits(Step::Grade).len(),
        1,
        "the handoff was refused for a criterion that it was never given"
    );
}

#[test]
fn commands_edit_the_file_in_place_and_each_makes_a_version() {
    let (rig, _engine) = at_a_verdict(middling());
    rig.gate("verdict");
    let commented = CRITERIA.replace("threshold = 7", "threshold = 7 # our bar");
    save_by_rename(&rig, &commented);
    assert!(rig.cli(&["criteria", "set", "functionality", "--threshold", "4.5"]).contains("PASS"));
    rig.cli(&["criteria", "add", "speed", "--description", "Quick.", "--weight", "2"]);
    rig.cli(&["criteria", "remove", "speed"]);
    for wrong in
        [&["set", "crfat", "--weight", "1"][..], &["set", "craft", "--weight", "0"], &["add", "craft"]]
    {
        assert_eq!(rig.try_cli(&[&["criteria"], wrong].concat()).code, 2, "{wrong:?}");
    }
    assert_eq!(fs::read_to_string(&rig.criteria).unwrap(), commented.replace("= 7", "= 4.5"));
    let versions = rig.cli(&["criteria", "versions"]);
    let changes = ["Calculator", "threshold 7 → 4.5", "speed added", "speed removed"];
    assert!(
        changes.iter().enumerate().all(|(at, change)| versions
            .lines()
            .nth(at + 1)
            .unwrap()
            .ends_with(change)),
        "{versions}"
    );
}

#[test]
fn lessons_are_listed_deleted_and_saved_for_the_next_run() {
    let (rig, engine) = at_a_verdict(middling());
    rig.gate("verdict");
    rig.cli(&[
        "override",
        "--score",
        "functionality=8",
        "--score",
        "craft=6",
        "--reason",
        "Sums are all it needs",
    ]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.cli(&["criteria", "lessons"]).matches("Sums are all it needs").count(), 2);
    rig.cli(&["criteria", "forget", "2"]);
    assert!(rig.cli(&["criteria", "save", "ours"]).contains("with 1 lesson."));
    assert_eq!(rig.try_cli(&["criteria", "save", "ours"]).code, 2);
    assert_eq!(rig.try_cli(&["criteria", "save", "../ours"]).code, 2);

    let saved = fs::read_to_string(rig.deck.join("criteria/ours.toml")).unwrap();
    let _next = rig.start(&["--criteria", "ours", "--dir", "second"]);
    rig.gate("verdict");
    assert!(rig.visits(Step::Grade)[1].request.contains("Sums are all it needs"));
    rig.cli(&["criteria", "remove", "functionality"]);
    assert_eq!(
        fs::read_to_string(rig.deck.join("criteria/ours.toml")).unwrap(),
        saved,
        "a run edits its own copy"
    );
}
