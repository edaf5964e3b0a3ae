//! Which set of criteria a run gets when none is named.

use crate::run::Mode;

/// Words that end the name of the thing asked for: "a racing game | with three tracks".
const LINKS: [&str; 14] = [
    "about", "and", "for", "in", "like", "of", "on", "that", "to", "using", "where", "which", "whose", "with",
];

/// The set, and the reason unless it is the usual one. `is_web_app` is `None` while the project has no code.
pub fn default_for(
    mode: Mode,
    is_web_app: Option<bool>,
    prompt: &str,
) -> (&'static str, Option<&'static str>) {
    match (mode, is_web_app) {
        (Mode::Design, _) => ("frontend", None),
        (_, Some(true)) => ("fullstack", Some("the project looks like a web app")),
        (_, Some(false)) => ("software", Some("the project has no web pages")),
        (_, None) => asked_for(prompt).map_or(("fullstack", None), |(name, reason)| (name, Some(reason))),
    }
}

/// Only where the request's first sentence leaves little doubt.
fn asked_for(prompt: &str) -> Option<(&'static str, &'static str)> {
    let prompt = prompt.trim().to_lowercase();
    let sentence = prompt.split(['.', '\n', ':', ';', '!']).next()?;
    let words: Vec<_> =
        sentence.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let thing = words.split(|word| LINKS.contains(word)).next()?;
    let (noun, qualities) = thing.split_last()?;
    let has = |words: &[&str], wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let is_on_the_web = has(&words, &["web", "website", "site", "page", "browser"]);
    let in_terminal = qualities.contains(&"terminal")
        || has(&words, &["tui", "curses", "ncurses"])
        || ["in the terminal", "for the terminal"].iter().any(|phrase| sentence.contains(phrase));
    let is_command = thing.contains(&"cli") || thing.windows(2).any(|pair| pair == ["command", "line"]);
    if in_terminal && !is_on_the_web {
        Some(("terminal", "the request is for a terminal program"))
    } else if is_command && !is_on_the_web {
        Some(("software", "the request is for a command-line tool"))
    } else {
        has(&[noun], &["game", "platformer", "roguelike", "shooter"])
            .then_some(("game", "the request is for a game"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_project_gets_the_set_that_its_request_plainly_names() {
        for (prompt, set) in [
            ("Build a racing game with three tracks", "game"),
            ("A 2D platformer. It has a level editor.", "game"),
            ("Create a 2D retro game maker", "fullstack"),
            ("A score tracker for my board game", "fullstack"),
            ("Build a snake game for the terminal", "terminal"),
            ("A terminal file manager", "terminal"),
            ("A web terminal emulator", "fullstack"),
            ("A departures board for an airport terminal", "fullstack"),
            ("A command-line tool that totals statements", "software"),
            ("", "fullstack"),
        ] {
            assert_eq!(default_for(Mode::Sprints, None, prompt).0, set, "{prompt}");
        }
    }

    #[test]
    fn the_mode_and_existing_code_outrank_the_request() {
        assert_eq!(default_for(Mode::Design, None, "A game").0, "frontend");
        assert_eq!(default_for(Mode::Sprints, Some(false), "Add a game").0, "software");
    }
}
