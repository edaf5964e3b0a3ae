//! Wording that the screen, the command line and reports share.

use std::time::Duration;

const HINT: &str = "\nhint: ";

/// A message without its advice, and the advice.
pub fn split_hint(message: &str) -> (&str, Option<&str>) {
    message.split_once(HINT).map_or((message, None), |(problem, hint)| (problem, Some(hint)))
}

/// A message and the first line of its advice as running text, for a place that has one line.
pub fn as_sentences(message: &str) -> String {
    let (problem, hint) = split_hint(message);
    let mut letters = problem.trim_end_matches('.').chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    let hint = hint.and_then(|hint| hint.lines().next()).map(|hint| format!(" {hint}")).unwrap_or_default();
    format!("{}.{hint}", first.chain(letters).collect::<String>())
}

/// An error and its causes in one sentence, then the advice of the deepest that has any on a `hint:` line.
pub fn error_text(error: &color_eyre::Report) -> String {
    let messages: Vec<_> = error.chain().map(ToString::to_string).collect();
    let (problems, hints): (Vec<_>, Vec<_>) = messages.iter().map(|message| split_hint(message)).unzip();
    let problem = problems.join(": ");
    hints.into_iter().flatten().next_back().map(|hint| format!("{problem}{HINT}{hint}")).unwrap_or(problem)
}

/// A message with the first line of any advice as a second sentence. Unlike `as_sentences`, it leaves the
/// start as it is, since that may be a path.
pub fn inline_hint(message: &str) -> String {
    let (problem, hint) = split_hint(message);
    let hint = hint.and_then(|hint| hint.lines().next());
    hint.map_or_else(|| problem.to_owned(), |hint| format!("{}. {hint}", problem.trim_end_matches('.')))
}

/// `error_text` without a `hint:` line, for an error that is shown inside a longer message.
pub fn error_line(error: &color_eyre::Report) -> String {
    inline_hint(&error_text(error))
}

/// The first seven digits of a commit.
pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// `1 finding`, `2 findings`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `42s`, `7m 05s`, `1h 42m`.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        s @ 0..60 => format!("{s}s"),
        s @ 60..3600 => format!("{}m {:02}s", s / 60, s % 60),
        s => format!("{}h {:02}m", s / 3600, s % 3600 / 60),
    }
}

/// The time from `start` to `end`, or nothing if the clock went back.
pub fn between(start: jiff::Timestamp, end: jiff::Timestamp) -> Duration {
    end.duration_since(start).try_into().unwrap_or_default()
}

/// At most `most` characters, ending in an ellipsis where text was left out.
pub fn clip(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// `a, b, c`, or the first twenty and how many more there are.
pub fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(20).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
