//! Scrolling, searching, copying and the mouse.

use super::*;
use crate::support::terminal::*;

/// An evaluator that ends its step with 300 paragraphs.
fn talkative() -> Cast {
    Cast::new().on(Step::Grade, |scene| match scene.replies {
        0 => scene.usual(),
        _ => Reply::text((1..=300).map(|n| format!("Remark {n}.\n\n")).collect::<String>()),
    })
}

#[test]
fn the_whole_history_scrolls_and_is_searched() {
    let (_rig, screen) = at_verdict(talkative(), WIDE);
    screen.press("x").see("Remark 300.").press("3").press(HOME).see("3 Planner").see("end follow");
    screen.press("/remark 150").press(ENTER).see("Remark 150.").press(ESC).press(END).see("Remark 300.");
    screen.press("[").see("3 Generator · build sprint 1, round 1");
    let (x, y) = screen.press(END).find("Remark 300.");
    screen.press("1").press(&format!("\x1b[<64;{x};{y}M")).see_no("Remark 300.");
}

#[test]
fn a_pane_is_searched_zoomed_and_copied() {
    let (_rig, screen) = at_verdict(Cast::new(), WIDE);
    screen.press("4/it.").see("1 of 2").press(ENTER).press("n").see("2 of 2").press("/zebra").see("no match");
    screen.press(ESC).press("z").see_no("1 Spec ·").press("y").see("Copied");
    assert!(screen.heard().clipboard.contains(FINDING));
    screen.press(ESC).see("1 Spec ·");
}

#[test]
fn the_mouse_picks_tabs_opens_folds_and_copies() {
    let (_rig, screen) = at_verdict(Cast::new(), SMALL);
    let (x, y) = screen.click("1 Spec").find("A script that");
    screen.drag((x + 2, y), (x + 7, y)).see("Copied 1 line");
    assert_eq!(screen.heard().clipboard, "script");
    screen.click("3 Evaluator").press("x").click("▸ bash").see("▾ bash").press(ENTER).see_no("▾ bash");
}

#[test]
fn the_rounds_diff_is_a_key_away() {
    let (_rig, screen) = at_gate(Rig::new(), "build", SMALL);
    screen.take("d diff").see("1 file, +1").see("echo $(($1 - $2))").press(ESC).see_no("Diff of");
}

#[test]
fn help_is_toggled() {
    let (_rig, screen) = at_gate(Rig::new(), "plan", SMALL);
    screen.press("?").see("Keyboard help").press(END).see("Undo, redo").press("?").see_no("Keyboard help");
}

#[test]
fn a_screenshot_is_drawn_in_the_terminal() {
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(400, 200, [255, 0, 0].into())
        .write_to(&mut png, image::ImageFormat::Png)
        .unwrap();
    let cast = Cast::new().on(Step::Grade, |scene| match scene.replies {
        0 => Reply::call("read", serde_json::json!({"path": "page.png"})),
        _ => scene.usual_after(1),
    });
    let rig = Rig::with(cast);
    rig.write("project/page.png", png.into_inner());
    rig.sh("git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm page");
    let (_rig, screen) = at_gate(rig, "verdict", WIDE);
    screen.take("v screenshots").see("Screenshot 1 of 1");
    let is_red = || screen.screen().cell(24, 80).unwrap().bgcolor() == vt100::Color::Idx(196);
    wait_until("the picture", is_red);
    screen.press(ESC).see("4 Scores");
    assert!(!is_red());
}
