//! Builds that outgrow the context window.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use super::*;
use crate::support::cast::build;

/// A flawless build that first makes `calls` calls of about 3,000 tokens each.
fn long_build(calls: usize) -> Cast {
    let made = AtomicUsize::new(0);
    Cast::new().on(Step::Build, move |_| match made.fetch_add(1, Relaxed) {
        n if n < calls => Reply::bash(format!("echo {n} >>trail; seq 2500; echo call {n}")),
        n if n == calls => Reply::bash(build("+")),
        _ => Reply::done(),
    })
}

fn assert_whole(rig: &Rig, calls: usize) {
    assert_eq!(rig.passes(), [true]);
    assert_eq!(rig.sh("cat trail"), rig.sh(&format!("seq 0 {}", calls - 1)));
    assert_eq!(rig.cost(), rig.server.usd());
}

const SMALL: &str = "[generator]\ncontext_tokens = 12000\n";

#[test]
fn one_build_goes_through_ten_windows_by_compaction() {
    for wire in WIRES {
        let summary = |scene: &Scene| {
            Reply::text(format!("Summary {}: wrote .sprintdeck/out/contract.json", scene.nth))
        };
        let rig = Rig::with(long_build(45).on(Step::Compact, summary)).config(SMALL);
        rig.server.set_window(20_000);
        assert_eq!(rig.run(&["--agent", wire]), 0);
        assert_whole(&rig, 45);

        let (cuts, windows) = (rig.scenes(Step::Compact).len(), rig.visits(Step::Build));
        assert!(cuts >= 10 && windows.len() == cuts + 1, "{cuts} cuts, {} windows", windows.len());
        for (n, window) in windows[1..].iter().enumerate() {
            assert_has(&window.told, &format!("Summary {n}: wrote contract.json"));
            assert_eq!(window.request.conversation().len(), 1);
        }
        assert_eq!(rig.cli(&["log"]).matches("Context compacted").count(), cuts);
        assert_eq!(rig.server.overflows(), 0);
        let mut summaries =
            rig.server.bill().into_iter().filter(|line| Scene::of(&line.0).step == Step::Compact);
        assert!(summaries.all(|(_, tokens)| tokens.read > tokens.prompt() / 2));
    }
}

#[test]
fn one_build_goes_through_ten_windows_by_reset() {
    let rig = Rig::with(long_build(45)).config(&format!("{SMALL}context = 'reset'"));
    rig.server.set_window(20_000);
    assert_eq!(rig.run(&[]), 0);
    assert_whole(&rig, 45);
    let windows = rig.visits(Step::Build);
    assert!(windows.len() > 10 && rig.scenes(Step::Compact).is_empty());
    for window in &windows[1..] {
        assert_has(&window.told, "Carry on with add.sh.");
        assert_eq!(window.request.conversation().len(), 1);
    }
    assert_eq!(rig.server.overflows(), 0);
}

#[test]
fn a_window_smaller_than_the_catalogue_says_is_found_once() {
    for wire in ["anthropic", "openai"] {
        let rig = Rig::with(long_build(30));
        rig.server.set_window(40_000);
        assert_eq!(rig.run(&["--agent", wire]), 0);
        assert_whole(&rig, 30);
        assert_eq!(rig.server.overflows(), 1);
        assert_has(&rig.visits(Step::Build)[1].told, "echo 8 >>trail");
    }
}

#[test]
fn a_task_that_cannot_fit_pauses() {
    let rig = scripted([]);
    rig.server.set_window(50);
    assert_eq!(solo(&rig, &[]), PAUSED);
    assert_has(&rig.log(), "too much for the model");
}

#[test]
fn steering_outlives_a_summary_that_never_came() {
    let latch = Latch::default();
    let held = latch.clone();
    let cast = long_build(9).on(Step::Compact, move |_| Reply::bash("touch ran").held(&held));
    let rig = Rig::with(cast).config(SMALL);
    let engine = rig.start(&[]);
    latch.reached();
    rig.cli(&["steer", "Never use floats"]);
    latch.release();
    assert_eq!(engine.wait(), 0);
    assert_whole(&rig, 9);
    assert!(!rig.project.join("ran").exists());
    let windows = rig.visits(Step::Build);
    assert_has(&windows[1].told, "echo 0 >>trail");
    assert_has(&windows[2].told, "Never use floats");
}

#[test]
fn by_default_a_large_context_is_kept_within_a_sprint_and_cut_between_sprints() {
    let plan = json!({"title": "Adder", "features": [{"id": "F1", "title": "Add"}, {"id": "F2", "title": "Add again"}],
        "sprints": [{"title": "One", "features": ["F1"]}, {"title": "Two", "features": ["F2"]}]});
    let cast =
        Cast::new().runs(Step::Plan, format!("{}; {}", put("spec.md", "# Adder"), put("plan.json", plan)));
    let rig = Rig::with(cast.on(Step::Build, |scene| scene.usual().extra_input_tokens(160_000)));
    assert_eq!(rig.run(&[]), 0);
    let steps: Vec<_> = rig.server.requests().iter().map(|request| Scene::of(request).step).collect();
    let around: Vec<_> = steps.windows(3).filter(|steps| steps[1] == Step::Compact).collect();
    assert_eq!(around, [[Step::Grade, Step::Compact, Step::Propose]]);
    assert_eq!(rig.passes()[..2], [false, true]);
    let has_spec = |step, nth| rig.told(step, nth).contains("# Adder");
    assert!(has_spec(Step::Propose, 1) && !has_spec(Step::Build, 2), "the spec is given once after the cut");
}

#[test]
fn thinking_that_the_server_rejects_is_left_behind() {
    let rig = scripted([
        Reply::bash("echo landmark"),
        Reply::status(400).message("bound to a different conversation"),
    ]);
    assert_eq!(solo(&rig, &[]), 0);
    assert_has(&last(&rig).told, "landmark");
    assert_eq!((last(&rig).request.conversation().len(), last(&rig).request.max_tokens()), (1, Some(32_000)));
}
