//! Taking a hand in the work: `shell`, `cast`, `skip`, `export` and `ask`.

use serde_json::json;

use crate::support::{
    parts::{self, delivered_parts, proven, sprint},
    stories::*,
    *,
};

const FIX: &str = "echo 'echo $(($1 + $2))' > add.sh";
const CHEAP: &str = "claude-sonnet-5-6";

fn at_failed_verdict(flags: &[&str]) -> (Rig, Process) {
    let rig = Rig::new();
    let engine = rig.start_to_verdict(flags);
    (rig, engine)
}

#[test]
fn what_is_changed_in_a_shell_is_graded_as_a_build_and_uses_no_round() {
    let (rig, engine) = at_failed_verdict(&["--max-rounds", "1"]);
    assert_says(&rig.cli(&["shell", "--", "true"]), "Nothing was changed");
    assert_says(&rig.cli(&["shell", "--", "sh", "-c", &format!("{FIX}; echo new > added")]), "2 files");
    rig.wait_status("the second verdict", |status| status["verdicts"][1].is_object());
    rig.approve(&["verdict"]);

    assert_eq!(
        (engine.wait(), rig.passes(), rig.sh("sh add.sh 2 3; cat added")),
        (0, vec![false, true], "5\nnew\n".into())
    );
    assert_eq!((rig.steps_of(1), rig.visits(Step::Build).len()), ("build grade build grade".to_owned(), 1));
    assert_says(&rig.told(Step::Grade, 1), "changed these files by hand: add.sh, added");
}

#[test]
fn a_hand_edit_of_a_pass_is_not_delivered_unproven_and_reaches_the_generator() {
    let rig = Rig::with(Cast::flawless());
    let engine = rig.start_to_verdict(&[]);
    rig.cli(&["shell", "--", "sh", "-c", "echo 'echo 0' > add.sh; touch mine"]);
    rig.wait_status("the second verdict", |status| status["verdicts"][1].is_object());
    assert!(!rig.project.exists());
    rig.cli(&["gates", "none"]);
    assert_eq!(
        (engine.wait(), rig.passes(), rig.sh("ls mine")),
        (0, vec![true, false, true], "mine\n".into())
    );
    assert_says(&rig.told(Step::Build, 1), "changed these files by hand");
}

#[test]
fn changes_that_a_shell_left_hold_the_gate_until_they_are_handed_in_or_discarded() {
    let (rig, _engine) = at_failed_verdict(&[]);
    let failed = rig.try_cli(&["shell", "--", "sh", "-c", "echo half > done; exit 9"]);
    assert!(failed.code == 1 && failed.stderr.contains("Its changes are kept"), "{}", failed.stderr);
    rig.cli(&["gates", "none"]);
    for command in [&["approve"][..], &["rewind", "1"], &["skip"]] {
        assert_says(&rig.refused(command), "has left changes");
    }
    rig.cli(&["stop"]);
    rig.cli(&["resume", "--detach"]);
    rig.gate("verdict");
    assert_eq!(rig.try_cli(&["shell", "--", "sh", "-c", "cat done; false"]).stdout, "half\n");

    assert_says(&rig.cli(&["shell", "--discard"]), "Dropped the changes");
    rig.state("passed");
    rig.sh("! ls done");
}

#[test]
fn an_edit_in_the_folder_of_the_app_on_trial_is_asked_about_and_can_be_handed_in() {
    let (rig, engine) = at_failed_verdict(&[]);
    rig.sh(&format!("cd {}; {FIX}", rig.cli(&["try"]).trim().rsplit(' ').next().unwrap()));
    let refusal = rig.refused(&["approve"]);
    assert_says(&refusal, "no build has those changes: add.sh");

    rig.cli(&refusal.rsplit("sprintdeck ").next().unwrap().split_whitespace().collect::<Vec<_>>());
    rig.cli(&["gates", "none"]);
    assert_eq!((engine.wait(), rig.passes(), rig.visits(Step::Build).len()), (0, vec![false, true], 1));
}

#[test]
fn an_edit_in_the_generators_own_folder_pauses_the_run_before_it_is_set_aside() {
    let (rig, engine) = at_failed_verdict(&[]);
    rig.sh("cd ../deck/runs/*/work/generator/project; echo precious > stray");
    rig.approve(&["verdict"]);
    assert_eq!((engine.wait(), &rig.status()["pause"]["cause"]), (4, &json!("hand edit")));
    let commit = rig.status()["pause"]["hint"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();

    rig.sh("cd ../deck/runs/*/work/generator/project; echo during the pause > later");
    rig.cli(&["resume", "--detach"]);
    rig.gate("verdict");
    let rescued = "cd ../deck/runs/*/vault.git; git grep -h pause $(git for-each-ref --format='%(refname)' refs/rescued)";
    assert_eq!(rig.sh(rescued), "during the pause\n");
    rig.cli(&["shell", "--", "git", "cherry-pick", "-n", &commit]);
    rig.cli(&["gates", "none"]);
    rig.state("passed");
    assert_eq!(rig.sh("cat stray"), "precious\n");
}

#[test]
fn cast_changes_a_role_from_its_next_step() {
    let (rig, engine) = at_failed_verdict(&[]);
    assert_says(&rig.refused(&["cast", "generator=anthropic:unheard-of"]), "price of unheard-of is unknown");
    rig.cli(&["cast", "generator=openai:gpt-6.2-sol"]);
    rig.cli(&["cast", "evaluator=anthropic", "--effort", "low"]);
    rig.cli(&["gates", "none"]);
    assert_eq!((engine.wait(), rig.cost()), (0, rig.server.usd()));

    let (rework, grading) = (&rig.visits(Step::Build)[1], &rig.visits(Step::Grade)[1]);
    assert_eq!([rework.request.model(), grading.request.model()], ["gpt-6.2-sol", "claude-opus-5-6"]);
    assert_eq!(grading.request.body["output_config"]["effort"], "low");
    assert_says(&rework.told, "Build an adder");
}

#[test]
fn resume_hands_a_halted_step_to_another_model_and_fork_takes_one_too() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match (scene.request.model(), scene.replies) {
        (CHEAP, _) => scene.run(&[&build("+")]),
        (_, 0) => Reply::bash("echo half > begun"),
        _ => Reply::status(402),
    }));
    assert_eq!(rig.run(&[]), 4);
    rig.cli(&["resume", "--headless", "--cast", &format!("generator=anthropic:{CHEAP}")]);
    assert_eq!((rig.sh("cat begun"), rig.steps_of(1)), ("half\n".to_owned(), "build grade".to_owned()));

    rig.cli(&["fork", "--at", &rig.step_id(1, "build"), "--dir", "variant", "--headless", "--model", CHEAP]);
    let graders = rig.visits(Step::Grade).into_iter().map(|scene| scene.request.model().to_owned());
    assert_eq!(graders.collect::<Vec<_>>(), ["claude-opus-5-6", CHEAP]);
}

/// Sprint 2 never passes.
fn with_bad_sprint(plan: String) -> Rig {
    Rig::with(parts::cast(&[]).runs(Step::Plan, plan).on(Step::Grade, |scene| {
        scene.run(&[&if sprint(scene) == 2 {
            graded(verdict(2, 8, false))
        } else {
            proven(scene, json!([]))
        }])
    }))
}

#[test]
fn a_skipped_sprint_ships_nothing_and_leaves_no_finding_or_lesson() {
    let rig = with_bad_sprint(plan_of(3));
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    assert_says(&rig.refused(&["skip", "--sprint", "1"]), "sprint 1 is done");
    assert_says(&rig.cli(&["skip"]), "continues without sprint 2");

    let status = rig.state("passed");
    assert_says(&status["ending"]["detail"].to_string(), "The operator skipped sprint 2. The rest passed");
    assert_eq!((delivered_parts(&rig), rig.json(&["show", "findings"])), ("13".to_owned(), json!([])));
    assert_says(&rig.cli(&["criteria", "lessons"]), "no lessons");
    let last = rig.told(Step::Grade, 2);
    assert!(last.contains("do not count as missing: Sprint 2") && !last.contains(FINDING), "{last}");
}

#[test]
fn one_at_a_time_a_failure_holds_up_only_what_needs_it_and_a_skip_takes_that_along() {
    let rig = with_bad_sprint(parts::plan(&[&[], &[1], &[2], &[1]]));
    assert_eq!(
        (rig.run(&["--max-rounds", "1", "--parallel", "1"]), delivered_parts(&rig)),
        (3, "14".to_owned())
    );
    assert_says(&rig.cli(&["skip", "--sprint", "2"]), "without sprints 2, 3");
    rig.state("passed");
    assert_eq!(delivered_parts(&rig), "14");
}

#[test]
fn with_every_sprint_skipped_no_resume_is_suggested() {
    let rig = Rig::new();
    assert_eq!(rig.run(&["--max-rounds", "1"]), 3);
    rig.cli(&["skip"]);
    rig.state("stopped");
    let ended = rig.try_cli(&["resume", "--headless"]).stdout;
    assert!(ended.contains("Rewind to try again") && !ended.contains("To continue"), "{ended}");
}

#[test]
fn export_gives_the_files_of_a_step_and_overwrites_nothing() {
    let rig = Rig::new();
    assert_eq!(rig.run(&[]), 0);
    let export = ["export", &rig.step_id(1, "build"), "--dir", "out/first try"];
    rig.cli(&export);
    assert_eq!(rig.sh("cd '../out/first try'; ls -A; sh add.sh 2 3"), "add.sh\n-1\n");
    assert_says(&rig.refused(&export), "is not a new or empty folder");
}

#[test]
fn a_question_goes_to_a_copy_of_the_agents_conversation_is_billed_and_changes_nothing() {
    let reply = |scene: &Scene| match scene.told.split_once("The question: ") {
        Some(_) if scene.results.len() < 2 => Reply::bash("sh add.sh 2 3; rm add.sh"),
        Some(_) => Reply::text(format!("It printed {}", scene.result().trim())),
        None => scene.usual(),
    };
    let rig = Rig::with(Cast::new().on(Step::Grade, reply).on(Step::Build, reply));
    let engine = rig.start_to_verdict(&[]);
    let before = rig.status();
    assert_eq!(rig.cli(&["ask", "Why did F1 fail?"]), "It printed -1\n");
    assert_eq!(rig.cli(&["ask", "Does it work?", "--step", &rig.step_id(1, "build")]), "It printed -1\n");

    let after = rig.status();
    assert!(
        ["gate", "verdicts", "commit"].iter().all(|key| after[key] == before[key])
            && after["cost_usd"] != before["cost_usd"]
    );
    rig.cli(&["gates", "none"]);
    assert_eq!((engine.wait(), rig.cost()), (0, rig.server.usd()));
    assert!(!rig.visits(Step::Build).last().unwrap().request.contains("Does it work?"));
    assert_eq!(rig.cli(&["ask", "And now?"]), "It printed 5\n");
    assert_eq!(rig.status()["state"], "passed");
}

#[test]
fn a_question_that_the_budget_cannot_pay_for_is_not_asked() {
    let (rig, _engine) = at_failed_verdict(&[]);
    rig.cli(&["budget", &rig.cost().to_string()]);
    let requests = rig.server.requests().len();
    assert_says(&rig.try_cli(&["ask", "Why?"]).stderr, "budget is spent");
    assert_eq!((rig.server.requests().len(), &rig.status()["state"]), (requests, &json!("waiting")));
}

#[test]
fn an_override_can_be_no_lesson() {
    let (rig, engine) = at_failed_verdict(&[]);
    rig.cli(&["override", "--pass", "--no-lesson", "--reason", "Only for the demo"]);
    assert_eq!(engine.wait(), 0);
    assert_says(&rig.cli(&["criteria", "lessons"]), "no lessons");
    assert_says(&rig.refused(&["calibrate"]), "nothing to grade again");
}

/// What the builder of the first round remembers when it is asked.
fn asked_about_first_build(rig: &Rig) -> std::sync::Arc<Request> {
    rig.cli(&["ask", "Why subtract?", "--step", &rig.step_id(1, "build")]);
    rig.server.requests().into_iter().rfind(|request| request.contains("Why subtract?")).unwrap()
}

#[test]
fn a_question_about_a_step_from_before_a_reset_goes_to_its_own_conversation() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match (scene.visit, scene.replies) {
        (0, 0) => Reply::bash(format!(": before-the-reset; {}", build("-"))),
        (1, 0) => Reply::bash("true").extra_input_tokens(200_000),
        _ => scene.usual(),
    }));
    assert_eq!(rig.run(&["--context", "reset", "--context-tokens", "100000"]), 0);
    assert_eq!(rig.visits(Step::Handoff).len(), 1);
    assert!(asked_about_first_build(&rig).contains("before-the-reset"));
}

#[test]
fn a_question_about_a_step_from_before_a_rewind_goes_to_its_own_conversation() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.nth {
        0 => Reply::bash(format!(": before-the-rewind; {}", build("-"))),
        _ => scene.usual(),
    }));
    let engine = rig.start_to_verdict(&[]);
    rig.approve(&["verdict"]);
    rig.wait_status("the second verdict", |status| status["verdicts"][1].is_object());
    rig.gate("verdict");
    rig.cli(&["rewind", &rig.step_id(1, "grade")]);
    rig.cli(&["gates", "none"]);
    assert_eq!(engine.wait(), 0);
    assert!(asked_about_first_build(&rig).contains("before-the-rewind"));
}
