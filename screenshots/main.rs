//! Remakes the pictures in this folder from the real binary: `cargo test --test screenshots`.
#![allow(clippy::unwrap_used)]

mod picture;
mod story;
#[path = "../tests/support/mod.rs"]
pub mod support;

use std::path::{Path, PathBuf};

use support::{Rig, model::Latch, terminal::*};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("screenshots/{name}.png"))
}

fn main() {
    let reworking = Latch::default();
    let rig = Rig::with(story::cast(reworking.clone())).env("COLORTERM", "truecolor");
    // The story has no app for a browser to open.
    rig.write(
        &rig.criteria,
        include_str!("../criteria/fullstack.toml").replace("browser = true", "browser = false"),
    );
    let project = rig.home.join("quits");
    let mut args = rig.run_args(&["--budget", "40", "--dir", project.to_str().unwrap()]);
    args[1] = story::prompt();
    let deck = rig.terminal(&args, WIDE);
    // Drawing takes seconds, so it waits until the run is over.
    let mut screens = Vec::new();
    let mut keep = |name, terminal: &Terminal| screens.push((name, terminal.settled()));

    keep("plan", deck.offers("a approve the plan"));
    keep("contract", deck.take("a approve the plan").offers("a approve and build"));
    deck.take("a approve and build").take("a approve, on to grading");
    keep("verdict", deck.offers("a accept, send back"));
    keep("criteria", deck.press("c").see("The open verdict"));
    deck.press(ESC).offers("a accept, send back");
    keep(
        "override",
        deck.press("jjo ")
            .press(ENTER)
            .press("Close should step back, as the browser's Back does.")
            .see("Back does."),
    );
    deck.press(ESC).press(ESC).take("a accept, send back");
    reworking.reached();
    keep("build", deck.see("edit  server/book.py").press(ENTER).see("An earlier version"));
    reworking.release();
    deck.take("a approve, on to");
    keep("timeline", deck.offers("a accept and deliver").press("t").see("rewind"));

    let report = rig.root.join("report.html");
    rig.cli(&["report", "--out", report.to_str().unwrap()]);
    rig.cli(&["demo", "--fast", "--detach", "--gates", "none"]);
    rig.state("passed");
    keep("home", rig.terminal(&[], (130, 24)).see("Quits"));

    screens.iter().for_each(|(name, screen)| picture::of_screen(&rig, screen, &file(name)));
    picture::of_page(&rig, &report, (1200, 1500), &file("report"));
}
