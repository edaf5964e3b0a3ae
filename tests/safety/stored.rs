//! A run stored in format version 1 stays whole. Never remake the fixture.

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
