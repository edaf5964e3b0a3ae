//! The meter and the budget.

use rust_decimal::Decimal;
use serde_json::json;

use super::*;

#[test]
fn the_meter_equals_the_bill_across_a_subagent_and_two_kills() {
    offline(|| {
        let subagent = || {
            Reply::call(
                "Agent",
                json!({"description": "Look", "prompt": "Look around", "run_in_background": false}),
            )
        };
        let cast = Cast::new()
            .on(Step::Build, move |scene| match scene.nth {
                0 => Reply::bash("tail -f /dev/null"),
                1 => subagent(),
                _ => finish_at(2, scene),
            })
            .on(Step::Other, |scene| scene.run(&["echo looking", "tail -f /dev/null"]));
        let rig = Rig::with(cast).with_claude_code("");
        let mut engine = rig.start(&SOLO);
        for replies in [1, 4] {
            let is_whole =
                |bill: Vec<(_, model::Tokens)>| bill.len() == replies && bill[replies - 1].1.output == 200;
            wait_until("the meter to move in mid-turn", || {
                is_whole(rig.server.bill()) && rig.cost() == rig.server.usd()
            });
            engine.kill();
            engine = rig.spawn(&["resume", "--headless"]);
        }
        assert_eq!(engine.wait(), 0);
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn a_reply_that_a_kill_cuts_off_is_still_booked() {
    offline(|| {
        let latch = Latch::default();
        let rig = held_at_first(&latch).with_claude_code("");
        let engine = rig.start(&SOLO);
        wait_for_log(&rig, "Considering");
        engine.kill();
        assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 0);
        assert!(rig.cost() > rig.server.usd() && rig.cli(&["status"]).contains("~$"));
    });
}

#[test]
fn the_budget_stops_it_within_one_reply() {
    offline(|| {
        let rig = solo(|scene| match scene.nth {
            0..4 => Reply::bash(format!("echo {}", scene.nth)).output_tokens(20_000),
            _ => finish_at(4, scene),
        });
        let rig = rig.with_claude_code("");
        assert_eq!(rig.run(&[&SOLO[..], &["--budget", "1"]].concat()), 4);
        // Each reply costs a little over $0.40.
        assert_eq!(rig.server.requests().len(), 3);
        assert_eq!(rig.cost(), rig.server.usd());
        assert_eq!(rig.spawn(&["resume", "--headless", "--budget", "5"]).wait(), 0);
        assert_eq!(rig.cost(), rig.server.usd());
    });
}

#[test]
fn a_plan_pays_despite_a_stray_key_and_only_a_chosen_cap_stops_it() {
    offline(|| {
        let dear = |scene: &Scene| match scene.nth {
            0..25 => Reply::bash(format!("echo {}", scene.nth)).output_tokens(110_000),
            _ => finish_at(25, scene),
        };
        let rig = solo(dear).with_claude_code_on_a_plan().env("ANTHROPIC_API_KEY", "a-key-that-must-not-pay");
        assert_eq!(rig.run(&SOLO), 0);
        assert!(rig.cost() > Decimal::from(50) && rig.log().contains("subscription"));
        assert!(rig.server.requests().iter().all(|request| request.header("x-api-key").is_empty()));
        assert_says(&rig.log(), "with no budget for notional dollars");
        rig.cli(&["report", "--out", "report.html"]);
        assert_says(&rig.sh("cat ../report.html"), "<small>no cap</small>");

        let rig = solo(dear).with_claude_code_on_a_plan();
        assert_eq!(rig.run(&[&SOLO[..], &["--budget", "3"]].concat()), 4);
        assert_eq!(rig.server.requests().len(), 2);
    });
}

#[test]
fn a_model_that_only_it_can_price_is_still_metered() {
    offline(|| {
        let rig = Rig::with(Cast::flawless()).with_claude_code("");
        assert_eq!(rig.run(&[&SOLO[..], &["--model", "claude-novel-9"]].concat()), 0);
        let status = rig.cli(&["status"]);
        assert!(
            rig.cost() > Decimal::ZERO && status.contains("~$") && !status.contains("unknown"),
            "{status}"
        );
    });
}
