//! Every request does or says something new: handing over takes none, and a brief repeats nothing.

use serde_json::json;

use crate::support::{model::Entry, stories::*, *};

const STEPS: [Step; 5] = [Step::Plan, Step::Propose, Step::Review, Step::Build, Step::Grade];

fn and_end(reply: Reply) -> Reply {
    reply.and_call("end_turn", json!({}))
}

fn amending(review: serde_json::Value) -> Cast {
    Cast::flawless().on(Step::Review, move |scene| match scene.visit {
        0 => scene.run(&[&put("review.json", &review)]),
        _ => scene.usual(),
    })
}

#[test]
fn a_step_can_take_one_request() {
    let cast =
        STEPS.into_iter().fold(Cast::new(), |cast, step| cast.on(step, |scene| and_end(scene.usual())));
    let rig = Rig::with(cast);
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(rig.passes(), [false, true]);
    assert_eq!(STEPS.map(|step| rig.scenes(step).len()), [1, 1, 1, 2, 2]);
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn the_turn_continues_after_a_failed_call_a_later_call_or_a_refused_file() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.nth {
        0 => and_end(Reply::bash(build("-") + "; false")),
        1 => and_end(Reply::bash("rm .sprintdeck/out/build.json")).and_bash("echo later"),
        2 => Reply::call("end_turn", json!({})),
        _ => and_end(Reply::bash(build("+"))),
    }));
    assert_eq!((rig.run(&[]), rig.passes()), (0, vec![true]));
    let builds = rig.scenes(Step::Build);
    assert_says(builds[1].result(), "an earlier call of this reply failed");
    assert_says(&builds[2].results[3].text, "not the last call");
    assert_says(&builds[3].told, "cannot be used as it is");
}

#[test]
fn amendments_are_agreed_with_no_second_draft() {
    let changed = json!({"id": "F1", "behaviour": "Prints the sum", "check": "sh add.sh 2 -3 prints -1"});
    let added = json!({"id": "F2", "behaviour": "Refuses words", "check": "sh add.sh a b fails"});
    let mut graded_both = verdict(9, 8, true);
    graded_both["items"] =
        ["F1", "F2"].map(|id| json!({"id": id, "passed": true, "evidence": "Ran it."})).into();
    let cast = amending(json!({"agree": true, "amendments": [changed, added]}));
    let rig = Rig::with(cast.runs(Step::Grade, graded(graded_both)));
    assert_eq!(rig.run(&[]), 0);
    assert_eq!(rig.json(&["show", "contract"])["items"], json!([changed, added]));
    assert_eq!((rig.visits(Step::Propose).len(), rig.visits(Step::Review).len()), (1, 1));
    assert_says(&rig.told(Step::Build, 0), "`F1` (changed) Prints the sum\n  Check: sh add.sh 2 -3");
    assert_says(&rig.told(Step::Build, 0), "`F2` (added) Refuses words");
    assert_says(&rig.cli(&["timeline"]), "2 of them amended");
}

#[test]
fn an_amendment_with_no_check_goes_back() {
    let review =
        json!({"agree": true, "amendments": [{"id": "F2", "behaviour": "Refuses words", "check": " "}]});
    let rig = Rig::with(amending(review));
    assert_eq!(rig.run(&[]), 0);
    assert_says(&rig.told(Step::Review, 1), "the check of item F2 is empty");
}

#[test]
fn a_conversation_is_told_each_thing_once_and_a_fresh_one_everything() {
    let rig = Rig::new();
    assert_eq!(rig.run(&[]), 0);
    let facts = ["Build an adder", "A script that adds two numbers.", "Every sum is right."];
    let last_request = rig.scenes(Step::Build).pop().unwrap().request;
    let told: String = (last_request.conversation().iter())
        .filter_map(|entry| if let Entry::Told(text) = entry { Some(text.as_str()) } else { None })
        .collect();
    assert_eq!(facts.map(|fact| told.matches(fact).count()), [1, 1, 1], "{told}");
    assert!(!told.contains("sh add.sh 2 3 prints 5"), "its own contract was read back to it");
    for fact in facts.into_iter().chain(["sh add.sh 2 3 prints 5"]) {
        assert_says(&rig.told(Step::Grade, 0), fact);
    }
}
