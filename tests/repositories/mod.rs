//! Work on a project that exists: what arrives, what is handed over, and what becomes of the result.

mod arriving;
mod given;
mod handing_over;
mod result;
mod team;

use crate::support::{cast::build, stories::assert_says, *};

const COMMIT: &str = "git add -A; git commit -qm";

/// A user whose git knows them, with a repository in which these shell lines have made the first commit's files.
fn project(rig: Rig, files: &str) -> Rig {
    rig.write(
        "home/.gitconfig",
        "[user]\nname = Me\nemail = me@example.test\n[protocol.file]\nallow = always\n",
    );
    rig.sh(&format!("set -e; git init -qb main; {files}; {COMMIT} Start"));
    rig
}

/// The generator runs one of these in each turn, the last from then on, and writes the adder.
fn building(turns: &[&str]) -> Rig {
    let turns: Vec<_> = turns.iter().map(|turn| format!("{turn}; {}", build("+"))).collect();
    Rig::with(
        Cast::new().on(Step::Build, move |scene| scene.run(&[&turns[scene.visit.min(turns.len() - 1)]])),
    )
}

#[track_caller]
fn passes(rig: &Rig, flags: &[&str]) {
    assert_eq!(rig.run(flags), 0, "{}", rig.log());
}

fn branch(rig: &Rig) -> String {
    rig.status()["delivery"]["branch"].as_str().unwrap().to_owned()
}

/// What the result changes, as in `A add.sh, D .env`.
fn changes(rig: &Rig) -> String {
    rig.sh(&format!("git diff --no-renames --name-status main {}", branch(rig)))
        .trim()
        .replace('\t', " ")
        .replace('\n', ", ")
}

/// What the step's last command printed.
fn printed(rig: &Rig, step: Step) -> String {
    rig.scenes(step).last().unwrap().result().to_owned()
}

fn was_sent(rig: &Rig, step: Step, text: &str) -> bool {
    rig.scenes(step).iter().any(|scene| scene.request.contains(text))
}
