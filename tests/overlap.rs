//! A sprint that starts while the one before it is graded.

use serde_json::json;

use crate::support::{
    parts::{self, built, delivered_parts, proven, sprint},
    stories::*,
    *,
};

const ALWAYS: &str = "[limits]\noverlap_seconds = 0";

/// Sprint 1's first grading lasts until the latch is released, and fails if `fails`.
fn chain(fails: bool) -> (Rig, Latch) {
    let latch = Latch::default();
    let held = latch.clone();
    let cast = parts::cast(&[&[], &[1]]).runs(Step::Plan, plan_of(2));
    let cast = cast.on(Step::Build, |scene| {
        scene.run(&[&built(scene, if scene.told.contains("This is round") { "touch fixed" } else { ":" })])
    });
    let cast = cast.on(Step::Grade, move |scene| match scene.visit {
        0 if fails => scene.run(&[&graded(verdict(2, 8, true))]).held(&held),
        0 => scene.run(&[&proven(scene, json!([]))]).held(&held),
        _ if sprint(scene) == 2 => scene.run(&[&format!("ls; {}", proven(scene, json!([])))]),
        _ => scene.run(&[&proven(scene, json!([]))]),
    });
    (Rig::with(cast), latch)
}

fn wait_for_early_build(rig: &Rig) {
    rig.wait_status("sprint 2 to wait", |status| status["lanes"][1]["status"] == "waits for 1");
}

#[test]
fn the_next_sprint_is_built_during_a_grading_and_gets_its_rework() {
    let (rig, latch) = chain(true);
    let rig = rig.config(ALWAYS);
    let engine = rig.start(&[]);
    wait_for_early_build(&rig);
    assert!(!rig.project.exists(), "unproven work was delivered");
    assert_says(&rig.told(Step::Propose, 1), "is still being graded");
    latch.release();

    assert_eq!((engine.wait(), delivered_parts(&rig)), (0, "12".to_owned()));
    assert_eq!(rig.steps_of(2), "build merge replay grade");
    assert_says(rig.scenes(Step::Grade).last().unwrap().result(), "fixed");
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn with_no_rework_the_history_has_no_merge() {
    let (rig, latch) = chain(false);
    let rig = rig.config(ALWAYS);
    let engine = rig.start(&[]);
    wait_for_early_build(&rig);
    latch.release();
    assert_eq!((engine.wait(), rig.sh("git rev-list --merges HEAD")), (0, String::new()));
}

#[test]
fn work_on_a_sprint_that_fails_is_never_graded_and_continues_when_that_one_does() {
    let (rig, latch) = chain(true);
    let rig = rig.config(ALWAYS);
    let engine = rig.start(&["--max-rounds", "1"]);
    wait_for_early_build(&rig);
    latch.release();
    assert_eq!((engine.wait(), rig.steps_of(2), rig.project.exists()), (3, "build".to_owned(), false));

    assert_eq!(rig.try_cli(&["resume", "--headless", "--max-rounds", "2"]).code, 0);
    assert_eq!(
        (delivered_parts(&rig), rig.steps_of(2)),
        ("12".to_owned(), "build merge replay grade".to_owned())
    );
}

#[test]
fn nothing_starts_early_where_it_would_not_pay_or_a_person_is_to_see_the_verdict() {
    let waits = format!("{ALWAYS}\n[gates]\nverdict = \"always\"");
    for (config, flags) in [("", &[][..]), (ALWAYS, &["--parallel", "1"]), (&waits, &[])] {
        let (rig, latch) = chain(false);
        let rig = rig.config(config);
        rig.start(flags);
        latch.reached();
        assert!(!rig.cli(&["timeline"]).contains("sprint 2"), "{config} {flags:?}");
        latch.release();
    }
}
