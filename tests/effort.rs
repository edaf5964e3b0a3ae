//! Several attempts at a round, blind comparisons, and the stronger model.

use serde_json::json;

use crate::support::{stories::*, *};

const USUAL: &str = "claude-opus-5-6";
const CHEAP: &str = "claude-sonnet-5-6";
const THIRD: &str = "gpt-6.2-sol";

/// Each build leaves the name of its model in `maker`, and the evaluator prefers `favourite`.
fn contest(favourite: &'static str) -> Cast {
    let cast = Cast::new().on(Step::Build, |scene| {
        scene.run(&[&format!("echo {} > maker; {}", scene.request.model(), build("+"))])
    });
    cast.runs(Step::Compare, prefer(&format!("grep -q {favourite} A/maker")))
}

/// The command of a comparison that chooses A if `test` succeeds.
fn prefer(test: &str) -> String {
    let [a, b] = ["A", "B"].map(|side| put("choice.json", json!({"better": side, "reason": "It is nicer."})));
    format!("ls -a A B; git log; if {test}; then {a}; else {b}; fi")
}

fn models(rig: &Rig, step: Step) -> Vec<String> {
    rig.visits(step).iter().map(|scene| scene.request.model().to_owned()).collect()
}

#[test]
fn the_evaluator_chooses_among_attempts_without_knowing_whose_they_are() {
    let rig = Rig::with(contest(CHEAP));
    assert_eq!(
        rig.run(&["--rival", &format!("anthropic:{CHEAP}"), "--rival", &format!("openai:{THIRD}")]),
        0
    );

    assert_eq!((rig.sh("cat maker").trim(), rig.passes()), (CHEAP, vec![true]));
    assert_eq!(rig.steps_of(1), "build attempt attempt attempt compare compare grade");
    assert_says(&rig.log(), "(attempt 2 of 3) Wrote add.sh.");
    for scene in rig.scenes(Step::Compare) {
        let seen = format!("{}{}", scene.told, scene.result());
        assert!(scene.replies == 0 || seen.contains("not a git repository"), "{seen}");
        assert!([CHEAP, THIRD, "Wrote add.sh"].iter().all(|clue| !seen.contains(clue)), "{seen}");
    }
    assert_eq!(rig.cost(), rig.server.usd());
    assert_says(&rig.cli(&["report", "--markdown"]), "| 1 | pass |");

    let first = rig.status();
    rig.cli(&["fork", "--at", &rig.step_id(1, "grade"), "--dir", "fork", "--headless"]);
    let ids = [&first, &rig.status()].map(|status| status["id"].as_str().unwrap().to_owned());
    let compared = &rig.json(&["compare", &ids[0], &ids[1], "--json"])["runs"][0];
    assert_eq!((&compared["rounds"], &compared["commit"]), (&1.into(), &first["commit"]));
}

#[test]
fn an_attempt_that_fails_a_check_or_hands_nothing_over_is_not_compared() {
    let cast = contest(CHEAP).on(Step::Build, |scene| match scene.request.model() {
        THIRD => Reply::done(),
        model => scene.run(&[&format!("echo {model} > maker; {}", build("+"))]),
    });
    let rig = Rig::with(cast);
    let (cheap, third, check) =
        (format!("anthropic:{CHEAP}"), format!("openai:{THIRD}"), format!("grep {USUAL} maker"));
    assert_eq!(rig.run(&["--rival", &cheap, "--rival", &third, "--check", &check]), 0);
    assert_eq!((rig.sh("cat maker").trim(), rig.scenes(Step::Compare).len()), (USUAL, 0));
    assert_says(&rig.log(), "Gave up on build sprint 1, round 1, attempt 3");
}

#[test]
fn attempts_all_hear_the_operator_and_survive_a_pause_and_a_kill() {
    let latch = Latch::default();
    let held = latch.clone();
    let rig =
        Rig::with(Cast::new().on(Step::Build, move |scene| match scene.told.contains("Keep it short") {
            false => Reply::bash("true").held(&held),
            true if scene.results.iter().any(|result| result.text.contains("built")) => Reply::done(),
            true => Reply::bash(format!("{}; echo built", build("+"))),
        }));
    let engine = rig.start(&["--attempts", "2"]);
    wait_until("both attempts", || rig.visits(Step::Build).len() == 2);
    rig.cli(&["pause"]);
    rig.cli(&["steer", "Keep it short"]);
    engine.kill();
    latch.release();

    assert_eq!(rig.try_cli(&["resume", "--headless"]).code, 0);
    // They wrote the same files, so there is nothing to compare.
    assert_eq!(rig.steps_of(1), "build attempt attempt grade");
}

#[test]
fn a_design_run_delivers_the_round_that_wins_its_comparisons() {
    let cast = Cast::new()
        .on(Step::Build, |scene| scene.run(&[&format!("echo {} > round; {}", scene.visit + 1, build("+"))]));
    let cast = grading_in_turn(cast, [8, 2, 10, 9].map(|score| verdict(score, 8, true)).into());
    let rig = Rig::with(cast.runs(Step::Compare, prefer("[ $(cat A/round) -lt $(cat B/round) ]")));
    assert_eq!(rig.run(&["--mode", "design", "--max-rounds", "4"]), 0);
    assert_eq!((rig.sh("cat round").trim(), rig.visits(Step::Compare).len()), ("1", 2));
    assert_says(&rig.log(), "Round 1 of 4 is the best");
}

#[test]
fn a_sprint_that_fails_twice_goes_to_the_stronger_model_and_the_next_comes_back() {
    let cast = Cast::new().runs(Step::Plan, plan_of(2)).runs(Step::Build, busy_build());
    let rig = Rig::with(grading_in_turn(cast, [2, 4, 9].map(|score| verdict(score, 8, true)).into()));
    assert_eq!(rig.run(&["--model", CHEAP, "--escalate", &format!("anthropic:{USUAL}")]), 0);

    assert_eq!(models(&rig, Step::Build), [CHEAP, CHEAP, USUAL, CHEAP]);
    assert_says(&rig.told(Step::Build, 2), "Prints the sum");
    assert_says(&rig.log(), &format!("The sprint has failed twice. It goes to anthropic with {USUAL}."));
    assert_eq!(rig.cost(), rig.server.usd());
}

#[test]
fn a_generator_that_is_stuck_in_a_step_hands_its_files_to_the_stronger_model() {
    let rig = Rig::with(Cast::new().on(Step::Build, |scene| match scene.request.model() {
        CHEAP => Reply::bash("echo half > begun"),
        _ => scene.run(&[&build("+")]),
    }));
    assert_eq!(rig.run(&["--model", CHEAP, "--escalate", &format!("anthropic:{USUAL}")]), 0);
    assert_eq!((rig.sh("cat begun"), rig.steps_of(1)), ("half\n".to_owned(), "build grade".to_owned()));
}

#[test]
fn choices_that_cannot_work_are_refused_before_anything_is_spent() {
    let rig = Rig::new();
    for (flags, why) in [
        (&["--attempts", "2", "--mode", "solo"][..], "need an evaluator"),
        (&["--attempts", "1", "--rival", "openai"], "too few"),
        (&["--escalate", "anthropic:unheard-of"], "the price of unheard-of is unknown"),
        (&["--escalate", "nobody"], "there is no agent"),
    ] {
        assert_says(&rig.refused(&rig.run_args(&[&["--headless"], flags].concat())), why);
    }
    assert!(rig.server.requests().is_empty());
}
