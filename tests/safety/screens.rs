//! The engine does not depend on its screens.

use rustix::process::{Pid, Signal, kill_process};

use super::assert_adder_delivered;
use crate::support::terminal::SMALL;
use crate::support::*;

#[test]
fn a_stalled_screen_and_a_killed_one_hold_nothing_up() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::flawless().on(Step::Plan, move |scene| {
        match scene.nth {
            0 => Reply::pieces((0..20_000).map(|line| format!("Line {line}.\n")))
                .and_bash(scene.usual_command())
                .held(&held),
            _ => Reply::done(),
        }
    }));
    let engine = rig.start(&[]);
    latch.reached();
    let _screens = [Signal::STOP, Signal::KILL].map(|signal| {
        let screen = rig.terminal(&["attach"], SMALL);
        screen.see("Planner");
        kill_process(Pid::from_raw(screen.id() as i32).unwrap(), signal).unwrap();
        screen
    });
    latch.release();
    assert_eq!(engine.wait(), 0);
    assert_adder_delivered(&rig);
}
