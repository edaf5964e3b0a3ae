//! What a gate shows first.

use super::*;
use crate::support::{realistic::*, stories::assert_says, terminal::*};

/// The text of the wide pane alone.
fn wide_pane(screen: &Terminal) -> String {
    let rows = screen.text();
    rows.lines().map(|row| row.chars().skip(41).take(75).collect::<String>() + "\n").collect()
}

#[test]
fn every_failing_item_and_finding_is_on_the_first_wide_screen_worst_first() {
    let (_rig, screen) = at_verdict(cast(), WIDE);
    screen.see("2 blockers · 3 major findings · 6 of 25 items fail");
    let pane = wide_pane(&screen);
    let place =
        |id: String| pane.find(&format!(" {id} ")).unwrap_or_else(|| panic!("{id} is not in:\n{pane}"));
    let items = FAILING_ITEMS.map(|n| place(format!("C{n}")));
    let findings: Vec<_> = (1..=FINDINGS).map(|n| place(format!("N{n}"))).collect();
    assert!(findings[11] < items[0] && items[5] < findings[7] && findings[9] < findings[0], "{pane}");
}

#[test]
fn the_blockers_come_first_on_a_small_screen_with_their_proof_a_key_away() {
    let (_rig, screen) = at_verdict(cast(), SMALL);
    BLOCKERS.iter().for_each(|id| _ = screen.see(&format!("blocker {id}")));
    screen.see("LevelEditor.tsx:891").press(DOWN).see("LevelEditor.tsx:892");
    screen.press(ENTER).see("Proof").see("keep every layer.").press(ESC).see_no("Proof");
    screen.press("x").see("grade sprint 1, round 1").press("x").see("blocker N12");
}

#[test]
fn forms_open_on_the_chosen_line() {
    let (rig, screen) = at_verdict(cast(), WIDE);
    screen
        .press("jjj")
        .see("To check:")
        .press("Q")
        .see("Why did C9 fail?")
        .press(ENTER)
        .see("The evaluator answers: Done.");
    screen
        .press("o ")
        .see("5 of 25 items fail")
        .press("n")
        .see("no lesson:")
        .press(ENTER)
        .press("It works for me")
        .press(ENTER);
    hears(&rig, Step::Build, "item C9 passes");
    assert_says(&rig.cli(&["criteria", "lessons"]), "no lessons");
}

#[test]
fn a_weakened_check_is_shown_word_by_word_before_all_that_did_not_change() {
    let (rig, screen) = at_gate(Rig::with(cast()), "contract", SMALL);
    assert!(screen.see("25 items · 1 change").find("[-every-]{+the top+}").1 < screen.find("C1 ").1);
    assert_says(&rig.cli(&["show"]), "compare [-every-]{+the top+} layer");
}

#[test]
fn a_second_draft_of_the_spec_shows_what_changed() {
    let cast = Cast::new().on(Step::Plan, |scene| {
        let spec = if scene.visit == 0 { "two numbers." } else { "two whole numbers." };
        scene.run(&[&scene.usual_command().replace("two numbers.", spec)])
    });
    let (rig, screen) = at_gate(Rig::with(cast), "plan", SMALL);
    rig.cli(&["reprompt", "No fractions"]);
    screen.see("adds two {+whole +}numbers.");
}

#[test]
fn a_build_lists_its_files_by_size_and_folds_the_lock_file() {
    let (_rig, screen) = at_gate(Rig::with(cast()), "build", SMALL);
    screen.see("Import of Tiled maps is missing.");
    assert!(screen.find("src/editor.ts").1 < screen.find("src/undo.ts").1);
    screen.see("1 generated or lock file").press("jj").press(ENTER).see("▌ src/undo.ts");
    screen.press(HOME).see("generated, so it is folded").see_no("locked-1").press("f").see("locked-1");
}

#[test]
fn show_prints_the_same_for_a_person_and_json_for_a_script() {
    let rig = Rig::with(cast());
    rig.start_to_verdict(&[]);
    let shown = rig.cli(&["show", "verdict", "--text"]);
    assert!(shown.lines().nth(2).unwrap().starts_with("● blocker  N11"), "{shown}");
    assert_eq!(rig.json(&["show", "verdict"]), rig.json(&["show", "verdict", "--json"]));
    for (document, words) in [
        ("verdict", "6 of 25 items fail"),
        ("findings", "● blocker"),
        ("contract", "25 items"),
        ("build", "src/undo.ts"),
        ("plan", "4 sprints"),
    ] {
        rig.terminal(&["show", document], (200, 200)).see(words).see_no("\"id\"");
    }
}
