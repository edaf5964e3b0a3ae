//! Whole runs that meet a careless agent, an awkward repository or a crash.

mod crashes;
mod damage;
mod processes;
mod repositories;
mod rights;
mod screens;
mod soak;
mod stored;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::cast::build;
use crate::support::*;

const STEPS: [Step; 5] = [Step::Plan, Step::Propose, Step::Review, Step::Build, Step::Grade];

fn building_after(commands: &[&str]) -> Cast {
    let commands: Vec<_> = commands.iter().map(ToString::to_string).chain([build("+")]).collect();
    Cast::new()
        .on(Step::Build, move |scene| commands.get(scene.replies).map_or_else(Reply::done, Reply::bash))
}

fn run_dir(rig: &Rig) -> PathBuf {
    rig.deck.join("runs").join(rig.status()["id"].as_str().unwrap())
}

fn journal(rig: &Rig) -> PathBuf {
    run_dir(rig).join("journal.jsonl")
}

fn generator_dir(rig: &Rig) -> PathBuf {
    run_dir(rig).join("work/generator/project")
}

/// The journal's events of one kind.
fn events(rig: &Rig, kind: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(journal(rig)).unwrap();
    let records = text.lines().skip(1).map(|line| line.parse::<Value>().unwrap());
    let events = records.flat_map(|record| record["events"].as_array().unwrap().clone());
    events.filter_map(|event| event.get(kind).cloned()).collect()
}

fn resume(rig: &Rig) -> Process {
    rig.spawn(&["resume", "--headless"])
}

/// The ids of the processes that work in the rig's runs.
fn processes_in(rig: &Rig) -> Vec<String> {
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    let ours =
        all.filter(|entry| entry.path().join("cwd").read_link().is_ok_and(|dir| dir.starts_with(&rig.deck)));
    ours.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

#[track_caller]
fn assert_adder_delivered(rig: &Rig) {
    assert_eq!(rig.status()["state"], "passed");
    assert_eq!(rig.sh("sh add.sh 2 3; git status --short"), "5\n");
}
