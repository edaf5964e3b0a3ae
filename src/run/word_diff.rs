//! What changed between two texts, word by word.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// Past this, a comparison settles for a coarser result.
const TIME_LIMIT: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Same,
    Removed,
    Added,
}

/// A text in runs, each of which stayed, went or came.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marked(pub Vec<(Edit, String)>);

impl<T: Into<String>> From<T> for Marked {
    fn from(text: T) -> Self {
        Self(vec![(Edit::Same, text.into())])
    }
}

impl Marked {
    pub fn changes(old: &str, new: &str) -> Self {
        let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_words(old, new);
        let (mut marked, mut removed, mut added) = (Self::default(), String::new(), String::new());
        let mut changes = diff.iter_all_changes().peekable();
        while let Some(change) = changes.next() {
            let text = change.value();
            // A space between two changed words would cut one change into many.
            let joins = text.trim().is_empty()
                && !(removed.is_empty() || added.is_empty())
                && changes.peek().is_some_and(|next| next.tag() != ChangeTag::Equal);
            match change.tag() {
                ChangeTag::Delete => removed += text,
                ChangeTag::Insert => added += text,
                ChangeTag::Equal if joins => (removed, added) = (removed + text, added + text),
                ChangeTag::Equal => {
                    marked.push(Edit::Removed, &std::mem::take(&mut removed));
                    marked.push(Edit::Added, &std::mem::take(&mut added));
                    marked.push(Edit::Same, text);
                }
            }
        }
        marked.push(Edit::Removed, &removed);
        marked.push(Edit::Added, &added);
        marked
    }

    /// The paragraphs, list items and headings of `new` that differ from `old`, and those that are gone.
    pub fn changed_passages(old: &str, new: &str) -> Vec<Self> {
        let (old, new) = (passages(old), passages(new));
        let mut changed = Vec::new();
        for op in similar::capture_diff_slices(similar::Algorithm::Patience, &old, &new) {
            let (tag, gone, come) = op.as_tag_tuple();
            let (gone, come) = (&old[gone], &new[come]);
            let text = |side: &[String], at: usize| side.get(at).cloned().unwrap_or_default();
            let pairs = (0..gone.len().max(come.len())).filter(|_| tag != similar::DiffTag::Equal);
            changed.extend(pairs.map(|at| Self::changes(&text(gone, at), &text(come, at))));
        }
        changed
    }

    pub fn is_changed(&self) -> bool {
        self.0.iter().any(|(edit, _)| *edit != Edit::Same)
    }

    /// The same with `lead` before it.
    pub fn led(mut self, lead: &str) -> Self {
        self.0.insert(0, (Edit::Same, lead.to_owned()));
        self
    }

    fn push(&mut self, edit: Edit, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == edit => *run += text,
            _ => self.0.push((edit, text.to_owned())),
        }
    }
}

/// As git writes a word diff, so that no colour is needed.
impl std::fmt::Display for Marked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|(edit, text)| {
            let (open, close) = edit.brackets();
            write!(f, "{open}{text}{close}")
        })
    }
}

impl Edit {
    pub fn brackets(self) -> (&'static str, &'static str) {
        match self {
            Self::Same => ("", ""),
            Self::Removed => ("[-", "-]"),
            Self::Added => ("{+", "+}"),
        }
    }
}

/// Each on one line, so that a paragraph that is only wrapped anew has not changed.
fn passages(markdown: &str) -> Vec<String> {
    let (mut passages, mut is_open) = (Vec::<String>::new(), false);
    for line in markdown.lines().map(str::trim) {
        let marker =
            line.split(' ').next().unwrap_or_default().trim_start_matches(|c: char| c.is_ascii_digit());
        let begins = matches!(marker, "-" | "*" | "." | ")") || line.starts_with(['#', '|']);
        match passages.last_mut() {
            _ if line.is_empty() => {}
            Some(last) if is_open && !begins => *last = format!("{last} {line}"),
            _ => passages.push(line.to_owned()),
        }
        is_open = !line.is_empty() && !line.starts_with('#');
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_words_make_one_change() {
        let marked = Marked::changes("It saves every layer at once", "It saves the top layer");
        assert_eq!(marked.to_string(), "It saves [-every-]{+the top+} layer[- at once-]");
    }

    #[test]
    fn a_paragraph_that_is_only_wrapped_anew_has_not_changed() {
        let (old, new) = (
            "# Title\nOne two\nthree.\n\n- Keeps all\n- Goes",
            "# Title\n\nOne\ntwo three.\n\n- Keeps some\n",
        );
        let changed: Vec<_> = Marked::changed_passages(old, new).iter().map(Marked::to_string).collect();
        assert_eq!(changed, ["- Keeps [-all-]{+some+}", "[-- Goes-]"]);
    }
}
