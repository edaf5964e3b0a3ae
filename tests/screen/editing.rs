//! Editing the spec, the plan and the contract, in place and outside.

use super::*;
use crate::support::terminal::*;

const TO_THE_END: &str = "\x1b[1;5F";

#[test]
fn a_contract_edit_is_checked_and_nothing_typed_is_lost() {
    let (rig, screen) = at_gate(Rig::new(), "contract", WIDE);
    screen.press("e").see("- [F1] Prints the sum").press(TO_THE_END).press("\r- Refuses a word").press(SAVE);
    screen.see("Line 5: this item needs a \"Check:\" line").press(ESC).see_no("Edit the contract");
    screen.press("e").see("- Refuses a word").press(TO_THE_END).press("\rcheck: x exits with 2").press(SAVE);
    screen.see("edited by you").see("your edit: C2 added");
    assert_eq!(shown(&rig, "contract")["items"][1]["check"], "x exits with 2");
    assert_eq!(rig.status()["gate"]["kind"], "contract");
}

#[test]
fn a_sprint_is_added_in_place() {
    let (rig, screen) = at_gate(Rig::new(), "plan", SMALL);
    screen
        .press("L")
        .press(TO_THE_END)
        .paste("\r\nSprint: Products\r\n")
        .press(SAVE)
        .see("sprint 2 has no features");
    screen.press("- Multiply").press(SAVE).see("2 features in 2 sprints");
    assert_eq!(shown(&rig, "plan")["sprints"][1]["features"][0], "F2");
}

#[test]
fn the_spec_goes_to_the_users_editor_and_back() {
    let rig = Rig::new();
    let editor = rig.write("my editor", "read -r line; printf '%s\\r\\n' \"$line\" >> \"$1\"");
    let (rig, screen) =
        at_gate(rig.env("EDITOR", format!("echo READY; sh '{}'", editor.display())), "plan", WIDE);
    screen.press("E").press(EXTERNAL_EDITOR).see("READY");
    assert!(!screen.is_raw() && !screen.screen().alternate_screen());
    screen
        .press("Typed outside.\r")
        .see("Edit the spec")
        .see("Typed outside.")
        .press(SAVE)
        .see("The plan is saved");
    assert!(rig.cli(&["show", "spec"]).ends_with("adds two numbers.\nTyped outside.\n"));
}

#[test]
fn without_an_editor_the_screen_says_what_to_set() {
    let (_rig, screen) = at_gate(Rig::new(), "plan", SMALL);
    screen.press("rhalf a thought").press(EXTERNAL_EDITOR).see("Set VISUAL or EDITOR").see("half a thought");
}
