//! What the operator can do at a gate and in mid-step, from the command line.

use serde_json::json;

use crate::support::{stories::*, *};

#[test]
fn a_reprompt_repeats_the_step_and_opens_its_gate_again() {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start(&["--gates", "all"]);
    for (gate, step) in
        [("plan", Step::Plan), ("contract", Step::Propose), ("build", Step::Build), ("verdict", Step::Grade)]
    {
        let id = rig.gate(gate)["gate"]["id"].to_string();
        rig.cli(&["reprompt", &format!("Think again about the {gate}")]);
        rig.gate(gate);
        assert_says(&rig.told(step, 1), &format!("Think again about the {gate}"));
        assert_says(&rig.refused(&["approve", "--gate", &id]), "already been answered");
        rig.cli(&["approve"]);
    }
    assert_eq!(engine.wait(), 0);
    let rounds: Vec<_> =
        rig.status()["verdicts"].as_array().unwrap().iter().map(|v| v["round"].clone()).collect();
    assert_eq!(rounds, [1, 1], "a re-prompt used up a round");
}

#[test]
fn an_override_passes_failing_work_and_keeps_the_original_beside_it() {
    let rig = Rig::new();
    let engine = rig.start_to_verdict(&[]);
    assert_says(&rig.refused(&["override", "--score", "speed=9", "--reason", "x"]), "functionality, craft");
    assert_says(&rig.refused(&["override", "--score", "craft=11", "--reason", "x"]), "from 0 to 10");
    assert_says(&rig.refused(&["override", "--reason", "x"]), "changes nothing");
    assert_says(&rig.refused(&["override", "--pass", "--reason", " "]), "the reason is empty");
    rig.cli(&[
        "override",
        "--score",
        "functionality=7.5",
        "--pass-item",
        "F1",
        "--reason",
        "I wanted subtraction",
    ]);
    assert_eq!(engine.wait(), 0);

    let recorded = &rig.status()["verdicts"][0];
    assert_eq!((&recorded["passed"], &recorded["overridden"]), (&json!(true), &json!(true)));
    assert_eq!(recorded["scores"]["functionality"], 7.5);
    let shown = rig.json(&["show", "verdict"]);
    assert_eq!((&shown["scores"][0]["given"], &shown["evaluator_passed"]), (&json!(2), &json!(false)));
    assert_eq!(rig.sh("sh add.sh 2 3"), "-1\n");
}

#[test]
fn raising_one_score_does_not_pass_a_failing_item() {
    let rig = Rig::new();
    rig.start_to_verdict(&[]);
    rig.cli(&["override", "--score", "functionality=9", "--reason", "-1 is what I wanted"]);
    rig.gate("verdict");
    assert_eq!(rig.passes(), [false, true]);
}

#[test]
fn an_override_fails_passing_work_and_both_agents_learn_why() {
    let rig = Rig::with(Cast::new().runs(Step::Build, busy_build()));
    let engine = rig.start_to_verdict(&[]);
    rig.cli(&["override", "--fail", "--score", "craft=7", "--reason", "It has no usage line"]);
    rig.approve(&["verdict"]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.passes(), [false, true]);
    assert_says(&rig.told(Step::Build, 1), "It has no usage line");
    for part in [
        "Seen: Read it.",
        "The evaluator said: craft scores 8",
        "Right score for `craft`: 7",
        "Why: It has no usage line",
    ] {
        assert_says(&rig.told(Step::Grade, 1), part);
    }
}

#[test]
fn the_agents_get_the_operators_edits_and_bad_edits_are_refused() {
    let rig = Rig::with(
        Cast::flawless()
            .on(Step::Propose, |scene| scene.run(&["cat .sprintdeck/in/spec.md", &scene.usual_command()])),
    )
    .env("EDITOR", "sed -i s/numbers/integers/");
    rig.start(&["--gates", "all"]);
    rig.gate("plan");
    assert_says(&rig.refused(&["override", "--pass", "--reason", "x"]), "at its plan gate");
    rig.cli(&["edit", "spec"]);
    let mut plan = rig.json(&["show", "plan"]);
    plan["sprints"][0]["features"] = json!(["F9"]);
    let file = rig.write("edit.json", plan.to_string());
    let file = file.to_str().unwrap();
    assert_says(&rig.refused(&["edit", "plan", "--file", file]), "\"F9\", which is not in features");
    plan["sprints"][0] = json!({"title": "Sums first", "features": ["F1"]});
    rig.write(file, plan.to_string());
    rig.cli(&["edit", "plan", "--file", file]);
    rig.approve(&["plan"]);

    rig.gate("contract");
    assert_says(&rig.told(Step::Propose, 0), "Sums first");
    assert_says(rig.scenes(Step::Propose)[1].result(), "adds two integers");
    rig.write(file, json!({"goal": "Addition", "items": [{"id": "F1", "behaviour": "Adds big numbers", "check": "Try 1e9"}]}).to_string());
    rig.cli(&["edit", "contract", "--file", file]);
    rig.approve(&["contract", "build"]);
    rig.gate("verdict");
    assert_says(&rig.told(Step::Build, 0), "Adds big numbers");
    assert_says(&rig.told(Step::Grade, 0), "Adds big numbers");

    let mut contract = rig.json(&["show", "contract"]);
    contract["items"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "F2", "behaviour": "Has help", "check": "Try -h"}));
    rig.write(file, contract.to_string());
    rig.cli(&["edit", "contract", "--file", file]);
    let open = &rig.status()["verdicts"][0];
    assert_eq!((&open["passed"], &open["stale"]), (&json!(false), &json!(true)), "an unchecked item passed");
}

#[test]
fn gate_policies_change_during_the_run() {
    let rig = Rig::new();
    let engine = rig.start(&["--gates", "all"]);
    rig.gate("plan");
    assert_says(&rig.cli(&["gates", "1s", "--only", "plan"]), "plan      1s");
    rig.gate("contract");
    rig.cli(&["gates", "failures"]);
    rig.gate("verdict");
    assert_eq!(rig.passes(), [false]);
    rig.cli(&["approve"]);
    assert_eq!(engine.wait(), 0);
}

#[test]
fn a_pause_lets_the_reply_finish_and_holds_the_next_request() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig = Rig::with(Cast::new().on(Step::Build, move |scene| match scene.nth {
        0 => Reply::bash(build("+")).held(&held),
        _ => Reply::done(),
    }));
    let engine = rig.start(&[]);
    latch.reached();
    rig.cli(&["pause"]);
    latch.release();
    wait_until("the reply's cost", || rig.scenes(Step::Build).len() == 1 && rig.cost() == rig.server.usd());
    assert_eq!((rig.status()["state"].as_str(), engine.code()), (Some("paused"), None));
    rig.cli(&["resume"]);
    assert_eq!(engine.wait(), 0);
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn an_interruption_cuts_a_command_short_and_redirects_the_agent() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.nth {
        0 => Reply::bash("touch started; sleep 600"),
        1 => Reply::bash(build("+")),
        _ => Reply::done(),
    }));
    let engine = rig.start(&[]);
    wait_until("the command", || {
        rig.command("find", &["deck/runs", "-name", "started"])
            .output()
            .is_ok_and(|found| !found.stdout.is_empty())
    });
    rig.cli(&["steer", "--interrupt", "Stop waiting and write it"]);
    assert_eq!(engine.wait(), 0);
    assert!(rig.scenes(Step::Build)[1].request.contains("Stop waiting and write it"));
}

#[test]
fn the_app_can_be_tried_at_a_gate_and_ends_with_it() {
    let init = r#"echo 'exec perl -MIO::Socket::INET -e "\$s = IO::Socket::INET->new(LocalAddr => qq(127.0.0.1:$PORT), Listen => 9); 1 while \$s->accept"' > init.sh"#;
    let rig = Rig::with(Cast::new().runs(Step::Build, format!("{init}; {}", build("+"))));
    let engine = rig.start_to_verdict(&[]);
    assert_says(&rig.told(Step::Grade, 0), "answers at http://localhost:");

    let said = rig.cli(&["try"]);
    let address = said.split("http://").nth(1).unwrap().split(' ').next().unwrap();
    assert!(std::net::TcpStream::connect(address).is_ok());
    rig.cli(&["approve"]);
    assert_eq!(engine.wait(), 0);
    wait_until("the app's end", || std::net::TcpStream::connect(address).is_err());
}

#[test]
fn calibrating_grades_each_ruled_commit_without_its_own_lesson() {
    let cast = Cast::new().runs(Step::Build, busy_build()).on(Step::Grade, |scene| {
        let craft = if scene.told.contains("Be strict") { 4 } else { 9 };
        scene.run(&[&graded(verdict(9, craft, true))])
    });
    let rig = Rig::with(cast);
    rig.start_to_verdict(&[]);
    assert_says(&rig.refused(&["calibrate"]), "no verdict has been overridden");
    for reason in ["The first is untidy", "The second is untidy"] {
        rig.cli(&["override", "--score", "craft=3", "--reason", reason]);
        rig.gate("verdict");
    }
    rig.write("criteria.toml", CRITERIA.replace("The script is tidy.", "Be strict."));
    let output = rig.try_cli(&["calibrate", "--json"]);
    assert_says(&output.stderr, "The likely cost of 2 gradings is about $");
    let result: serde_json::Value = output.ok().parse().unwrap();
    assert_eq!(result["before"], json!({"cases": 2, "agreed": 0, "scores": 2, "mean_score_error": 6.0}));
    assert_eq!(result["after"], json!({"cases": 2, "agreed": 2, "scores": 2, "mean_score_error": 1.0}));

    // The two audits run at once.
    let mut told = [3, 4].map(|nth| rig.told(Step::Grade, nth));
    told.sort_by_key(|told| told.contains("The first is"));
    let [first, second] = told;
    assert!(!first.contains("The first is") && first.contains("The second is"));
    assert!(second.contains("The first is") && !second.contains("The second is"));
    assert_eq!((rig.passes().len(), rig.status()["state"].as_str()), (3, Some("waiting")));
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn a_gate_that_opened_on_a_failure_waits_on_when_a_new_threshold_passes_it() {
    let rig = Rig::with(grading_in_turn(Cast::flawless(), vec![verdict(5, 8, true)]));
    let engine = rig.start(&["--gates", "failures"]);
    rig.gate("verdict");
    rig.write("criteria.toml", CRITERIA.replace("threshold = 7", "threshold = 5"));
    rig.wait_status("the new verdict", |status| status["verdicts"][0]["passed"] == true);
    rig.cli(&["approve"]);
    assert_eq!(engine.wait(), 0);
}

#[test]
fn a_policy_grades_a_stale_verdict_again_rather_than_approve_it() {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start_to_verdict(&[]);
    rig.write("criteria.toml", CRITERIA.replace("The script is tidy.", "The script has comments."));
    rig.wait_status("a stale verdict", |status| status["verdicts"][0]["stale"] == true);
    rig.cli(&["gates", "none"]);
    assert_eq!(engine.wait(), 0);
    assert_says(&rig.told(Step::Grade, 1), "The script has comments.");
}

#[test]
fn a_criterion_with_no_score_is_never_a_pass() {
    let rig = Rig::with(Cast::flawless());
    rig.start_to_verdict(&[]);
    rig.write("criteria.toml", CRITERIA.replace("\"craft\"", "\"style\""));
    let status = rig.wait_status("a stale verdict", |status| status["verdicts"][0]["stale"] == true);
    assert_eq!(status["verdicts"][0]["passed"], false);
    assert_says(status["situation"].as_str().unwrap(), "Craft has no score");
    assert_says(&rig.cli(&["approve"]), "though it is stale");
}

#[test]
fn approving_a_run_with_no_engine_accepts_the_verdict_that_was_shown() {
    let rig = Rig::with(grading_in_turn(Cast::flawless(), vec![verdict(5, 8, true)]));
    rig.start_to_verdict(&[]).kill();
    rig.state("interrupted");
    rig.write("criteria.toml", CRITERIA.replace("threshold = 7", "threshold = 5"));
    assert_says(&rig.cli(&["approve"]), "FAIL");
    assert_eq!(rig.spawn(&["resume", "--headless", "--gates", "none"]).wait(), 0);
    assert_eq!(rig.passes(), [false, true]);
}
