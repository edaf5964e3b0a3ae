//! Snapshots of the screen, and its themes.

use regex::{Captures, Regex};
use vt100::Color;

use super::*;
use crate::support::terminal::*;

/// The screen with whatever differs from run to run masked, each in the width that it had.
fn steady(screen: &Terminal) -> String {
    let masks = [
        (r"\b[0-9a-f]{7}\b", "commit!", false),
        (r" +(round \d/\d · )?\d+(m \d+)?s\b", "(time)", true),
        (r"\$[\d.]+/min[^│]*", "(pace)", false),
        (r" +\d+%", "(share)", true),
        (r"\$\d\.\d\d\b", "$#.##", false),
    ];
    screen.settled();
    masks.iter().fold(screen.text(), |text, (pattern, mask, right)| {
        let masked = |found: &Captures| match (found[0].chars().count(), right) {
            (width, true) => format!("{mask:>width$}"),
            (width, false) => format!("{mask:<width$}"),
        };
        Regex::new(pattern).unwrap().replace_all(&text, masked).into_owned()
    })
}

fn failed_verdict(size: Size) -> (Rig, Terminal) {
    let remarks: String = (1..=50).map(|n| format!("- `{n} + 3` prints **{}**\n", n - 3)).collect();
    let mut cast = Cast::new().on(Step::Grade, move |scene| match scene.replies {
        0 => scene.usual(),
        _ => Reply::text(format!("{remarks}\n## Conclusion\n\nIt subtracts.")),
    });
    for step in [Step::Plan, Step::Build] {
        cast = cast.on(step, |scene| scene.usual().output_tokens(4000));
    }
    at_verdict(cast, size)
}

#[test]
fn five_panes_at_160_by_48() {
    let (_rig, screen) = failed_verdict(WIDE);
    insta::assert_snapshot!("wide", steady(screen.see("Wrong sum").see("q leave")));
    screen.press("x").see("It subtracts.");
}

#[test]
fn tabs_at_80_by_24() {
    let (_rig, screen) = failed_verdict(SMALL);
    insta::assert_snapshot!("small", steady(screen.see("q leave")));
    for (key, name, last) in
        [("o", "override", "esc back"), ("c", "criteria", "s save as"), ("e", "contract", "start over")]
    {
        insta::assert_snapshot!(name, steady(screen.press(key).see(last).see_no("q leave")));
        screen.press(ESC).see("q leave");
    }
}

fn ground(screen: &Terminal) -> Color {
    screen.screen().cell(0, 0).unwrap().bgcolor()
}

#[test]
fn colours_follow_what_the_terminal_can_show() {
    let (rig, screen) = at_gate(Rig::new(), "plan", WIDE);
    assert!(matches!(ground(&screen), Color::Idx(_)));
    assert!(!String::from_utf8_lossy(&screen.heard().bytes).contains("8;2;"));
    let rig = rig.env("COLORTERM", "truecolor");
    assert!(matches!(ground(rig.terminal(&["attach"], WIDE).see("q leave")), Color::Rgb(..)));
    let rig = rig.env("NO_COLOR", "1");
    let sent = rig.terminal(&["attach"], WIDE).see("q leave").heard().bytes;
    assert!(
        !Regex::new(r"\x1b\[[\d;]*[34]8;[25];[\d;]*m").unwrap().is_match(&String::from_utf8_lossy(&sent))
    );
}

#[test]
fn a_saved_theme_applies_at_once_and_a_broken_one_is_named() {
    let (rig, screen) = at_gate(Rig::new().env("COLORTERM", "truecolor"), "plan", WIDE);
    rig.write("deck/themes/dark.toml", "\u{feff}[palette]\r\nground = \"#010203\"\r\n");
    wait_until("the new theme", || ground(&screen) == Color::Rgb(1, 2, 3));
    rig.write("deck/themes/dark.toml", "[styles]\n\nbase = \"on mauve\"\n");
    screen.see("Broken theme").see("dark.toml:3: \"mauve\" is not a colour");
    assert_eq!(ground(&screen), Color::Rgb(1, 2, 3));
    screen.press("T").see("theme = \"high-contrast\"").see_no("Broken theme");
}
