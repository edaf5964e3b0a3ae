//! The demo, left alone and under an operator who does everything.

use serde_json::{Value, json};

use crate::support::*;

fn keyless() -> Rig {
    Rig::new().without_env("ANTHROPIC_API_KEY").without_env("OPENAI_API_KEY")
}

fn start(rig: &Rig, flags: &[&str]) -> Process {
    rig.spawn(&[&["demo", "--headless", "--dir", rig.project.to_str().unwrap()], flags].concat())
}

fn gated(rig: &Rig) -> Process {
    start(rig, &["--fast", "--gates", "all"])
}

#[track_caller]
fn finish(rig: &Rig, engine: &Process) {
    rig.cli(&["gates", "none"]);
    assert_eq!(engine.wait(), 0);
    assert!(rig.sh("./moon 2024-04-08").contains("New moon"));
}

/// The last merge may need a grading of its own.
#[track_caller]
fn assert_passes_after_one_failure(rig: &Rig) {
    let passes = rig.passes();
    assert!(
        rig.status()["state"] == "passed" && !passes[0] && passes[1..].iter().all(|passed| *passed),
        "{passes:?}"
    );
}

fn shown(rig: &Rig, document: &str) -> Value {
    rig.cli(&["show", document]).parse().unwrap()
}

fn edit(rig: &Rig, document: &str, change: impl FnOnce(&mut Value)) {
    let mut value = shown(rig, document);
    change(&mut value);
    let file = rig.write("edited.json", value.to_string());
    rig.cli(&["edit", document, "--file", file.to_str().unwrap()]);
}

#[test]
fn it_contests_a_contract_finds_a_real_bug_and_leaves_a_working_program() {
    let rig = keyless();
    assert_eq!(start(&rig, &["--fast"]).wait(), 0);
    assert_passes_after_one_failure(&rig);
    let started = rig.log().find("Started: propose sprint 3").unwrap();
    assert!(
        started < rig.log().find("Started: build sprint 2").unwrap(),
        "the sprints were not built at once"
    );
    assert!(rig.log().contains("Objection: One date that you chose") && rig.log().contains("08 or 09"));
    assert!(rig.server.requests().is_empty() && !rig.cost().is_zero());
    assert!(rig.log().contains("so the build goes back: 7/c4-bad-date.sh"), "{}", rig.log());
    assert_eq!(rig.status()["proof"]["proven"], 8);
    assert!(!rig.cli(&["log"]).contains("Handoff refused"));

    assert_eq!(rig.sh("./tonight 1999-08-11"), "New moon, 0% lit\n");
    let eclipse = rig.sh("./moon 1999-08-11; ./moon 1999-07-21; ./moon 1999-08");
    for expected in ["New moon", " 0% lit", "Full in 7 days", "New moon on day 11"] {
        assert!(eclipse.contains(expected), "{expected} is not in {eclipse}");
    }
    let failed = rig.status()["verdicts"][0]["commit"].as_str().unwrap().to_owned();
    rig.cli(&["export", &failed, "--dir", "failed"]);
    assert!(rig.sh("! ../failed/moon 2024-04-08 2>&1").contains("08"));
}

#[test]
fn notes_are_answered_honestly_and_overrides_go_either_way() {
    let rig = keyless();
    let engine = gated(&rig);
    for gate in ["plan", "contract", "build"] {
        rig.gate(gate);
        rig.cli(&["reprompt", &format!("Make the {gate} purple")]);
        rig.approve(&[gate]);
    }
    rig.gate("verdict");
    rig.cli(&["regrade"]);
    rig.gate("verdict");
    rig.cli(&["steer", "Write .sprintdeck/out/handoff.md"]);
    rig.cli(&["override", "--pass", "--reason", "Nobody looks up in August"]);
    for gate in ["contract", "build"] {
        rig.cli(&["gates", "none", "--only", gate]);
    }
    rig.gate("verdict");
    rig.cli(&["override", "--fail", "--reason", "Not purple"]);
    finish(&rig, &engine);
    let log = rig.cli(&["log", "--folded"]);
    for note in ["plan purple", "contract purple", "build purple", "handoff.md", "Not purple"] {
        assert!(log.lines().any(|line| line.contains(note) && line.contains("scripted")), "{note}: {log}");
    }
    assert!(rig.cli(&["calibrate", "--yes"]).to_lowercase().contains("agree"));
}

#[test]
fn added_items_are_really_checked_or_said_not_to_be() {
    let rig = keyless();
    let engine = gated(&rig);
    rig.gate("plan");
    edit(&rig, "plan", |plan| {
        let sprints = plan["sprints"].as_array_mut().unwrap();
        sprints.iter_mut().for_each(|sprint| sprint["after"] = Value::Null);
        sprints.swap(0, 1);
    });
    rig.approve(&["plan"]);
    rig.gate("contract");
    edit(&rig, "contract", |contract| {
        let item = |id, check| json!({"id": id, "behaviour": "Added", "check": check});
        let added = [
            item("true", "`./moon 2000-01-21` prints `Full`"),
            item("false", "`./moon 2000-01-21` prints `Cheese`"),
            item("vague", "It is lovely"),
        ];
        contract["items"].as_array_mut().unwrap().extend(added);
    });
    let criteria = rig.deck.join("runs").join(rig.status()["id"].as_str().unwrap()).join("criteria.toml");
    let charm = "\n[[criterion]]\nid = \"charm\"\nname = \"Charm\"\nweight = 1\nthreshold = 1\ndescription = \"It charms.\"\n";
    rig.write(&criteria, std::fs::read_to_string(&criteria).unwrap() + charm);
    rig.wait_status("the new criteria", |status| status["criteria_version"] == 2);
    rig.approve(&["contract", "build"]);
    rig.gate("verdict");
    let verdict = rig.cli(&["show", "verdict"]);
    for expected in ["printed `Full`", "should print `Cheese`", "Not checked", "cannot judge this criterion"]
    {
        assert!(verdict.contains(expected), "{expected} is not in {verdict}");
    }
    rig.cli(&["override", "--pass", "--reason", "Lovely enough"]);
    finish(&rig, &engine);
}

#[test]
fn it_follows_a_rewind_and_a_fork() {
    let rig = keyless();
    let engine = gated(&rig);
    rig.approve(&["plan", "contract", "build", "verdict", "build"]);
    let buggy = rig.gate("verdict")["verdicts"][0]["commit"].as_str().unwrap().to_owned();
    rig.cli(&["rewind", "5"]);
    finish(&rig, &engine);
    let dir = rig.root.join("fork");
    assert_eq!(rig.spawn(&["fork", "--at", &buggy, "--headless", "--dir", dir.to_str().unwrap()]).wait(), 0);
    assert!(rig.sh("../fork/moon 2026-08").contains("August 2026"));
}

#[test]
fn it_survives_interrupts_and_kills_in_mid_step() {
    let rig = keyless();
    let mut engine = start(&rig, &["--fast"]);
    for (turn, calls) in [3, 9, 14, 18, 24, 33, 41, 50].into_iter().enumerate() {
        wait_until("more calls", || {
            engine.code().is_some()
                || rig.try_cli(&["log", "--folded"]).stdout.matches("s] ").count() >= calls
        });
        if turn % 2 == 0 {
            rig.try_cli(&["steer", "--interrupt", "Hurry"]);
        } else if engine.code().is_none() {
            engine.kill();
            engine = rig.spawn(&["resume", "--headless"]);
        }
    }
    engine.wait();
    assert_passes_after_one_failure(&rig);
}
