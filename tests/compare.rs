//! Runs side by side, and blind grading.

use std::fs;

use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::support::*;

/// A full run that gets the adder right in its second round, and a solo run that leaves it wrong.
fn two_runs(cast: Cast) -> (Rig, [String; 2]) {
    let rig = Rig::with(cast);
    let ids = [&["--mode", "sprints"][..], &["--mode", "solo", "--dir", "alone"]].map(|flags| {
        assert_eq!(rig.run(flags), 0);
        rig.status()["id"].as_str().unwrap().to_owned()
    });
    (rig, ids)
}

fn compare(rig: &Rig, [full, solo]: &[String; 2], flags: &[&str]) -> Value {
    rig.cli(&[&["compare", full, solo, "--json"], flags].concat()).parse().unwrap()
}

fn usd(value: &Value) -> Decimal {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn runs_are_shown_with_their_switches_and_costs_by_phase() {
    let (rig, ids) = two_runs(Cast::new());
    let compared = compare(&rig, &ids, &[]);
    let [full, solo] = [0, 1].map(|at| &compared["runs"][at]);
    assert_eq!([&full["rounds"], &full["findings"], &full["findings_fixed"], &solo["rounds"]], [2, 1, 1, 1]);
    assert_eq!([&full["switches"]["evaluator"], &solo["switches"]["evaluator"]], ["sprint", "off"]);
    assert_eq!(usd(&full["cost_usd"]) + usd(&solo["cost_usd"]), rig.server.usd());
    let by_phase: Decimal =
        full["phases"].as_array().unwrap().iter().map(|phase| usd(&phase["cost_usd"])).sum();
    assert_eq!(by_phase, usd(&full["cost_usd"]));

    let table = rig.cli(&["compare", &ids[0], &ids[1], "--out", "both.html"]);
    let row = |label| {
        table.lines().find(|line| line.starts_with(label)).unwrap().split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(
        (row("mode"), row("state")),
        (vec!["mode", "sprints", "solo"], vec!["state", "passed", "finished"])
    );
    assert!(fs::read_to_string(rig.root.join("both.html")).unwrap().contains(&ids[1]));
    assert_eq!(rig.try_cli(&["compare", &ids[0], &ids[0]]).code, 2);
}

#[test]
fn blind_grading_gives_each_run_the_same_brief_and_is_costed_apart() {
    let (rig, ids) = two_runs(Cast::new());
    let (before, billed) = (compare(&rig, &ids, &[]), rig.server.usd());
    let graded = rig.try_cli(&["compare", &ids[0], &ids[1], "--grade", "--out", "both.html"]);
    assert!(graded.stderr.contains("likely cost of 2 gradings is about $"), "{graded:?}");
    assert!(graded.ok().contains("BLIND GRADE"));

    let after = compare(&rig, &ids, &[]);
    let of_each =
        |compared: &Value, pointer| [0, 1].map(|at| compared["runs"][at].pointer(pointer).unwrap().clone());
    assert_eq!(of_each(&after, "/grade/passed"), [json!(true), json!(false)]);
    assert_eq!(of_each(&after, "/cost_usd"), of_each(&before, "/cost_usd"));
    assert_eq!(of_each(&after, "/state"), of_each(&before, "/state"));
    assert_eq!(
        of_each(&after, "/audits/cost_usd").iter().map(usd).sum::<Decimal>(),
        rig.server.usd() - billed
    );
    let audits = &rig.visits(Step::Grade)[2..];
    assert_eq!((audits.len(), &audits[0].told), (2, &audits[1].told));
    assert!(audits.iter().all(|audit| !ids.iter().any(|id| audit.request.contains(id))));
}

#[test]
fn a_blind_grading_can_reset_the_app_and_sees_no_history() {
    let looks = "touch data; .sprintdeck/bin/app reset; ls; git log --all --reflog --format=%s; \
                 git cat-file --batch-all-objects --batch-check | grep -c commit";
    let (rig, ids) = two_runs(
        Cast::new()
            .on(Step::Grade, move |scene| scene.run(&[&format!("{looks}; {}", scene.usual_command())])),
    );
    compare(&rig, &ids, &["--grade"]);
    assert_eq!(rig.scenes(Step::Grade).pop().unwrap().result(), "There is no init.sh.\nadd.sh\nBuild\n1\n");
}

#[test]
fn no_run_is_graded_unless_each_can_afford_it() {
    let (rig, ids) = two_runs(Cast::new());
    rig.cli(&["budget", "0.0001", "--run", &ids[1]]);
    let billed = rig.server.usd();
    let refused = rig.try_cli(&["compare", &ids[0], &ids[1], "--grade"]);
    assert!(refused.stderr.contains(&format!("sprintdeck budget USD --run {}", ids[1])), "{refused:?}");
    assert_eq!((refused.code, rig.server.usd()), (2, billed));
}

#[test]
fn flags_choose_the_judge_and_a_grade_on_other_terms_is_not_shown() {
    let (rig, ids) = two_runs(Cast::new());
    let lenient = rig.write("lenient.toml", CRITERIA.replace("Calculator", "Lenient").replace("= 7", "= 1"));
    let flags =
        ["--grade", "--no-spec", "--model", "claude-sonnet-5-6", "--criteria", lenient.to_str().unwrap()];
    let compared = compare(&rig, &ids, &flags);
    assert_eq!(compared["graded_by"], "anthropic, claude-sonnet-5-6, on Lenient");
    assert_eq!(compared["runs"][1]["grade"]["passed"], true);
    assert_eq!(rig.visits(Step::Grade)[2].request.model(), "claude-sonnet-5-6");

    assert_eq!(rig.run(&["--mode", "solo", "--dir", "third"]), 0);
    let third = rig.status()["id"].as_str().unwrap().to_owned();
    assert!(compare(&rig, &[ids[0].clone(), third], &[])["runs"][0]["grade"].is_null());
}
