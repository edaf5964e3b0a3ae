//! A run stored in format version 1 stays readable. Once that version is released, never remake the fixture.

use crate::support::*;

#[test]
fn a_run_of_format_1_can_be_read() {
    let rig = Rig::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
    std::fs::create_dir(rig.deck.join("runs")).unwrap();
    Output::of(&mut rig.command("cp", &["-R", fixture, "deck/runs/h373n657"])).ok();

    let status = rig.status();
    assert_eq!([&status["state"], &status["cost_usd"]], ["passed", "0.122354"]);
    assert_eq!(rig.passes(), [false, true]);
    assert_eq!(status["verdicts"][0]["scores"]["craft"], 7);
    assert!(rig.cli(&["log"]).contains("Keep it to one script"));
    rig.cli(&["report", "--out", "report.html"]);
    assert!(std::fs::read_to_string(rig.root.join("report.html")).unwrap().contains("Tidy enough"));
}
