//! Taking a hand in the work, by keys.

use super::*;
use crate::support::{stories::*, terminal::*};

#[test]
fn a_shell_takes_the_terminal_and_its_changes_are_graded() {
    let (rig, screen) = at_gate(Rig::new().env("SHELL", "/bin/sh").env("PS1", "prompt> "), "verdict", WIDE);
    screen.take("! edit in a shell").see("This is a checkout of").see("prompt>");
    screen.press("echo 'echo $(($1 + $2))' > add.sh; exit\r").take("a accept and deliver").see("✓ passed");
    assert_eq!((rig.passes(), rig.visits(Step::Build).len()), (vec![false, true], 1));
}

#[test]
fn the_end_screen_takes_a_follow_up() {
    let rig = Rig::with(parts::cast(&[&[]]));
    let screen = rig.screen(&["--gates", "none"], SMALL);
    screen.take("+ ask for more").see("What should change next?").press("Add a second part").press(ENTER);
    screen.see("sprint 2/2").see("✓ passed");
    assert_eq!(parts::delivered_parts(&rig), "12");
}

#[test]
fn a_failed_run_offers_more_rounds_first_and_its_sprint_can_be_skipped() {
    let cast = grading_in_turn(
        Cast::new().runs(Step::Plan, plan_of(2)),
        vec![verdict(2, 8, true), verdict(9, 8, true)],
    );
    let rig = Rig::with(cast);
    let screen = rig.screen(&["--gates", "none", "--max-rounds", "1"], WIDE);
    screen.take("b allow more rounds").see("A sprint that has not passed by then fails.").press(ESC);
    screen
        .take("S skip the sprint")
        .see("continues without sprint 1")
        .press("y")
        .see("✓ passed")
        .see("skipped");
}

#[test]
fn an_agent_is_changed_in_a_form_that_opens_on_the_generator() {
    let (rig, screen) = at_verdict(Cast::new(), WIDE);
    screen
        .press("C")
        .see("anthropic:claude-opus-5-6")
        .press(END)
        .press(CLEAR_LINE)
        .press("anthropic:claude-sonnet-5-6")
        .press(ENTER);
    screen.see("The agents are set.").take("a accept, send back").offers("a accept and deliver");
    assert_eq!(rig.visits(Step::Build)[1].request.model(), "claude-sonnet-5-6");
}

#[test]
fn the_timeline_exports_and_tries_a_step() {
    let (rig, screen) = at_verdict(Cast::new(), WIDE);
    screen
        .press("tke")
        .see("Export step 4")
        .press(END)
        .press(CLEAR_LINE)
        .press("copy")
        .press(ENTER)
        .see("Wrote the files");
    assert_eq!(rig.sh("sh ../copy/add.sh 2 3"), "-1\n");
    screen.press("u").press(ESC).see("Try it in a copy of this commit");
}
