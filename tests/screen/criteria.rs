//! The criteria editor, and saves from elsewhere as the screen shows them.

use std::fs;

use super::*;
use crate::support::terminal::*;

#[test]
fn a_threshold_recomputes_the_verdict_and_keeps_the_files_comments() {
    let rig = Rig::with(Cast::flawless());
    rig.write(&rig.criteria, format!("# Mine.\n{CRITERIA}"));
    let (rig, screen) = at_gate(rig, "verdict", WIDE);
    screen.press("c").see("The open verdict  ✓ PASS").press(&RIGHT.repeat(3)).see("The open verdict  ✗ FAIL");
    screen.press("+").press(ESC).see_no("The open verdict").see("Functionality 9 is below 10");
    let saved = fs::read_to_string(&rig.criteria).unwrap();
    assert!(saved.starts_with("# Mine.\n") && saved.contains("weight = 4\nthreshold = 10\n"), "{saved}");
    assert_eq!(rig.visits(Step::Grade).len(), 1);
}

#[test]
fn new_wording_makes_the_verdict_stale_until_it_is_regraded() {
    let (rig, screen) = at_verdict(Cast::flawless(), WIDE);
    screen.press("c").press(ENTER).press("\t\t\t Negative ones too.").press(ENTER).see("Stale: regrade it");
    screen.press(ESC).see("This verdict is stale").take("g regrade").see_no("This verdict is stale");
    rig.wait_status("the second grading", |status| status["verdicts"][1]["criteria_version"] == 2);
}

#[test]
fn criteria_and_examples_are_added_and_removed() {
    let (rig, screen) = at_verdict(Cast::new(), WIDE);
    screen.press("cnError messages\t\t0\tThey name the cause.").press(ENTER).see("60 is out of range");
    screen.press("\x7f").press(ENTER).see("v2");
    screen.press("e\tIt printed nothing\t1\tSilence is a bug").press(ENTER).see("v3");
    screen.press(DOWN).press("x").see("Craft and its examples").press("y").see("v4");
    let saved = fs::read_to_string(&rig.criteria).unwrap();
    assert!(
        saved.contains("id = \"error_messages\"")
            && saved.contains("Silence is a bug")
            && !saved.contains("craft")
    );
}

#[test]
fn a_broken_save_is_shown_and_can_be_fixed_in_place() {
    let (rig, screen) = at_verdict(Cast::new(), WIDE);
    rig.write(&rig.criteria, CRITERIA.replace("threshold = 7", "threshold = 70"));
    screen.see("Broken criteria save; v1 stays in force").see("criteria.toml:7");
    screen.press("cf").press(SAVE).see("Line 7: 70 is out of range").press(END).press("\x7f").press(SAVE);
    screen.see("The open verdict").see_no("Broken criteria save");
}

#[test]
fn a_lesson_is_reviewed_calibrated_saved_and_deleted() {
    let (rig, screen) = at_verdict(Cast::new(), WIDE);
    screen
        .press("okk1")
        .press(ENTER)
        .press("A wrong sum is worthless")
        .press(ENTER)
        .offers("a accept and deliver");
    screen.press("cC").see("Grades 1 commit that you overrode again").see("for about $").press("y");
    screen.press("c").see("Calibration: agreed with you on 1 of 1 verdict, scores off by 1.0");
    screen.press(END).see("Learned from your override").see("A wrong sum is worthless");
    screen.press("sstrict").press(ENTER).see("Saved for --criteria strict");
    assert!(
        fs::read_to_string(rig.deck.join("criteria/strict.toml"))
            .unwrap()
            .contains("A wrong sum is worthless")
    );
    screen.press("xy").see("The lesson is deleted").see_no("Learned from your override");
}
