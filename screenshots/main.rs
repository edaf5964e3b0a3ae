//! Remakes the pictures in this folder from the real binary in a demo run: `cargo test --test screenshots`.
#![allow(clippy::unwrap_used)]

mod picture;
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::path::{Path, PathBuf};

use support::{Rig, terminal::*};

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
    demo.take("a approve and build").take("a approve, on to grading");
    keep("verdict", demo.offers("a accept, send back"));
    demo.press("ojj7jjjjjjjj ").press(ENTER).press("One crash should count once, and --help can wait.");
    keep("override", demo.see("can wait."));
    keep("criteria", demo.press(ESC).press("c").see("The open verdict"));
    demo.press(ESC).take("a accept, send back").see("build sprint 1, round 2").see("▾ edit");
    keep("build", demo.see("● building"));
    demo.take("a approve, on to the checks").take("a accept and deliver").take("a approve and build");
    demo.take("a approve, on to the checks")
        .see("build sprint 2, round 2")
        .take("a approve, on to the checks");
    demo.take("a accept and deliver").see("✓ passed");
    keep("timeline", demo.press("tkkk").see("Step 14"));

    let report = rig.root.join("report.html");
    rig.cli(&["report", "--out", report.to_str().unwrap()]);
    rig.cli(&["demo", "--fast", "--detach"]);
    rig.approve(&["plan", "contract", "build"]);
    rig.gate("verdict");
    keep("home", rig.terminal(&[], (130, 24)).see("FAIL"));

    screens.iter().for_each(|(name, screen)| picture::of_screen(&rig, screen, &file(name)));
    picture::of_page(&rig, &report, (1200, 1500), &file("report"));
}
