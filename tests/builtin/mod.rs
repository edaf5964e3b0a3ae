//! The built-in agent, through the real binary.

mod catalogue;
mod context;
mod crashes;
mod fallback;
mod gateways;
mod money;
mod outages;
mod stops;
mod tools;
mod wires;

use std::sync::{Arc, Mutex};

use crate::support::{model::ToolResult, *};

const WIRES: [&str; 3] = ["anthropic", "openai", "openai-chat"];
/// One agent and one step, which these tests script from start to end.
const SOLO: [&str; 2] = ["--mode", "solo"];
const PAUSED: i32 = 4;

/// Answers a solo run with these replies in order, and then ends the turn.
fn scripted(replies: impl IntoIterator<Item = Reply>) -> Rig {
    let replies = Mutex::new(Vec::from_iter(replies).into_iter());
    improvised(move |_| replies.lock().unwrap().next().unwrap_or_else(Reply::done))
}

/// A solo run whose first reply writes the handoff file. Neither `part` nor `last` nor `requests` sees that.
fn improvised(part: impl Fn(&Scene) -> Reply + Send + Sync + 'static) -> Rig {
    Rig::with(Cast::new().on(Step::Build, move |scene| match scene.nth {
        0 => Reply::bash(put("build.json", r#"{"summary": "Done."}"#)),
        _ => part(&without_handoff(scene.clone())),
    }))
}

fn without_handoff(mut scene: Scene) -> Scene {
    scene.replies = scene.replies.saturating_sub(1);
    scene.results = scene.results.into_iter().skip(1).collect();
    scene
}

fn requests(rig: &Rig) -> Vec<Arc<Request>> {
    rig.server.requests().split_off(1)
}

fn solo(rig: &Rig, flags: &[&str]) -> i32 {
    rig.run(&[&SOLO, flags].concat())
}

fn resume(rig: &Rig, flags: &[&str]) -> i32 {
    rig.spawn(&[&["resume", "--headless"], flags].concat()).wait()
}

/// The last request, which holds the whole conversation.
fn last(rig: &Rig) -> Scene {
    without_handoff(Scene::of(rig.server.requests().last().unwrap()))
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
