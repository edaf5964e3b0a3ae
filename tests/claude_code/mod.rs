//! The real Claude Code against the scripted server.

mod clouds;
mod control;
mod failures;
mod login;
mod money;

use crate::support::{cast::build, stories::assert_says, *};

/// One build step and nothing else.
const SOLO: [&str; 4] = ["--agent", "claude-code", "--mode", "solo"];

fn solo(script: impl Fn(&Scene) -> Reply + Send + Sync + 'static) -> Rig {
    Rig::with(Cast::new().on(Step::Build, script))
}

/// Does the build with the step's `nth` request, and ends the turn with any later one.
fn finish_at(nth: usize, scene: &Scene) -> Reply {
    if scene.nth == nth { Reply::bash(build("+")) } else { Reply::done() }
}

/// Holds the build's first reply, a harmless command, until the latch is released.
fn held_at_first(latch: &Latch) -> Rig {
    let latch = latch.clone();
    solo(
        move |scene| {
            if scene.nth == 0 { Reply::bash("echo first").held(&latch) } else { finish_at(1, scene) }
        },
    )
}

fn wait_for_log(rig: &Rig, text: &str) {
    wait_until(text, || rig.try_cli(&["log"]).stdout.contains(text));
}
