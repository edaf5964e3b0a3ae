//! `log`, and what reaches a transcript from a model and its commands.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn records(rig: &Rig, flags: &[&str]) -> Vec<Value> {
    rig.cli(&[&["log", "--json"], flags].concat()).lines().map(|line| line.parse().unwrap()).collect()
}

/// A solo run whose one step opens with `reply`.
fn solo(reply: impl Fn() -> Reply + Send + Sync + 'static) -> Rig {
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| {
        if scene.nth == 0 { reply() } else { scene.run(&[scene.usual_command().as_str(); 2]) }
    }));
    assert_eq!(rig.run(&["--mode", "solo"]), 0);
    rig
}

#[test]
fn it_prints_all_steps_or_one_plain_or_as_json() {
    let rig = Rig::with(Cast::flawless());
    assert_eq!(rig.run(&[]), 0);
    let all = rig.cli(&["log"]);
    assert_eq!(all.lines().filter(|line| line.starts_with("== Step ")).count(), 5);
    assert!(all.contains("[thinking] Considering the next step.\nWorking on it.\n[bash] "), "{all}");

    let build = rig.cli(&["log", "--step", "4"]);
    assert!(
        build.starts_with("== Step 4: build sprint 1, round 1 (generator)\n[brief] ") && all.contains(&build)
    );
    assert!(!rig.cli(&["log", "--folded"]).contains("\n  | "));

    let build = records(&rig, &["--step", "4"]);
    let kinds: Vec<_> = build.iter().map(|record| record["kind"].as_str().unwrap()).collect();
    assert_eq!(
        kinds,
        ["step", "brief", "thinking", "text", "tool_started", "tool_finished", "thinking", "text"]
    );
    assert!(build[1]["text"].as_str().unwrap().contains(".sprintdeck/out/build.json"));
    assert_eq!((&build[5]["subject"], &build[5]["ok"]), (&json!(cast::build("+")), &json!(true)));

    let missing = rig.try_cli(&["log", "--step", "9"]);
    assert!(missing.code == 2 && missing.stderr.contains("no step 9"), "{missing:?}");
}

#[test]
fn following_prints_each_line_once_and_ends_with_the_run() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::flawless().on(Step::Review, move |scene| match scene.nth {
        0 => Reply::text("Seen while held.\nUnfinished").and_bash("true").held(&held),
        _ => scene.usual_after(1),
    }));
    let engine = rig.start(&[]);
    latch.reached();
    let path = rig.root.join("followed");
    let follower =
        Process::spawn(rig.command(BINARY, &["log", "--follow"]).stdout(fs::File::create(&path).unwrap()));
    wait_until("the held line", || fs::read_to_string(&path).unwrap().ends_with("Seen while held.\n"));
    latch.release();
    assert_eq!((engine.wait(), follower.wait()), (0, 0));
    assert_eq!(fs::read_to_string(&path).unwrap(), rig.cli(&["log"]));
}

#[test]
fn escapes_binary_output_and_a_split_key_never_come_out() {
    let rig = solo(|| {
        let pieces = ["one\x1b]0;ti", "tle\x07 two\x1b[", "2J 漢字👩‍🚀 \u{202e}", &KEY[..9], &KEY[9..], " end"];
        Reply::pieces(pieces.map(String::from))
            .and_bash(r"printf 'a\033]52;c;eA==\007b\n'; head -c 3000 /bin/sh")
    });
    for log in [rig.cli(&["log"]), rig.cli(&["log", "--json"])] {
        assert!(log.contains("one two 漢字👩‍🚀 [redacted] end"), "{log}");
        assert!(log.chars().all(|c| !c.is_control() || c == '\n' || c == '\t'));
    }
}

#[test]
fn a_50_mb_line_comes_back_whole_and_a_closed_pipe_is_no_error() {
    let rig = solo(|| Reply::pieces(std::iter::repeat_n("x".repeat(50_000), 1000)).and_bash("true"));
    assert_eq!(rig.cli(&["log"]).lines().map(str::len).max(), Some(50_000_000));
    let piped = rig.sh(&format!("({BINARY} log 2>&1; echo $? > code) | head -c 9; cat code"));
    assert_eq!(piped, "== Step 10\n");
}
