//! Looking back: handoffs, diffs, rewinding and forking.

use super::*;
use crate::support::terminal::*;

fn passed(flags: &[&str]) -> (Rig, Terminal) {
    let rig = Rig::new();
    let screen = rig.screen(&[&["--gates", "none"], flags].concat(), WIDE);
    screen.see("✓ passed");
    (rig, screen)
}

#[test]
fn handoffs_are_opened_and_compared() {
    let (_rig, screen) = passed(&[]);
    screen
        .press("t")
        .see("✓ PASS 8.8 best")
        .press(" kk")
        .press(ENTER)
        .see("Step 5 · grade sprint 1, round 1");
    screen.see(FINDING).press(ESC).press("d").see("Diff of steps 5 and 7").see("$1 - $2").see("$1 + $2");
    screen.press(ESC).press(HOME).press("v").see("3 Planner · plan");
}

#[test]
fn a_rewind_asks_first_and_destroys_nothing() {
    let (rig, screen) = passed(&[]);
    let spent = rig.cost();
    screen.press("t").press(HOME).press("jw").see("has no gate to go back to");
    screen.press("jjjw").see("Rewind?").press("y").see("✓ PASS 8.8 rewound").press(ESC).see("Verdict: FAIL");
    assert_eq!((rig.status()["gate"]["kind"].as_str(), rig.cost()), (Some("verdict"), spent));
}

#[test]
fn a_fork_starts_a_second_run() {
    let (rig, screen) = passed(&[]);
    screen.press("tkkf").see("Fork?").press("y").see("Forked. To watch it: sprintdeck attach --run");
    assert_eq!(rig.deck.join("runs").read_dir().unwrap().count(), 2);
}

#[test]
fn a_design_run_delivers_the_round_that_is_picked() {
    let (rig, screen) = passed(&["--mode", "design", "--max-rounds", "2"]);
    screen.see("Round 2").see("8.8 best").press("tkkp").see("picked");
    wait_until("the first round to be delivered", || rig.sh("sh add.sh 2 3 || true") == "-1\n");
}
