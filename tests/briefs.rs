//! Each role is told what it needs, and no more.

use serde_json::json;

use crate::support::{stories::*, *};

#[test]
fn a_step_is_told_its_folders_and_toolchains_and_a_port_only_if_it_may_serve() {
    let with_spec = |spec: &str| {
        let plan = format!("{}; {}", plan_of(1), put("spec.md", spec));
        let rig = Rig::with(Cast::flawless().runs(Step::Plan, plan).on(Step::Propose, |scene| {
            scene.run(&[&format!("printenv TMPDIR PORT; {}", scene.usual_command())])
        }));
        assert_eq!(rig.run(&[]), 0);
        rig
    };
    let service = with_spec("An HTTP service that adds.").scenes(Step::Propose).remove(1);
    let (temp, port) = service.result().trim().split_once('\n').unwrap();
    assert_says_all(
        &service.told,
        &[&format!("`$TMPDIR` is `{temp}`"), &format!("`$PORT` is {port}."), "python3 3."],
    );

    let library = with_spec("A library that adds.");
    for step in [Step::Plan, Step::Propose, Step::Review, Step::Build, Step::Grade] {
        let request = library.visits(step)[0].request.body.to_string();
        for web_word in ["$PORT", "init.sh", "screenshot", "APP_URL"] {
            assert!(!request.contains(web_word), "{step:?} is told of {web_word}");
        }
    }
    assert!(!library.told(Step::Build, 0).contains("python3"), "the toolchains were repeated");
}

#[test]
fn a_later_sprint_is_told_the_files_the_scores_and_the_check() {
    let rig = Rig::with(Cast::new().runs(Step::Plan, plan_of(2)).runs(Step::Build, busy_build()));
    assert_eq!(rig.run(&["--check", "test -d ."]), 0);
    assert_says(&rig.told(Step::Plan, 0), "must pass, is `test -d .`");
    assert_says(&rig.told(Step::Review, 1), "add.sh\nhistory\n");
    let scores = "Sprint 1 ended with Functionality 9, Craft 8.";
    assert_says_all(&rig.told(Step::Propose, 1), &[scores, "still hold"]);
    assert_says(&rig.told(Step::Grade, 1), scores);
    assert!(!rig.told(Step::Build, 1).contains(scores), "the scores were repeated");
}

#[test]
fn the_grading_of_a_rework_is_told_what_changed_and_what_held() {
    let cast = Cast::new().runs(Step::Build, busy_build());
    let rig = Rig::with(grading_in_turn(cast, vec![verdict(9, 2, true), verdict(9, 8, true)]));
    assert_eq!(rig.run(&[]), 0);
    let rework = rig.told(Step::Grade, 1);
    assert_says_all(
        &rework,
        &["test only what is left", "`history` +1 -0", "`F1` held in round 1", "Craft 2. Read it."],
    );
    assert_says_all(&rework, &["which is below", "  +++ b/history", "The spec is `.sprintdeck/in/spec.md`"]);
    assert!(!rework.contains("`add.sh` +") && !rig.told(Step::Grade, 0).contains("test only what is left"));
}

#[test]
fn a_grading_gets_the_contracts_goal_which_may_explain_its_items() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Grade, 0), rig.json(&["show", "contract"])["goal"].as_str().unwrap());
}

#[test]
fn a_long_rework_is_not_quoted() {
    let cast = Cast::new().runs(Step::Build, format!("seq 700 >> long; {}", busy_build()));
    let rig = Rig::with(grading_in_turn(cast, vec![verdict(9, 2, true), verdict(9, 8, true)]));
    assert_eq!(rig.run(&[]), 0);
    let rework = rig.told(Step::Grade, 1);
    assert!(rework.contains("`long` +700 -0") && !rework.contains("<diff>"), "{rework}");
}

#[test]
fn only_a_request_for_something_small_gets_the_rules_for_that() {
    let is_told = |prompt| {
        let rig = Rig::with(Cast::flawless());
        let mut args = rig.run_args(&["--headless"]);
        args[1] = prompt;
        rig.cli(&args);
        rig.told(Step::Plan, 0).contains("outranks the criteria's wish for depth")
    };
    assert_eq!(["Build an adder", "A Simple adder"].map(is_told), [false, true]);
}

#[test]
fn the_planner_is_told_the_budget_and_what_a_sprint_takes() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&["--budget", "80"]), 0);
    assert_says_all(&rig.told(Step::Plan, 0), &["is $80.00", "three large features takes roughly $16"]);
}

#[test]
fn a_grading_that_was_thrown_away_is_not_built_on() {
    let rig = Rig::with(Cast::new().runs(Step::Build, busy_build()).on(Step::Grade, |scene| {
        let meddles = if scene.visit == 0 { "echo >> add.sh" } else { ":" };
        scene.run(&[&format!("{meddles}; {}", graded(verdict(9, 8, true)))])
    }));
    assert_eq!(rig.run(&[]), 0);
    let again = rig.told(Step::Grade, 1);
    assert!(again.contains("Carry out every one.") && !again.contains("test only what is left"), "{again}");
}

#[test]
fn only_a_sprint_with_an_ai_feature_is_told_how_to_build_one() {
    let plan = plan_of(2).replace("Feature 2", "AI tutor");
    let rig = Rig::with(Cast::new().runs(Step::Plan, plan).runs(Step::Build, busy_build()));
    assert_eq!(rig.run(&[]), 0);
    let is_told = |nth| rig.told(Step::Build, nth).contains("Its tools are the user's operations");
    assert_eq!([0, 1].map(is_told), [false, true]);
}

#[test]
fn edit_makes_all_of_its_replacements_or_none() {
    let edits = |second: &str| json!({"path": "words", "edits": [{"old": "a", "new": "1"}, {"old": second, "new": "2"}]});
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| match scene.replies {
        0 => Reply::bash("echo a b > words").and_call("edit", edits("c")).and_call("edit", edits("b")),
        1 => Reply::bash(build("+")),
        _ => Reply::done(),
    }));
    assert_eq!(rig.run(&["--mode", "solo"]), 0);
    assert_says(&rig.scenes(Step::Build)[1].results[1].text, "Edit 2 of 2 failed");
    assert_eq!(rig.sh("cat words"), "1 2\n");
}
