//! The second turn: `continue`, and `try` away from a gate.

use serde_json::json;

use crate::support::{
    parts::{self, built, delivered_parts, proven, sprint},
    stories::*,
    *,
};

const COMMIT: &str = "git add -A; git -c user.name=Me -c user.email=me@localhost commit -qm";

/// Every plan has one sprint, which its planner calls 1.
fn rig() -> Rig {
    Rig::with(parts::cast(&[&[]]))
}

fn existing(rig: Rig) -> Rig {
    rig.sh(&format!("git init -qb main; echo old > old; {COMMIT} Start"));
    rig
}

fn branch(rig: &Rig) -> String {
    rig.status()["delivery"]["branch"].as_str().unwrap().to_owned()
}

#[test]
fn a_follow_up_keeps_checks_findings_and_the_bill_and_builds_on_the_users_commits() {
    let rig = Rig::with(parts::cast(&[&[]]).on(Step::Grade, |scene| {
        let finding = json!({"title": "It is plain", "detail": "It is.", "severity": "minor"});
        scene.run(&[&proven(scene, json!(Vec::from_iter((sprint(scene) == 1).then_some(finding))))])
    }));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.log(), "For more: sprintdeck continue");
    let (first, mine) =
        (rig.status(), rig.sh(&format!("echo mine > notes; {COMMIT} Mine; git rev-parse HEAD")));

    let said = rig.cli(&["continue", "Add a second part", "--headless"]);
    assert_says(&said, "Your commits: 1 taken in.");
    assert_eq!(
        (delivered_parts(&rig), rig.sh("cat notes; git branch --show-current")),
        ("12".into(), "mine\nmain\n".into())
    );
    rig.sh(&format!("git merge-base --is-ancestor {} HEAD", mine.trim()));
    let status = rig.status();
    assert_eq!(
        (&status["id"], &status["sprints_done"], rig.cost()),
        (&first["id"], &json!(2), rig.server.usd())
    );
    assert_eq!(
        (rig.steps_of(2), &status["proof"]["saved_checks"]),
        ("build replay grade".to_owned(), &json!(2))
    );
    for words in ["Add a second part", "They asked: Build an adder", "It is plain"] {
        assert_says(&rig.told(Step::Plan, 1), words);
    }
    assert_says(&rig.cli(&["report", "--markdown"]), "Add a second part");
}

#[test]
fn a_follow_up_that_breaks_earlier_work_is_sent_back() {
    let rig = Rig::with(parts::cast(&[&[]]).on(Step::Build, |scene| {
        scene.run(&[&built(scene, if scene.visit == 1 { "rm part1" } else { "echo 1 > part1" })])
    }));
    assert_eq!(rig.run(&[]), 0);
    rig.cli(&["continue", "More", "--headless"]);
    assert_eq!(
        (rig.steps_of(2), delivered_parts(&rig)),
        ("build replay build replay grade".into(), "12".into())
    );
}

#[test]
fn in_a_repository_it_starts_from_the_branch_that_merged_the_result() {
    let rig = existing(rig());
    assert_eq!(rig.run(&[]), 0);
    let branch = branch(&rig);
    let head =
        rig.sh(&format!("git merge -q {branch}; echo later > later; {COMMIT} Later; git rev-parse HEAD"));
    rig.cli(&["continue", "More", "--headless"]);
    assert_eq!(
        rig.sh(&format!("git show {branch}:later {branch}:part2; git rev-parse HEAD")),
        format!("later\n2\n{head}")
    );
}

#[test]
fn commits_that_cannot_be_taken_in_are_named() {
    let rig = existing(rig());
    assert_eq!(rig.run(&[]), 0);
    rig.sh(&format!("echo aside > aside; {COMMIT} Aside"));
    assert_says(
        &rig.cli(&["continue", "More", "--headless"]),
        "HEAD has commits that do not build on the result",
    );
}

#[test]
fn a_new_run_says_first_that_an_earlier_result_is_not_merged() {
    let rig = existing(rig());
    assert_eq!(rig.run(&[]), 0);
    let (branch, again) = (branch(&rig), rig.run_args(&["--headless"]));
    let said = rig.cli(&again);
    assert!(said.find(&format!("{branch}, is not merged")).unwrap() < said.find("Started: plan").unwrap());
    rig.sh(&format!("git merge -q {branch}"));
    assert!(!rig.cli(&again).contains(&format!("{branch}, is not merged")));
}

#[test]
fn requests_queue_while_the_run_works_and_can_be_cancelled() {
    let rig = rig();
    let engine = rig.start_to_verdict(&[]);
    rig.cli(&["continue", "Never mind"]);
    rig.cli(&["continue", "--cancel"]);
    for request in ["Make it blue", "Make it loud"] {
        assert_says(&rig.cli(&["continue", request]), "Queued");
    }
    assert_eq!(rig.status()["queued"], json!(["Make it blue", "Make it loud"]));
    rig.cli(&["gates", "none"]);

    assert_eq!((engine.wait(), delivered_parts(&rig)), (0, "12".to_owned()));
    assert_says(&rig.told(Step::Plan, 1), "Make it blue\n\nMake it loud");
    assert!(!rig.told(Step::Plan, 1).contains("Never mind"));
}

#[test]
fn every_mode_can_be_continued() {
    for mode in ["marathon", "design", "solo"] {
        let rig = Rig::with(Cast::new().runs(Step::Build, busy_build()));
        assert_eq!(rig.run(&["--mode", mode, "--max-rounds", "1"]), 0, "{mode}");
        rig.cli(&["continue", "Add a usage line", "--headless"]);
        assert_eq!(rig.sh("cat history"), "built\nbuilt\n", "{mode}");
        assert_says(&rig.told(Step::Build, 1), "Add a usage line");
    }
}

#[test]
fn a_checklist_gains_the_new_features() {
    let cast = Cast::new().on(Step::Plan, |scene| {
        scene.run(&[&format!(
            "echo : > init.sh; {}",
            plan_of(1).replace("Feature 1", &format!("Wish {}", scene.visit))
        )])
    });
    let rig = Rig::with(
        cast.runs(Step::Build, format!("sed -i s/false/true/ feature_list.json; {}", busy_build())),
    );
    assert_eq!(rig.run(&["--mode", "features"]), 0);
    rig.cli(&["continue", "More", "--headless"]);
    let list: serde_json::Value = rig.sh("cat feature_list.json").parse().unwrap();
    assert_eq!(
        [&list[0]["title"], &list[1]["title"], &list[1]["passes"]],
        [&json!("Wish 0"), &json!("Wish 1"), &json!(true)]
    );
}

#[test]
fn an_earlier_request_can_be_forked_but_not_rewound() {
    let rig = rig();
    assert_eq!(rig.run(&[]), 0);
    rig.cli(&["continue", "More", "--headless"]);
    let (id, grading) =
        (rig.status()["id"].as_str().unwrap().to_owned(), |sprint| rig.step_id(sprint, "grade"));
    let (first, second) = (grading(1), grading(2));
    assert_says(&rig.refused(&["rewind", &first]), "belongs to an earlier request");
    for (at, dir, parts) in [(&first, "one", "1\n"), (&second, "two", "1\n2\n")] {
        rig.cli(&["fork", "--run", &id, "--at", at, "--dir", dir, "--headless"]);
        assert_eq!(rig.sh(&format!("cat ../{dir}/part*")), parts);
    }
}

#[test]
fn a_failed_run_has_nothing_to_continue_from_but_any_handoff_can_be_tried() {
    let cast = Cast::new()
        .on(Step::Build, |scene| scene.run(&[&format!("echo {} > round; {}", scene.visit + 1, build("-"))]));
    let rig = Rig::with(cast);
    assert_eq!(rig.run(&["--max-rounds", "2"]), 3);
    assert_says(&rig.refused(&["continue", "More"]), "delivered nothing");

    let tried =
        |args: &[&str]| rig.sh(&format!("cat {}/round", rig.cli(args).trim().rsplit(' ').next().unwrap()));
    assert_eq!(
        (tried(&["try"]), tried(&["try", &rig.step_id(1, "build")])),
        ("2\n".to_owned(), "1\n".to_owned())
    );
    assert_says(&rig.refused(&["try", "1"]), "nothing had been built");
    rig.cli(&["try", "--stop"]);
    wait_until("the engine to leave", || rig.status()["actions"]["allowed"]["delete"].is_string());
}
