//! The run screen, driven through keys in a pseudo-terminal.

mod criteria;
mod decision;
mod editing;
mod gates;
mod looks;
mod midstep;
mod modes;
mod reading;
mod terminal;
mod timeline;
mod wheel;

use serde_json::Value;

use crate::support::terminal::{Size, Terminal};
use crate::support::*;

/// A run on the screen at its first verdict, the only gate that asks.
fn at_verdict(cast: Cast, size: Size) -> (Rig, Terminal) {
    at_gate(Rig::with(cast), "verdict", size)
}

fn at_gate(rig: Rig, kind: &str, size: Size) -> (Rig, Terminal) {
    let policy = |gate| format!("{gate} = \"{}\"\n", if gate == kind { "always" } else { "never" });
    let rig =
        rig.config(&format!("[gates]\n{}", ["plan", "contract", "build", "verdict"].map(policy).concat()));
    let screen = rig.screen(&[], size);
    screen.offers("r re-prompt");
    (rig, screen)
}

/// A run on the screen whose first build waits for the latch.
fn in_build(size: Size) -> (Rig, Terminal, Latch) {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| match scene.nth {
        0 => Reply::text("Looking around.").and_bash("true").held(&held),
        _ => scene.usual_after(usize::from(scene.visit == 0 && scene.replies > 0)),
    }));
    let screen = rig.screen(&["--gates", "failures"], size);
    latch.reached();
    screen.see("● building");
    (rig, screen, latch)
}

fn shown(rig: &Rig, document: &str) -> Value {
    rig.cli(&["show", document]).parse().unwrap()
}

#[track_caller]
fn hears(rig: &Rig, step: Step, words: &str) {
    wait_until(&format!("an agent to hear {words:?}"), || {
        rig.scenes(step).iter().any(|scene| scene.request.contains(words))
    });
}
