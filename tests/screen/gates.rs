//! Answering gates, and changing when they ask.

use super::*;
use crate::support::terminal::*;

#[test]
fn a_whole_run_is_supervised_from_the_keyboard() {
    let rig = Rig::new();
    let screen = rig.screen(&[], WIDE);
    screen.take("r re-prompt").see("Re-prompt the planner").press("Keep it to one script").press(ENTER);
    hears(&rig, Step::Plan, "Keep it to one script");
    screen.see("plan, draft 2").take("a approve the plan").take("a approve and build");
    screen.take("a approve, on to grading").see("Wrong sum").take("a accept, send back");
    screen.take("a approve, on to grading").see("Wrong sum · fixed").take("a accept and deliver");
    screen.see("✓ passed").see("The result is in").press("q");
    assert_eq!(screen.wait(), 0);
    assert_eq!((rig.passes(), rig.sh("sh add.sh 2 3")), (vec![false, true], "5\n".to_owned()));
}

#[test]
fn a_held_key_answers_one_gate_only() {
    let rig = Rig::new();
    let screen = rig.screen(&[], WIDE);
    screen.offers("a approve the plan").press("aaaaaaaa").offers("a approve and build");
    assert_eq!(rig.status()["gate"]["kind"], "contract");
}

#[test]
fn a_form_cannot_answer_a_later_gate_and_keeps_its_text() {
    let rig = Rig::new();
    let screen = rig.screen(&[], WIDE);
    screen.take("r re-prompt").press("a note meant for the plan").see("meant for the plan");
    rig.approve(&["plan"]);
    screen.see("agreed, draft 1").see("◆ needs you").press(ENTER);
    screen.see("that gate has already been answered").see("a note meant for the plan");
    assert_eq!(rig.visits(Step::Propose).len(), 1);
}

#[test]
fn an_override_shows_its_result_first_and_the_original_after() {
    let (rig, screen) = at_verdict(Cast::new(), WIDE);
    screen.press("o").press(UP).press(UP).press("8").see("→ ✓ 8").see("Result ✗ FAIL");
    screen.press(DOWN).press(DOWN).press(" ").see("Result ✓ PASS").press(DOWN).press(" ");
    screen
        .press(ENTER)
        .press(ENTER)
        .see("the reason is empty")
        .press("Subtraction is what I meant")
        .press(ENTER);
    screen.see("✓ passed").see("2→8").see("By your override").see("Wrong sum · dismissed");
    screen.see("your ruling; the evaluator said it");
    assert_eq!(rig.status()["verdicts"][0]["scores"]["functionality"], 8);
}

#[test]
fn a_pass_can_be_failed_and_the_generator_learns_why() {
    let (rig, screen) = at_verdict(Cast::flawless(), SMALL);
    screen.press("o ").see("Result ✗ FAIL").press(ENTER).paste("It needs\r\na usage line").press(ENTER);
    hears(&rig, Step::Build, "a usage line");
    assert!(!rig.passes()[0]);
}

#[test]
fn a_disabled_action_says_why_on_its_key_and_in_the_palette() {
    let (_rig, screen) = at_gate(Rig::new(), "plan", WIDE);
    screen.press("o").see("✗ only a verdict can be overridden");
    screen.press(":diff").see("Disabled: nothing has been built yet").press(CLEAR_LINE);
    screen.press("budget").press(ENTER).see("Budget and rounds");
}

#[test]
fn a_gate_can_be_given_a_time_and_then_no_wait_at_all() {
    let rig = Rig::new();
    let screen = rig.screen(&[], WIDE);
    screen
        .offers("a approve the plan")
        .press("P")
        .press(LEFT)
        .press(ENTER)
        .see("This gate approves itself in");
    assert!(rig.cli(&["gates"]).contains("10m"));
    screen.press("P").press(&LEFT.repeat(2)).press(ENTER).offers("a approve and build");
}

#[test]
fn the_app_can_be_tried_at_a_gate() {
    let (_rig, screen) = at_gate(Rig::new(), "build", WIDE);
    screen
        .take("u try the app")
        .see("Try it in a copy of this commit")
        .take("u end the app")
        .see_no("Try it in");
}

#[test]
fn a_failed_run_continues_with_more_rounds() {
    let rig = Rig::new();
    let screen = rig.screen(&["--gates", "none", "--max-rounds", "1"], WIDE);
    screen.take("b allow more rounds").press(CLEAR_LINE).press("2").press(ENTER).see("✓ passed");
    assert_eq!(rig.passes(), [false, true]);
}

#[test]
fn each_of_two_gates_is_answered_only_while_its_sprint_is_shown() {
    let rig = Rig::with(parts::cast(parts::DIAMOND))
        .config("[gates]\nplan = 'never'\ncontract = 'never'\nbuild = 'never'");
    let screen = rig.screen(&[], WIDE);
    screen.take("a accept and deliver").see("2 gates need you").see("after 2, 3");
    let [older, younger] = [0, 1].map(|place| rig.status()["gates"][place]["sprint"].clone());
    screen
        .see(&format!("Sprint {younger} needs you"))
        .press("w")
        .see(&format!("verdict on Part {younger}, round 1"));
    screen.see(&format!("Sprint {older} needs you")).take("a accept and deliver");
    rig.wait_status("the merge", |status| status["sprints_done"] == 2);
    assert_eq!(rig.status()["gate"]["sprint"], older);
    screen.see("a accept, on to the merge").see(&format!("verdict on Part {older}, round 1"));
}
