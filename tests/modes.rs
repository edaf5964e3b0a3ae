//! The five harnesses, and the switches that they are made of.

use serde_json::{Value, json};

use crate::support::{stories::*, *};

fn steps(rig: &Rig) -> String {
    let timeline = rig.json(&["timeline", "--json"]);
    timeline
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["kind"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

fn on_features(mut verdict: Value, count: usize) -> Value {
    verdict["items"] =
        (1..=count).map(|n| json!({"id": format!("F{n}"), "passed": true, "evidence": "Ran it."})).collect();
    verdict
}

#[test]
fn solo_is_one_agent_on_the_bare_prompt_and_is_not_graded() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&["--mode", "solo"]), 0);
    assert_eq!((steps(&rig).as_str(), rig.status()["state"].as_str()), ("build", Some("finished")));
    assert!(rig.told(Step::Build, 0).starts_with("Build an adder"));
    assert!(!rig.visits(Step::Build)[0].request.contains("Functionality"));
    assert_says(&rig.log(), "not graded");
    assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
}

#[test]
fn marathon_builds_the_whole_spec_and_is_graded_on_its_features() {
    let verdicts = vec![
        on_features(verdict(9, 8, true), 1),
        on_features(verdict(5, 8, true), 3),
        on_features(verdict(9, 8, true), 3),
    ];
    let rig = Rig::with(grading_in_turn(
        Cast::new().runs(Step::Plan, plan_of(3)).runs(Step::Build, busy_build()),
        verdicts,
    ));
    assert_eq!(rig.run(&["--mode", "marathon"]), 0);
    assert_eq!(steps(&rig), "plan build grade build grade");
    assert_says(&rig.told(Step::Build, 0), "Feature 3");
    assert_says(&rig.told(Step::Grade, 1), "no entry for item \"F2\", \"F3\"");
}

fn designer() -> Cast {
    let cast = Cast::new().on(Step::Build, |scene| {
        let report =
            json!({"summary": "A look", "approach": if scene.visit == 2 { "pivot" } else { "refine" }});
        scene.run(&[&format!("echo {} > look; {}", scene.visit + 1, put("build.json", report))])
    });
    grading_in_turn(
        cast,
        vec![verdict(7, 6, true), verdict(8, 8, true), verdict(10, 5, true), verdict(7, 7, true)],
    )
}

#[test]
fn design_uses_every_round_and_delivers_the_best_that_passed_unless_another_is_picked() {
    let rig = Rig::with(designer());
    assert_eq!(rig.run(&["--mode", "design", "--max-rounds", "4"]), 0);
    assert_eq!(rig.passes(), [true, true, false, true]);
    assert_eq!(rig.sh("cat look"), "2\n");
    assert_eq!(rig.status()["commit"], rig.status()["verdicts"][1]["commit"]);
    assert_says(&rig.told(Step::Build, 2), "6.8, 8.0");
    let approaches: Vec<_> =
        (0..4).map(|round| rig.json(&["timeline", "--json"])[round * 2]["approach"].clone()).collect();
    assert_eq!(approaches, [json!(null), json!("refine"), json!("pivot"), json!("refine")]);

    rig.cli(&["pick", "4"]);
    wait_until("the picked round", || rig.sh("cat look") == "4\n" && rig.status()["state"] == "passed");
}

#[test]
fn every_client_gives_a_design_the_verdict_of_its_delivered_round() {
    let rig = Rig::with(designer());
    assert_eq!(rig.run(&["--mode", "design", "--max-rounds", "3"]), 0);
    let status = rig.status();
    assert_eq!((rig.passes(), &status["verdict"]), (vec![true, true, false], &status["verdicts"][1]));
    assert_says(&rig.cli(&["status"]), &format!("pass at {}", &status["commit"].as_str().unwrap()[..7]));
    assert_says(&rig.cli(&["list"]), " 8.0 ");
    assert_eq!(rig.json(&["show", "verdict"])["round"], 2);
    rig.terminal(&["attach"], terminal::WIDE).see("✓ PASS  8.0");
    assert_says(&rig.cli(&["diff"]), "-2\n+3");
}

#[test]
fn design_is_failed_when_no_round_passes() {
    let rig = Rig::with(grading_in_turn(
        Cast::new().runs(Step::Build, busy_build()),
        vec![verdict(6, 6, true), verdict(3, 3, true)],
    ));
    assert_eq!(rig.run(&["--mode", "design", "--max-rounds", "2"]), 3);
    assert_eq!(rig.sh("cat history"), "built\n");
}

const FLIP_FIRST: &str = r#"sed -i '0,/"passes": false/s//"passes": true/' feature_list.json"#;

fn initializer(features: usize) -> Cast {
    Cast::new().runs(Step::Plan, format!("echo true > init.sh; {}", plan_of(features)))
}

#[test]
fn features_gives_each_one_a_fresh_context_and_ends_when_the_list_does() {
    let rig = Rig::with(initializer(3).on(Step::Build, |scene| match scene.visit {
        1 => scene.run(&[&busy_build()]),
        _ => scene.run(&[&format!("{FLIP_FIRST}; {}", busy_build())]),
    }));
    assert_eq!(rig.run(&["--mode", "features"]), 0);
    assert_eq!(steps(&rig), "plan build build build build");
    assert_eq!(rig.status()["state"], "finished");
    for (nth, feature) in ["Feature 1", "Feature 2", "Feature 2", "Feature 3"].iter().enumerate() {
        assert_says(&rig.told(Step::Build, nth), feature);
    }
    assert_says(&rig.log(), "Started: build feature 2, round 2");
    assert!(!rig.visits(Step::Build)[3].request.contains("Feature 1"));
    assert_eq!(
        rig.sh("ls init.sh progress.md; grep -c '\"passes\": true' feature_list.json"),
        "init.sh\nprogress.md\n3\n"
    );
}

#[test]
fn a_feature_that_ran_out_of_tries_is_not_reported_as_a_change() {
    let flip_last = r#"sed -i -z 's/\(.*\)"passes": false/\1"passes": true/' feature_list.json"#;
    let rig = Rig::with(initializer(2).on(Step::Build, move |scene| match scene.visit {
        0 => scene.run(&[&busy_build()]),
        _ => scene.run(&[&format!("{flip_last}; {}", busy_build())]),
    }));
    assert_eq!(rig.run(&["--mode", "features", "--max-rounds", "1"]), 3);
    assert_says(&rig.cli(&["report", "--markdown"]), "### What changed\n\n- **Feature 2**\n\n");
}

#[test]
fn only_passes_may_change_in_the_feature_list() {
    let rig = Rig::with(initializer(2).on(Step::Build, |scene| {
        let edit = match scene.visit {
            0 => "sed -i 's/Feature 2/Nothing/' feature_list.json".to_owned(),
            1 => format!("git checkout feature_list.json; {FLIP_FIRST}"),
            _ => "true".to_owned(),
        };
        scene.run(&[&format!("{edit}; {}", busy_build())])
    }));
    assert_eq!(rig.run(&["--mode", "features", "--max-rounds", "2"]), 3);
    assert_says(&rig.told(Step::Build, 1), "only `passes` may change, but feature \"F2\" was changed");
    assert_says(&rig.log(), "No tries are left for 1 of 2 features");
}

#[test]
fn ticking_the_feature_of_another_step_goes_back_even_with_no_evaluator() {
    let rig = Rig::with(initializer(3).on(Step::Build, |scene| {
        let edit = match scene.visit {
            0 => "sed -i s/false/true/ feature_list.json".to_owned(),
            _ => format!("git checkout feature_list.json; {FLIP_FIRST}"),
        };
        scene.run(&[&format!("{edit}; {}", busy_build())])
    }));
    assert_eq!(rig.run(&["--mode", "features"]), 0);
    assert_eq!(steps(&rig), "plan build build build");
    for id in ["F2", "F3"] {
        assert_says(&rig.told(Step::Build, 1), &format!("feature \"{id}\" is not this step's"));
    }
}

#[test]
fn each_switch_removes_its_part_of_the_loop() {
    for (flags, features, wanted) in [
        (&["--contract", "off"][..], 0, "plan build grade build grade"),
        (&["--planner", "off"], 1, "propose review build grade"),
        (&["--sprints", "off"], 1, "plan propose review build grade"),
        (&["--evaluator", "off"], 1, "plan propose build propose build"),
        (&["--evaluator", "end"], 2, "plan propose review build propose review build grade"),
    ] {
        let cast = Cast::new().runs(Step::Plan, plan_of(2)).runs(Step::Build, busy_build()).on(
            Step::Grade,
            move |scene| {
                let mut verdict = on_features(verdict(9, 8, true), features.max(1));
                if features == 0 {
                    verdict["items"][0]["id"] = json!(format!("F{}", scene.visit + 1));
                }
                scene.run(&[&graded(verdict)])
            },
        );
        let rig = Rig::with(cast);
        assert_eq!(rig.run(flags), 0);
        assert_eq!(steps(&rig), wanted, "{flags:?}");
    }
}

#[test]
fn the_config_sets_switches_too() {
    let rig = Rig::with(Cast::flawless()).config("mode = \"marathon\"\n[switches]\nevaluator = \"off\"");
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(steps(&rig), "plan build");
}

#[test]
fn a_graded_feature_cannot_carry_others_through_with_it() {
    let flip_all = r#"sed -i 's/"passes": false/"passes": true/' feature_list.json"#;
    let rig = Rig::with(initializer(2).runs(Step::Build, format!("{flip_all}; {}", busy_build())));
    assert_eq!(rig.run(&["--mode", "features", "--evaluator", "sprint"]), 4);
    assert_says(&rig.told(Step::Build, 1), "feature \"F2\" is not this step's");
}

#[test]
fn design_delivers_though_its_later_rounds_change_nothing() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["--mode", "design"]), 0);
    assert_eq!((rig.passes().len(), rig.sh("sh add.sh 2 3").as_str()), (5, "5\n"));
}
