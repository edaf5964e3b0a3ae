//! Looking back, going back, and branching off.

use serde_json::json;

use crate::support::{stories::*, *};

fn commit_of_round(rig: &Rig, index: usize) -> String {
    rig.status()["verdicts"][index]["commit"].as_str().unwrap().to_owned()
}

#[test]
fn the_timeline_has_every_handoff_and_any_two_can_be_diffed() {
    let rig = Rig::new();
    assert_eq!(rig.run(&[]), 0);
    let timeline = rig.json(&["timeline", "--json"]);
    let costs = timeline
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["cost_usd"].as_str().unwrap().parse::<rust_decimal::Decimal>().unwrap());
    assert_eq!(costs.sum::<rust_decimal::Decimal>(), rig.server.usd());
    assert_says(&rig.cli(&["timeline"]), "(best) pass 8.8: Functionality 9, Craft 8");

    assert_says(&rig.cli(&["diff"]), "-echo $(($1 - $2))\n+echo $(($1 + $2))");
    assert_says(&rig.cli(&["diff", "1", &commit_of_round(&rig, 0)[..7]]), "+echo $(($1 - $2))");
    assert_says(&rig.refused(&["diff", "ffffffff"]), "no step or handed-over commit");
}

#[test]
fn a_rewind_destroys_nothing_and_forgets_no_spend() {
    let rig = Rig::with(grading_in_turn(
        Cast::new().runs(Step::Build, busy_build()),
        vec![verdict(2, 8, false), verdict(4, 8, false), verdict(9, 8, true)],
    ));
    let engine = rig.start_to_verdict(&[]);
    rig.approve(&["verdict"]);
    rig.gate("verdict");
    let (first, second, spent) = (commit_of_round(&rig, 0), commit_of_round(&rig, 1), rig.cost());
    assert_says(&rig.refused(&["rewind", "2"]), "has no gate");

    rig.cli(&["rewind", &first]);
    assert_eq!((rig.gate("verdict")["commit"].as_str(), rig.cost()), (Some(&*first), spent));
    assert_eq!(rig.status()["verdict"]["commit"], first);
    rig.approve(&["verdict", "verdict"]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.sh("cat history"), "built\nbuilt\n", "the rewound round's files came along");
    assert!(
        !rig.visits(Step::Build)[2].request.contains("Functionality: 4"),
        "the generator remembers the rewound round"
    );
    assert_eq!(rig.status()["verdicts"][2]["round"], 2);
    assert_says(&rig.cli(&["diff", &first, &second]), "+built");
    assert_says(&rig.cli(&["timeline"]), "(rewound) fail");
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn rewinding_an_unattended_run_that_has_ended_spends_nothing_unasked() {
    let rig = Rig::new();
    assert_eq!(rig.run(&[]), 0);
    rig.cli(&["rewind", &commit_of_round(&rig, 0)]);
    assert_eq!(rig.state("paused")["gate"]["kind"], "verdict");
    rig.cli(&["override", "--pass", "--reason", "Subtraction after all"]);
    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
    assert_eq!(rig.sh("sh add.sh 2 3"), "-1\n");
    assert_eq!(rig.visits(Step::Build).len(), 2);
}

#[test]
fn a_fork_continues_from_a_commit_with_a_bill_and_a_branch_of_its_own() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.visit {
        2 => scene.run(&[&busy_build()]),
        _ => scene.usual(),
    }));
    assert_eq!(rig.run(&[]), 0);
    let (source, spent) = (rig.status(), rig.cost());
    assert_eq!(rig.spawn(&["fork", "--at", &commit_of_round(&rig, 0), "--headless"]).wait(), 0);

    let fork = rig.status();
    assert_ne!(fork["id"], source["id"]);
    assert_eq!((&fork["verdicts"][0], rig.passes()), (&source["verdicts"][0], vec![false, true]));
    assert_eq!(rig.cost(), rig.server.usd() - spent);
    assert_eq!(rig.json(&["status", "--json", "--run", source["id"].as_str().unwrap()]), source);
    assert_eq!(json!(rig.sh("git rev-parse HEAD").trim()), source["commit"]);
    assert_eq!(rig.sh(&format!("git show sprintdeck/{}:history", fork["id"].as_str().unwrap())), "built\n");
    assert_says(&rig.told(Step::Build, 2), FINDING);
}
