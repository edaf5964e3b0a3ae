//! Each pane has something to say in every mode.

use serde_json::json;

use super::*;
use crate::support::terminal::*;

#[test]
fn solo_says_that_it_is_not_graded() {
    let rig = Rig::new();
    let screen = rig.screen(&["--mode", "solo", "--gates", "none"], WIDE);
    screen.see("✓ finished").see("Scores · not graded").see("No planner in this run").see("Wrote add.sh.");
    screen.resize(SMALL);
    screen.see("not graded  $");
}

#[test]
fn a_marathon_is_held_to_the_plans_features() {
    let rig = Rig::new();
    let screen = rig.screen(&["--mode", "marathon", "--gates", "failures"], WIDE);
    screen.see("Contract · the plan's features").see("✗ F1 Add two numbers").see("Ran sh add.sh 2 3.");
}

#[test]
fn a_checklist_of_500_features_scrolls_and_is_searched() {
    let feature = |n| json!({"id": format!("F{n}"), "title": format!("Trick {n}"), "steps": [format!("Try number {n}")]});
    let plan =
        json!({"title": "Tricks", "features": (1..=500).map(feature).collect::<Vec<_>>(), "sprints": []});
    let initialise =
        format!("echo true > init.sh; {}; {}", put("spec.md", "# Tricks"), put("plan.json", plan));
    let flip = format!(
        "sed -i '0,/false/s//true/' feature_list.json; {}",
        put("build.json", json!({"summary": "Did one."}))
    );
    let rig = Rig::with(Cast::new().runs(Step::Plan, initialise).runs(Step::Build, flip));
    let screen = rig.screen(&["--mode", "features"], WIDE);
    screen.see("0 of 500 pass").take("a approve the plan").see("1 of 500 pass").see("✓ F1 Trick 1");
    screen
        .see("1 Try number 1")
        .see("1 of 500 marked as passing")
        .press("1/trick 499")
        .see("○ F499 Trick 499");
}

#[test]
fn the_demo_says_that_it_is_scripted_at_any_size() {
    let rig = Rig::new();
    let screen = rig.terminal(&["demo", "--fast"], WIDE);
    screen.see("demo: scripted replies").see("pretend, no charge");
    screen.resize(SMALL);
    screen.see("scripted demo");
}

#[test]
fn an_unknown_price_is_never_shown_as_nothing() {
    let rig = Rig::new();
    let screen = rig.screen(&["--agent", "openai-chat", "--model", "homemade", "--budget", "none"], WIDE);
    screen.offers("a approve the plan").see("price is unknown").see("no cap").see("│ unknown");
}
