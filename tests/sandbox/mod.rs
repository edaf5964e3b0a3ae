//! The sandbox's guards, tried only on files, sockets, servers and processes of the test's own.

mod agent_logins;
mod executor;
mod files;
mod limits;
mod network;
mod processes;
mod toolchains;

use crate::support::{cast::build, *};

const SOLO: [&str; 2] = ["--mode", "solo"];

/// A rig whose generator runs these commands, one a reply, before it builds the adder.
fn running(commands: &[&str]) -> Rig {
    let commands: Vec<_> = commands.iter().map(ToString::to_string).chain([build("+")]).collect();
    Rig::with(
        Cast::new()
            .on(Step::Build, move |scene| commands.get(scene.nth).map_or_else(Reply::done, Reply::bash)),
    )
}

/// What the commands of a whole solo run printed.
#[track_caller]
fn outputs(rig: &Rig, flags: &[&str]) -> Vec<String> {
    assert_eq!(rig.run(&[&SOLO, flags].concat()), 0);
    printed(rig)
}

fn printed(rig: &Rig) -> Vec<String> {
    rig.scenes(Step::Build).last().unwrap().results.iter().map(|result| result.text.clone()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
