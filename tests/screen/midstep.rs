//! What the operator can see and do while an agent works.

use serde_json::json;

use super::*;
use crate::support::terminal::*;

#[test]
fn steering_shows_as_queued_then_delivered() {
    let [first, second] = [(); 2].map(|()| Latch::default());
    let held = [first.clone(), second.clone()];
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| match held.get(scene.nth) {
        Some(latch) => Reply::bash(format!("echo {}", scene.nth)).held(latch),
        None => scene.usual_after(2),
    }));
    let screen = rig.screen(&["--gates", "failures"], WIDE);
    first.reached();
    screen.take("s steer").press("Keep it short").press(ESC).see_no("Keep it short");
    screen.press("s").see("Keep it short").press(ENTER).see("Queued for the generator: “Keep it short”");
    first.release();
    screen.see("Delivered to the generator: “Keep it short”");
    hears(&rig, Step::Build, "Keep it short");
    second.release();
}

#[test]
fn an_interrupt_does_not_wait_for_the_reply() {
    let (rig, screen, latch) = in_build(SMALL);
    screen.press("iUse awk instead").press(ENTER);
    hears(&rig, Step::Build, "Use awk instead");
    latch.release();
}

#[test]
fn the_operator_joins_a_negotiation() {
    let latch = Latch::default();
    let held = latch.clone();
    let objection = json!({"agree": false, "objections": [{"item": "F1", "text": "Try negative numbers"}]});
    let rig = Rig::with(Cast::new().on(Step::Review, move |scene| match (scene.visit, scene.replies) {
        (0, _) => scene.run(&[&put("review.json", &objection)]),
        (1, 0) => scene.usual().held(&held),
        _ => scene.usual(),
    }));
    let screen = rig.screen(&["--gates", "failures"], WIDE);
    latch.reached();
    screen.see("negotiating, draft 2").see("evaluator on F1: Try negative").see("draft 2: nothing changed");
    screen.take("s join the negotiation").press("Zero too").press(ENTER).see("you, queued: Zero too");
    latch.release();
    screen.see("» you: Zero too");
}

#[test]
fn a_run_is_paused_resumed_and_stopped_only_after_asking() {
    let (rig, screen, latch) = in_build(WIDE);
    screen.press("p").see("◆ paused");
    latch.release();
    screen
        .take("p resume")
        .offers("a accept, send back")
        .press("X")
        .see("Stop the run?")
        .press(ENTER)
        .press("n");
    screen.see_no("Stop the run?");
    assert_eq!(rig.status()["state"], "waiting");
    screen.press("Xy").see("■ stopped");
    rig.state("stopped");
}

#[test]
fn raising_the_budget_resumes_a_run_that_it_paused() {
    let rig = Rig::new();
    let screen = rig.screen(&["--gates", "none", "--budget", "0.001"], WIDE);
    screen
        .take("b raise the budget")
        .press(CLEAR_LINE)
        .press("lots")
        .press(ENTER)
        .see("is not an amount of dollars");
    screen.press(CLEAR_LINE).press("$20").press(ENTER).see("✓ passed").see("of $20.00");
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn a_wait_says_what_for_and_until_when() {
    let rig = Rig::with(Cast::new().on(Step::Plan, |_| Reply::status(429).header("retry-after", 100)));
    rig.screen(&[], WIDE).see("◌ on hold").see("Waiting 1m").see(" more, until ");
}
