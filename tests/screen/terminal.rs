//! The terminal is the user's: it is given back, and agents cannot reach it.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use sprintdeck::{
    settings::{Config, Paths},
    tui::shell::Shell,
};

use super::*;
use crate::support::terminal::*;

#[track_caller]
fn is_given_back(screen: &Terminal) {
    wait_until("the terminal to be restored", || {
        let shown = screen.screen();
        let plain = !(shown.alternate_screen() || shown.hide_cursor() || shown.bracketed_paste());
        plain && shown.mouse_protocol_mode() == vt100::MouseProtocolMode::None && !screen.is_raw()
    });
}

#[test]
fn leaving_says_how_to_come_back_and_coming_back_says_what_happened() {
    let (rig, screen, latch) = in_build(WIDE);
    screen.press("q").see("Come back with: sprintdeck attach");
    assert_eq!(screen.wait(), 0);
    is_given_back(&screen);
    latch.release();
    rig.wait_status("a verdict", |status| status["gate"]["kind"] == "verdict");
    rig.terminal(&["attach"], WIDE).see("Since you left").see("2 handoffs, 1 grading (1 failed), $");
}

#[test]
fn a_signal_ends_the_screen_but_not_the_run() {
    let (rig, first) = at_gate(Rig::new(), "plan", SMALL);
    let second = rig.terminal(&["attach"], SMALL);
    for (screen, signal) in [(first, Signal::TERM), (second, Signal::HUP)] {
        kill_process(Pid::from_raw(screen.see("needs you").id() as i32).unwrap(), signal).unwrap();
        screen.wait();
        is_given_back(&screen);
    }
    assert_eq!(rig.status()["state"], "waiting");
}

#[test]
fn suspending_gives_the_terminal_to_the_shell_and_takes_it_again() {
    let (rig, _first) = at_gate(Rig::new(), "plan", SMALL);
    let script = "set -m; \"$0\" attach; echo SUSPENDED; read -r _; fg";
    let screen = Terminal::open(&rig, "sh", &["-c", script, BINARY], SMALL);
    screen.see("needs you").press("\x1a").see("SUSPENDED");
    is_given_back(&screen);
    screen.press(ENTER).take("a approve the plan").see_no("approve the plan");
}

#[test]
fn a_gate_rings_once_and_shows_in_the_title() {
    let (_rig, screen, latch) = in_build(SMALL);
    assert_eq!((screen.heard().bells, screen.heard().title.as_str()), (0, "● building · Adder · sprintdeck"));
    latch.release();
    screen.offers("a accept");
    assert_eq!(
        (screen.heard().bells, screen.heard().title.as_str()),
        (1, "◆ needs you · Adder · sprintdeck")
    );
}

#[test]
fn a_dead_engine_is_shown_and_resumed() {
    let rig = Rig::new();
    let engine = rig.start(&["--gates", "all"]);
    rig.gate("plan");
    let screen = rig.terminal(&["attach"], WIDE);
    screen.see("needs you");
    engine.kill();
    screen.see("◆ interrupted").take("p resume").see("◆ needs you").take("a approve the plan");
    rig.gate("contract");
}

#[test]
fn no_text_of_an_agent_reaches_the_terminal_as_a_command() {
    const HOSTILE: &str = "a\x1b]0;OWNED\x07b\x1b]52;c;T1dORUQ=\x07c\x1b[7;77H\x1b[?1049l\u{9b}2J\u{202e}d";
    let plan = json!({"title": HOSTILE, "features": [{"id": "F1", "title": HOSTILE}], "sprints": [{"title": HOSTILE, "features": ["F1"]}]});
    let contract = json!({"goal": HOSTILE, "items": [{"id": "F1", "behaviour": HOSTILE, "check": HOSTILE}]});
    let mut assessment = verdict(2, 8, false);
    assessment["findings"][0] = json!({"title": HOSTILE, "detail": HOSTILE, "location": HOSTILE});
    let cast = Cast::new()
        .runs(Step::Plan, format!("{}; {}", put("spec.md", HOSTILE), put("plan.json", plan)))
        .runs(Step::Propose, put("contract.json", contract))
        .on(Step::Grade, move |scene| {
            if scene.replies == 0 { Reply::bash(graded(&assessment)) } else { Reply::text(HOSTILE) }
        });
    let (_rig, screen) = at_verdict(cast, WIDE);
    for (key, title) in
        [("o", "Override the"), ("t", "Timeline"), ("e", "Edit the contract"), ("E", "Edit the spec")]
    {
        screen.press(key).see(title).press(ESC).see_no(title);
    }
    let (heard, sent) = (screen.heard(), String::from_utf8_lossy(&screen.heard().bytes).into_owned());
    assert!(
        heard.clipboard.is_empty()
            && heard.title.ends_with("sprintdeck")
            && screen.screen().alternate_screen()
    );
    assert!(!sent.contains(['\u{9b}', '\u{202e}']) && !sent.contains("\x1b]0;OWNED"));
}

#[test]
fn every_view_survives_every_size() {
    let (_rig, screen) = at_verdict(Cast::new(), WIDE);
    let sizes = [(1, 1), (2, 40), (200, 2), (5, 5), (13, 7), (30, 12), (110, 28)];
    for keys in
        ["1", "2", "3", "4", "5", "/x", "?", ":", "o", "c", "c\r", "t", "t\r", "d", "e", "s", "P", "X", "m"]
    {
        screen.press(keys);
        for size in sizes {
            let drawn = screen.heard().bytes.len();
            screen.resize(size);
            wait_until("a frame", || {
                screen.heard().bytes[drawn..].windows(4).any(|bytes| bytes == b"\x1b[2J")
            });
        }
        screen.press(ESC).press(ESC).see("q leave");
    }
    screen.press("q");
    assert_eq!(screen.wait(), 0);
}

/// Nothing makes the product panic on demand, so this test runs itself in a terminal, on the product's shell.
#[test]
fn a_panic_gives_the_terminal_back_before_it_is_reported() {
    if std::env::var_os("PANIC_ON_SCREEN").is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _inside = runtime.enter();
        let mut shell = Shell::open(&Paths::discover().unwrap(), &Config::default()).unwrap();
        shell.draw(|_, _| {}).unwrap();
        shell.draw(|_, _| panic!("a bug in a pane")).unwrap();
    }
    let rig = Rig::new().env("PANIC_ON_SCREEN", 1);
    let (this, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let screen = Terminal::open(
        &rig,
        this.to_str().unwrap(),
        &["--exact", thread.name().unwrap(), "--nocapture"],
        WIDE,
    );
    screen.wait();
    is_given_back(&screen);
    // Had it been printed on the alternate screen, it would have gone with it.
    screen.see("a bug in a pane");
}
