//! The built-in agent, through the real binary.

mod context;
mod crashes;
mod money;
mod outages;
mod stops;
mod tools;
mod wires;

use std::sync::Mutex;

use crate::support::{model::ToolResult, *};

const WIRES: [&str; 3] = ["anthropic", "openai", "openai-chat"];
/// One agent and one step, which these tests script from start to end.
const SOLO: [&str; 2] = ["--mode", "solo"];
const PAUSED: i32 = 4;

/// Answers a solo run with these replies in order, and then ends the turn.
fn scripted(replies: impl IntoIterator<Item = Reply>) -> Rig {
    let replies = Mutex::new(Vec::from_iter(replies).into_iter());
    Rig::with(
        Cast::new().on(Step::Other, move |_| replies.lock().unwrap().next().unwrap_or_else(Reply::done)),
    )
}

fn solo(rig: &Rig, flags: &[&str]) -> i32 {
    rig.run(&[&SOLO, flags].concat())
}

fn resume(rig: &Rig, flags: &[&str]) -> i32 {
    rig.spawn(&[&["resume", "--headless"], flags].concat()).wait()
}

/// The last request, which holds the whole conversation.
fn last(rig: &Rig) -> Scene {
    Scene::of(rig.server.requests().last().unwrap())
}

/// Runs the replies to the end, and returns what their calls came to.
fn results_of(rig: &Rig) -> Vec<ToolResult> {
    assert_eq!(solo(rig, &[]), 0);
    last(rig).results
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in {:?}", &text[..text.floor_char_boundary(3000)]);
}
