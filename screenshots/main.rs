//! Remakes the pictures in this folder from the real binary in a demo run: `cargo test --test screenshots`.
#![allow(clippy::unwrap_used)]

mod picture;
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::path::{Path, PathBuf};

use support::{Rig, realistic, terminal::*};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("screenshots/{name}.png"))
}

fn main() {
    let rig = Rig::new().env("COLORTERM", "truecolor");
    let demo = rig.terminal(&["demo"], WIDE);
    // Drawing takes seconds, and the run would not wait for it.
    let mut screens = Vec::new();
    let mut keep = |name, terminal: &Terminal| screens.push((name, terminal.settled()));

    demo.offers("a approve the plan");
    rig.cli(&["budget", "3"]);
    demo.press("a");
    keep("negotiation", demo.see("Now a wrong program cannot pass"));
    demo.take("a approve and build").take("a approve, on to grading").offers("a accept, send back");
    keep("criteria", demo.press("c").see("The open verdict"));
    demo.press(ESC).take("a accept, send back");
    rig.cli(&["gates", "none"]);
    keep("build", demo.see("✓ 1 One night").see("build sprint 2, round 1").see("▾ "));
    keep("timeline", demo.see("✓ passed").press("tkkk").see("esc"));

    // The demo's texts are short, so these have those of a larger build.
    let large = Rig::with(realistic::cast()).env("COLORTERM", "truecolor");
    large.write(&large.criteria, realistic::CRITERIA);
    let deck = large.screen(&[], WIDE);
    deck.take("a approve the plan");
    keep("contract", deck.offers("a approve and build"));
    deck.take("a approve and build").take("a approve, on to grading");
    keep("verdict", deck.offers("a accept, send back"));
    deck.press("jjjo ").press(ENTER).press("It works for me with a mouse. The check drags too quickly.");
    keep("override", deck.see("too quickly."));

    let report = rig.root.join("report.html");
    rig.cli(&["report", "--out", report.to_str().unwrap()]);
    rig.cli(&["demo", "--fast", "--detach"]);
    rig.approve(&["plan", "contract", "build"]);
    rig.gate("verdict");
    keep("home", rig.terminal(&[], (130, 24)).see("FAIL"));

    screens.iter().for_each(|(name, screen)| picture::of_screen(&rig, screen, &file(name)));
    picture::of_page(&rig, &report, (1200, 1500), &file("report"));
}
