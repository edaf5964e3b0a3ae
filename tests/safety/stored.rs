//! Runs stored in format 1 stay whole. Never remake the fixtures.

use serde_json::Value;

use super::journal;
use crate::support::{stories::*, *};

/// It was re-prompted, overridden, and ran out of rounds. Its clones and caches were left out.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.tar.gz");

#[test]
fn a_run_of_format_1_can_be_read_and_resumed() {
    let rig = Rig::new();
    Output::of(&mut rig.command("tar", &["-xzf", FORMAT_1, "--no-same-owner", "-C", "deck"])).ok();
    let (status, spent) = (rig.status(), rig.cost());
    assert_eq!([&status["state"], &status["cost_usd"]], ["failed", "0.0791716"]);
    assert_eq!(status["verdicts"][0]["scores"]["craft"], 7);
    assert_says(&rig.cli(&["log"]), "Keep it to one script");
    assert_says(&rig.cli(&["report", "--markdown"]), "Adder");
    assert_says(&rig.cli(&["criteria", "lessons"]), "Tidy enough");

    assert_eq!(
        rig.spawn(&["resume", "--headless", "--gates", "none", "--max-rounds", "2", "--dir", "project"])
            .wait(),
        0
    );
    assert!(rig.visits(Step::Build)[0].request.contains("Build this sprint"), "the conversation was lost");
    assert_eq!((rig.passes(), rig.cost()), (vec![false, true], spent + rig.server.usd()));
    assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
}

/// Each folder has one run, and what the release that stored it printed of it.
const FORMAT_1_RUNS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1-runs.tar.gz");

fn with_stored_run(name: &str, cast: Cast) -> Rig {
    let rig = Rig::with(cast);
    let args = ["-xzf", FORMAT_1_RUNS, "--no-same-owner", "-C", "deck", "--strip-components=1", name];
    Output::of(&mut rig.command("tar", &args)).ok();
    rig
}

/// Fields may have been added since.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "at {place}"),
    }
}

#[test]
fn runs_of_format_1_read_as_they_did() {
    // `operated` has re-prompts, edits, steering, a regrade, new criteria, an override, an audit and a rewind.
    for name in ["operated", "fork", "design", "features", "mid-step"] {
        let rig = with_stored_run(name, Cast::new());
        let stored = std::fs::read(journal(&rig)).unwrap();
        for command in [["status", "--json"], ["timeline", "--json"], ["show", "findings"]] {
            let file = command[usize::from(command[0] == "show")];
            let then =
                std::fs::read_to_string(rig.deck.join(format!("{file}.json"))).unwrap().parse().unwrap();
            assert_holds(&rig.json(&command), &then, &format!("{name}: {file}"));
        }
        assert_says(&rig.cli(&["report", "--out", "-"]), "</html>");
        assert_eq!(std::fs::read(journal(&rig)).unwrap(), stored, "reading changed the journal");
    }
}

#[test]
fn a_run_of_format_1_that_was_killed_in_mid_request_resumes_inside_its_step() {
    let cast = Cast::new().on(Step::Build, |scene| match scene.results.last() {
        Some(result) if result.text.contains("built") => Reply::done(),
        _ => Reply::bash(format!("{}; echo built", build("+"))),
    });
    let rig = with_stored_run("mid-step", cast);
    let spent = rig.cost();
    assert_eq!(rig.spawn(&["resume", "--headless", "--dir", "project"]).wait(), 0);
    let resumed = &rig.scenes(Step::Build)[0].request;
    assert!(resumed.contains("echo half done") && resumed.contains("Keep the notes"));
    assert_eq!(rig.sh("cat notes; sh add.sh 2 3"), "half done\n5\n");
    assert_eq!(rig.passes(), [false, true, true]);
    assert!(rig.cost() > spent + rig.server.usd(), "the request that was cut off was not booked");
    assert!(std::fs::read_to_string(journal(&rig)).unwrap().starts_with(r#"{"format":2,"#));
}
