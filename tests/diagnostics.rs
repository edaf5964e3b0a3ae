//! The diagnostic log: what it says, where it goes, and what it must never hold.

use std::{
    fs,
    net::TcpListener,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::json;

use crate::support::{terminal::Terminal, *};

const PRIVATE: &str = "private-words";

fn logging(rig: Rig, level: &str) -> Rig {
    rig.env("SPRINTDECK_LOG", level)
}

fn engine_log(rig: &Rig) -> String {
    let run = rig.deck.join("runs").read_dir().unwrap().next().unwrap().unwrap();
    fs::read_to_string(run.path().join("engine.log")).unwrap()
}

#[test]
fn a_detached_engine_logs_its_work_and_nothing_private() {
    let failed_once = AtomicBool::new(false);
    let cast = Cast::flawless().on(Step::Plan, move |scene| match scene.replies {
        0 if !failed_once.swap(true, Relaxed) => Reply::status(529).message(&format!("{KEY} {PRIVATE}")),
        0 => Reply::bash(format!("echo {PRIVATE} $DEPLOY_TOKEN")).and_call(PRIVATE, json!({})),
        _ => scene.usual_after(1),
    });
    let webhook = TcpListener::bind("127.0.0.1:0").unwrap();
    webhook.set_nonblocking(true).unwrap();
    let config = format!(
        "pass_env = ['DEPLOY_TOKEN']\n[notify]\nwebhook = 'http://{}/{PRIVATE}'",
        webhook.local_addr().unwrap()
    );
    let rig = logging(Rig::with(cast), "trace").env("DEPLOY_TOKEN", "deploy-token-value").config(&config);
    let started = rig.try_cli(&rig.run_args(&["--detach", "--gates", "none"]));
    rig.state("passed");
    // Hanging up fails the webhook, and that warning is the last thing that the engine writes.
    drop(wait_for("the webhook", || webhook.accept().ok()));
    wait_until("the webhook's failure", || engine_log(&rig).contains("webhook"));

    let log = started.stderr + &engine_log(&rig);
    for event in [
        "sending request api=\"anthropic\"",
        "status=529",
        "retrying failures=1",
        "reply ended",
        "sandbox opened",
        "command=\"git fetch\"",
        "command=\"git read-tree\"",
        "tool=\"bash\" ok=true",
        "tool=\"unknown\" ok=false",
    ] {
        assert!(log.contains(event), "no {event} in {log}");
    }
    for private in [KEY, PRIVATE, "deploy-token-value", "Build an adder", "Bearer", "127.0.0.1"] {
        assert!(!log.contains(private), "{private} in {log}");
    }
}

#[test]
fn the_log_is_off_unless_asked_for_and_can_be_narrowed() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&[]), 0);
    assert!(!rig.log().contains("sprintdeck::"), "{}", rig.log());

    let rig = logging(Rig::with(Cast::flawless()), "warn,sprintdeck::model=debug");
    assert_eq!(rig.run(&[]), 0);
    assert!(rig.log().contains("sprintdeck::model") && !rig.log().contains("sprintdeck::sandbox"));
}

#[test]
fn a_mistyped_level_or_a_librarys_log_is_refused_with_a_hint() {
    for setting in ["degub", "hyper=trace", "sprintdeck=loud"] {
        let listed = logging(Rig::new(), setting).try_cli(&["list"]);
        assert_eq!(listed.code, 0);
        assert!(listed.stderr.contains("the diagnostic log is off\nhint: "), "{}", listed.stderr);
    }
}

#[test]
fn the_log_never_draws_over_the_screen() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&[]), 0);
    let rig = logging(rig, "debug");
    // Showing a diff runs git in the screen's own process.
    let show_diff = |command: &str| {
        let terminal = Terminal::open(&rig, "sh", &["-c", command, BINARY], (120, 40));
        terminal.see("Adder").press("d").see("Diff of").see_no("Reading the diff").see("$1 + $2");
        String::from_utf8_lossy(&terminal.heard().bytes).into_owned()
    };
    assert!(!show_diff("exec \"$0\" attach").contains("diff-tree"));
    show_diff("exec \"$0\" attach 2>screen.log");
    assert!(fs::read_to_string(rig.root.join("screen.log")).unwrap().contains("git diff-tree"));
}
