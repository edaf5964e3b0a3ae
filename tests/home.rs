//! The home screen, through keys in a pseudo-terminal.

use std::fs;

use crate::support::{terminal::*, *};

/// A rig whose config lets the form start the usual run.
fn rig_with(cast: Cast) -> Rig {
    Rig::with(cast).config("criteria = '../criteria.toml'")
}

/// Runs headless to this exit code, and returns the run's id.
fn past_run(rig: &Rig, flags: &[&str], code: i32) -> String {
    assert_eq!(rig.run(flags), code);
    rig.status()["id"].as_str().unwrap().to_owned()
}

/// A run that pauses for want of money before its first request, and a later one that passes.
fn paused_and_passed(rig: &Rig) -> [String; 2] {
    [past_run(rig, &["--budget", "0.001", "--dir", "first"], 4), past_run(rig, &[], 0)]
}

#[test]
fn with_nothing_set_up_it_says_what_to_set_and_plays_the_demo() {
    let rig = Rig::new().without_env("ANTHROPIC_API_KEY").without_env("OPENAI_API_KEY");
    let home = rig.terminal(&[], SMALL);
    home.see("Watch the demo").see("ANTHROPIC_API_KEY").press("?").see("Keyboard help").press(ESC);
    home.see_no("Keyboard help").press("d").see("Spec");
    assert_eq!(rig.status()["demo"], true);
    home.press("q").see("1 run").press("q");
    assert_eq!(home.wait(), 0);
}

#[test]
fn the_form_keeps_what_was_typed_through_an_error_and_starts_the_run() {
    let rig = rig_with(Cast::flawless());
    let home = rig.terminal(&[], WIDE);
    home.see("Start a run").press("n").see("New run").press(ENTER).see("Say what to build.");
    // The folder that it suggests has files but no repository.
    home.paste("--Build an adder\nin sh").press(ENTER).see("git init").see("--Build an adder");
    home.press(ESC).see_no("New run").press("n").see("--Build an adder");
    home.press("\t/project")
        .click("Budget $")
        .press(CLEAR_LINE)
        .press("lots")
        .press(ENTER)
        .see("not an amount");
    home.press(CLEAR_LINE).press("12\t").press(LEFT).press(ENTER);
    let status = rig.state("passed");
    assert_eq!([&status["budget_usd"], &status["dir"]], ["12", rig.project.to_str().unwrap()]);
    assert!(rig.visits(Step::Plan)[0].told.contains("--Build an adder\nin sh"));
    home.see("Contract").press("q").see("✓ passed").press("n").see("New run").see_no("--Build an adder");
}

#[test]
fn a_run_that_needs_the_operator_comes_first_and_can_be_resumed() {
    let rig = rig_with(Cast::flawless());
    let [paused, _] = paused_and_passed(&rig);
    let home = rig.terminal(&[], WIDE);
    home.see("1 needs you").see("Raise the budget");
    assert!(home.find("‖ paused").1 < home.find("✓ passed").1);
    home.press(DOWN).see("functionality 9").press("r").see("The run has ended: it passed.");
    rig.cli(&["budget", "5", "--run", &paused]);
    home.press(UP).press("r").see("Contract").press("q").see("2 runs").see_no("needs you").see_no("running");
    assert!(rig.cli(&["status", "--json", "--run", &paused]).contains(r#""state": "passed""#));
}

#[test]
fn marked_runs_are_compared_and_no_size_of_screen_breaks_anything() {
    let rig = rig_with(Cast::flawless());
    paused_and_passed(&rig);
    let home = rig.terminal(&[], WIDE);
    home.see("2 runs").press("c").see("Mark two or more");
    for (keys, shown) in
        [(" jc", "findings caught"), ("n", "New run"), ("x", "Delete run"), ("?", "Keyboard help")]
    {
        home.press(keys).see(shown);
        for size in [(1, 1), (7, 3), (30, 17), (200, 2), WIDE] {
            let drawn = home.heard().bytes.len();
            home.resize(size);
            wait_until("a frame", || home.heard().bytes.len() > drawn);
        }
        home.see(shown).press(ESC).see_no(shown);
    }
    assert_eq!(home.press("q").wait(), 0);
}

#[test]
fn deleting_asks_first_and_warns_of_undelivered_work() {
    let rig = rig_with(Cast::new());
    let id = past_run(&rig, &["--max-rounds", "1"], 3);
    let folder = rig.deck.join("runs").join(&id);
    let home = rig.terminal(&[], WIDE);
    home.see("✗ failed").press("x").see("undelivered work").press(ENTER).press("n").see_no("Delete run");
    assert!(folder.exists());
    home.press("x").see("Delete run").press("y").see(&format!("Deleted run {id}")).see("Watch the demo");
    assert!(!folder.exists());
}

#[test]
fn the_list_follows_runs_started_elsewhere_and_names_a_damaged_one() {
    let rig = rig_with(Cast::flawless());
    let home = rig.terminal(&[], WIDE);
    home.see("Watch the demo");
    let _engine = rig.start(&["--gates", "all"]);
    home.see("▶ waiting").see("Plan: Adder").press("x").see("The run is live. Stop it first.");
    let broken = rig.write("deck/runs/broken/journal.jsonl", "nonsense\n");
    home.see("✗ damaged").press(END).see("journal.jsonl");
    fs::remove_file(broken).unwrap();
    home.see_no("damaged").press(ENTER).take("a approve");
    rig.gate("contract");
}
