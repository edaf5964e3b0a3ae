//! Cleaning and redaction, whole and cut at any point.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sprintdeck::run::text::{Cleaner, Scrubber, Secrets, clean, one_line, plain};

const SECRETS: [&str; 3] = ["sk-live-abcabc12", "abc12-and-more", "pässwörd\nline two"];

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Text made of the parts of escape sequences, secrets and Markdown, so that they meet in every order.
pub fn hostile_text() -> impl Strategy<Value = String> {
    let parts = [
        "\x1b",
        "[",
        "]",
        "31m",
        "52;c;",
        "\x07",
        "\x1b\\",
        "\x1bP",
        "\u{9b}",
        "\r",
        "\n",
        "\n",
        "\t",
        "\0",
        "\x7f",
        "\u{202e}",
        "\u{2066}",
        "a",
        " ",
        "漢字",
        "👩‍🚀",
        "e\u{301}",
        "sk-live-",
        "abc",
        "abc12",
        "-and-more",
        "```",
        "pässwörd",
        "line two",
        "| a | b |\n",
        "|-|-|\n",
        "**",
        "- ",
        "> ",
        "&#27;",
        "# ",
    ];
    let part = prop_oneof![9 => select(parts.to_vec()).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(part, 0..60).prop_map(|parts| parts.concat())
}

pub fn cuts() -> impl Strategy<Value = Vec<Index>> {
    prop::collection::vec(any::<Index>(), 0..12)
}

pub fn pieces<'a>(text: &'a str, cuts: &[Index]) -> Vec<&'a str> {
    let mut points: Vec<_> =
        cuts.iter().map(|cut| text.floor_char_boundary(cut.index(text.len() + 1))).collect();
    points.extend([0, text.len()]);
    points.sort_unstable();
    points.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

pub fn is_harmless(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn secrets() -> Secrets {
    Secrets::new(SECRETS.map(String::from).into())
}

#[test]
fn sequences_go_whole_and_the_text_around_them_stays() {
    for (dirty, cleaned) in [
        ("a\x1b[1;31mb\x1b[0mc", "abc"),
        ("a\x1b]0;title\x07b\x1b]52;c;eA==\x1b\\c", "abc"),
        ("a\x1b(Bb\x1b7c\u{9b}2Jd", "abcd"),
        ("\x1b]8;;never closed\nnext line", "\nnext line"),
        ("10%\r50%\r100%\r\ndone\r\n", "100%\ndone\n"),
        ("a\x1b]0;títle ✜\u{9c}b\x1bP1$qé\x1b\\c\x1b_Gé\x1b\\d", "abcd"),
        ("a\x1b[漢b", "a漢b"),
        ("kept\r\x1b[K", "kept"),
        ("a\tbc\td\n\te", "a   bc  d\n    e"),
        ("user\u{202e}nimda\0", "usernimda"),
        ("漢字 é 👩‍🚀", "漢字 é 👩‍🚀"),
    ] {
        assert_eq!(clean(dirty), cleaned);
    }
    assert_eq!(plain("all:\n\tmake"), "all:\n\tmake");
    assert_eq!(one_line(" a\n\n\tb\x1b[m "), "a b");
}

#[test]
fn secrets_that_overlap_are_hidden_together() {
    assert_eq!(secrets().redact("x sk-live-abcabc12-and-more y"), "x [redacted] y");
}

#[test]
fn only_the_possible_start_of_a_secret_is_held_back() {
    let mut scrubber = Scrubber::new(secrets());
    assert_eq!(scrubber.push("the key is "), "the key is ");
    assert_eq!(scrubber.push("not sk-li"), "not ");
    assert_eq!(scrubber.push("ne."), "sk-line.");
    assert_eq!(scrubber.push("sk-live-\x1b[1mabcabc12."), "[redacted].");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cleaning_leaves_nothing_for_a_terminal_to_obey(text in hostile_text()) {
        let cleaned = clean(&text);
        prop_assert!(cleaned.chars().all(|c| c == '\n' || is_harmless(c)));
        prop_assert_eq!(clean(&cleaned), cleaned.clone());
        prop_assert_eq!(cleaned.matches('\n').count(), text.matches('\n').count());
    }

    #[test]
    fn a_stream_is_scrubbed_alike_wherever_it_is_cut(text in hostile_text(), cuts in cuts()) {
        let mut whole = String::new();
        Cleaner::default().push(&text, &mut whole);
        let mut scrubber = Scrubber::new(secrets());
        let streamed: String = pieces(&text, &cuts).iter().map(|piece| scrubber.push(piece)).collect();
        let streamed = streamed + &scrubber.finish();
        prop_assert_eq!(&streamed, &secrets().redact(&whole));
        prop_assert!(SECRETS.iter().all(|secret| !streamed.contains(secret)));
        prop_assert!(streamed.chars().all(|c| c == '\n' || c == '\t' || is_harmless(c)));
    }
}
