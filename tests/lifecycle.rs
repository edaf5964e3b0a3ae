//! Starting, leaving, stopping and resuming runs.

use serde_json::json;

use crate::support::{stories::*, *};

#[test]
fn a_failed_round_is_reworked_until_it_passes_and_is_delivered() {
    let rig = Rig::new();
    let engine = rig.start(&["--gates", "all"]);
    rig.approve(&["plan", "contract", "build"]);
    rig.gate("verdict");
    assert!(!rig.project.join("add.sh").exists(), "a failing build was delivered");
    rig.approve(&["verdict", "build", "verdict"]);
    assert_eq!(engine.wait(), 0);

    let status = rig.status();
    assert_eq!(
        (&status["state"], &status["gate"], &status["budget_usd"]),
        (&json!("passed"), &json!(null), &json!("50"))
    );
    assert_eq!(status["verdicts"][0]["scores"], json!({"craft": 8, "functionality": 2}));
    assert_eq!(rig.passes(), [false, true]);
    assert_eq!(rig.cost(), rig.server.usd());
    assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
    assert_eq!(rig.sh("git rev-parse HEAD").trim(), status["commit"]);
    assert_says(&rig.log(), "paid by your API key");
    assert_says(&rig.log(), "Functionality 2 is below 7; 1 of 1 item fails.");
    assert_says(&rig.log(), &format!("The result is in {}", rig.project.display()));
}

#[test]
fn every_passed_sprint_is_delivered_and_the_generator_keeps_its_conversation() {
    let rig = Rig::with(Cast::new().runs(Step::Plan, plan_of(2)).runs(Step::Build, busy_build()));
    let engine = rig.start_to_verdict(&[]);
    rig.approve(&["verdict"]);
    rig.gate("verdict");
    assert_eq!(rig.sh("cat history"), "built\n");
    rig.approve(&["verdict"]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.sh("cat history"), "built\nbuilt\n");

    assert!(
        rig.visits(Step::Build)[1].request.contains("Sprint 1 of 2"),
        "the generator forgot the first sprint"
    );
    assert!(
        !rig.visits(Step::Grade)[1].request.contains("Sprint 1 of 2"),
        "the evaluator's context was not fresh"
    );
    assert_says(&rig.told(Step::Grade, 1), "spot-check");
}

#[test]
fn running_out_of_rounds_is_a_failure_that_more_rounds_can_fix() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    assert_eq!(rig.status()["state"], "failed");
    assert!(!rig.project.join("add.sh").exists());

    assert_eq!(rig.spawn(&["resume", "--headless"]).wait(), 3);
    assert_eq!(rig.spawn(&["resume", "--headless", "--max-rounds", "2"]).wait(), 0);
    assert_eq!(rig.passes(), [false, true]);
    assert_says(&rig.refused(&["resume", "--headless"]), "it passed");
}

#[test]
fn a_detached_run_is_listed_answered_stopped_and_resumed() {
    let rig = Rig::with(Cast::flawless());
    let id = rig.cli(&rig.run_args(&["--detach"])).trim().to_owned();
    assert_eq!(rig.gate("plan")["id"], id);
    assert_says(&rig.cli(&["list"]), &format!("{id}  waiting"));
    assert_says(&rig.cli(&["status", "--run", &id[..3]]), "Plan: Adder, 1 feature in 1 sprint.");
    assert_says(&rig.refused(&["resume", "--detach"]), "already running");
    assert_says(&rig.refused(&["delete", "--yes"]), "is live");

    assert_says(&rig.cli(&["stop"]), "stopped");
    assert_says(&rig.refused(&["approve"]), "no gate is open");
    rig.cli(&["resume", "--detach", "--gates", "none"]);
    rig.state("passed");
    assert_eq!(rig.visits(Step::Plan).len(), 1);
}

#[test]
fn a_command_that_changes_a_run_asks_which_when_several_are_live() {
    let rig = Rig::with(Cast::flawless());
    let first = rig.cli(&rig.run_args(&["--detach"])).trim().to_owned();
    rig.gate("plan");
    let second = rig.cli(&rig.run_args(&["--detach", "--dir", "other"])).trim().to_owned();
    assert_eq!(rig.gate("plan")["id"], second);

    assert_says(&rig.refused(&["approve"]), &first);
    assert_says(&rig.refused(&["status", "--run", "a"]), "no run has an id");
    rig.cli(&["stop", "--run", &second]);
    rig.cli(&["approve", "--run", &first]);
    wait_until("the live run's next gate", || {
        rig.json(&["status", "--json", "--run", &first])["gate"]["kind"] == "contract"
    });
}

#[test]
fn a_hangup_changes_nothing_and_a_terminate_can_be_resumed() {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start(&["--gates", "all"]);
    rig.gate("plan");
    rig.command("kill", &["-HUP", &engine.id().to_string()]).status().unwrap();
    rig.approve(&["plan"]);
    rig.gate("contract");
    rig.command("kill", &["-TERM", &engine.id().to_string()]).status().unwrap();
    assert_eq!(engine.wait(), 4);
    assert_eq!(rig.status()["state"], "interrupted");

    let requests = rig.server.requests().len();
    assert_says(&rig.cli(&["approve"]), "sprintdeck resume");
    assert_eq!(rig.server.requests().len(), requests, "an answer set an interrupted run going");
    assert_eq!(rig.spawn(&["resume", "--headless", "--gates", "none"]).wait(), 0);
}

#[test]
fn a_detached_run_continues_when_its_budget_is_raised() {
    let rig = Rig::with(Cast::flawless());
    rig.cli(&rig.run_args(&["--detach", "--gates", "none", "--budget", "0.05"]));
    assert_eq!(rig.state("paused")["pause"]["cause"], "budget");
    assert!(rig.server.usd() <= "0.05".parse().unwrap());
    rig.cli(&["budget", "$5"]);
    assert_eq!(rig.state("passed")["budget_usd"], "5");
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn an_unknown_price_is_asked_for_under_a_cap_and_never_shown_as_zero() {
    let rig = Rig::with(Cast::flawless());
    assert_says(
        &rig.refused(&rig.run_args(&["--headless", "--model", "claude-novel-9"])),
        "[models.\"claude-novel-9\"]",
    );
    assert!(rig.server.requests().is_empty());

    assert_eq!(rig.run(&["--model", "claude-novel-9", "--budget", "none"]), 0);
    assert_eq!(rig.status()["cost_usd"], json!(null));
    assert_says(&rig.cli(&["list"]), "unknown");
}

#[test]
fn bad_options_are_refused_before_a_run_exists() {
    let rig = Rig::new();
    let huge = rig.write("huge.md", "a".repeat(300 << 10));
    for (args, cause) in [
        (vec!["run", "--headles", "--detach"], "no such flag"),
        (vec!["run", " ", "--headless"], "the prompt is empty"),
        (vec!["run", "--prompt-file", huge.to_str().unwrap(), "--headless"], "256"),
        (vec!["run", "--prompt-file", "absent.md", "--headless"], "absent.md"),
        (rig.run_args(&["--headless", "--budget", "lots"]), "not an amount of dollars"),
        (rig.run_args(&["--headless", "--budget", "0"]), "none"),
        (rig.run_args(&["--headless", "--gates", "sometimes"]), "not a gate policy"),
        (rig.run_args(&["--headless", "--agent", "nobody"]), "there is no agent \"nobody\""),
        (rig.run_args(&[]), "needs a terminal"),
    ] {
        assert_says(&rig.refused(&args), cause);
    }
    assert_says(&rig.cli(&["list"]), "no runs yet");
    assert!(rig.server.requests().is_empty());
}

#[test]
fn with_no_model_it_says_in_two_lines_what_to_set() {
    let rig = Rig::new().without_env("ANTHROPIC_API_KEY").without_env("OPENAI_API_KEY");
    let error = rig.refused(&["run", "Build an adder", "--dir", "project"]);
    assert_says(&error, "ANTHROPIC_API_KEY");
    assert_eq!(error.lines().count(), 2);
}

#[test]
fn deleting_says_what_would_be_lost_and_leaves_the_project() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    assert_says(&rig.refused(&["delete"]), "has undelivered work");
    assert_eq!(rig.spawn(&["resume", "--headless", "--max-rounds", "2"]).wait(), 0);
    assert_says(&rig.refused(&["delete"]), "nothing undelivered");
    rig.cli(&["delete", "--yes"]);
    assert_eq!(rig.deck.join("runs").read_dir().unwrap().count(), 0);
    assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
}

#[test]
fn a_run_continues_after_its_data_folder_has_moved() {
    let mut rig = Rig::new();
    rig.write("deck/criteria/mine.toml", CRITERIA);
    assert_eq!(rig.run(&["--criteria", "mine", "--max-rounds", "1"]), 3);
    let moved = rig.root.join("moved");
    std::fs::rename(&rig.deck, &moved).unwrap();
    rig.env.insert("SPRINTDECK_HOME".into(), moved.display().to_string());

    assert_eq!(rig.spawn(&["resume", "--headless", "--max-rounds", "2"]).wait(), 0);
    assert_eq!(rig.status()["criteria_fault"], json!(null));
    assert_eq!(rig.sh("sh add.sh 2 3"), "5\n");
}

#[test]
fn a_weak_password_is_blanked_in_prose_but_corrupts_no_path_or_id() {
    let build =
        format!("{}; {}", build("+"), put("build.json", json!({"summary": "The functionality is in"})));
    let rig = Rig::with(Cast::new().runs(Step::Build, build)).env("DB_PASSWORD", "functionality");
    let rig = rig.config("pass_env = ['DB_PASSWORD']");
    assert_says(&rig.refused(&rig.run_args(&["--headless", "--check", "test functionality"])), "pass_env");
    assert_eq!(rig.run(&["--dir", "functionality"]), 0);
    assert!(rig.root.join("functionality/add.sh").exists());
    assert_eq!(rig.status()["verdicts"][0]["scores"]["functionality"], 9);
    assert_says(&rig.log(), "The [redacted] is in");
}

#[test]
fn a_variable_that_no_agent_gets_garbles_no_prompt() {
    let rig =
        Rig::with(Cast::flawless()).env("DB_PASSWORD", "postgres").env("AUTH_URL", "http://localhost:3000");
    let mut args = rig.run_args(&["--headless"]);
    args[1] = "Use postgres, on http://localhost:3000";
    rig.cli(&args);
    assert_says(&rig.told(Step::Plan, 0), args[1]);
}

#[test]
fn replies_that_break_off_cannot_be_billed_past_the_budget() {
    let rig = Rig::with(Cast::new().on(Step::Plan, |_| Reply::text("Half a").output_tokens(10_000).cut()));
    assert_eq!(rig.run(&["--budget", "0.5"]), 4);
    assert!(rig.server.usd() <= "0.5".parse().unwrap(), "billed {}", rig.server.usd());
    assert_says(&rig.log(), "replies that were cut off may have cost up to");
}
