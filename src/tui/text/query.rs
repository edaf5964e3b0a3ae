//! What the operator is searching for, and how a match is shown.

use std::ops::Range;

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use regex::bytes::{Regex, RegexBuilder};

/// Literal text. It ignores case unless it has a capital.
#[derive(Clone, Debug)]
pub struct Query(Regex);

impl Query {
    /// `None` if there is nothing to look for.
    pub fn new(text: &str) -> Option<Self> {
        let ignore_case = !text.chars().any(char::is_uppercase);
        let regex = RegexBuilder::new(&regex::escape(text)).case_insensitive(ignore_case).build();
        regex.ok().filter(|_| !text.is_empty()).map(Self)
    }

    pub fn is_in(&self, text: &(impl AsRef<[u8]> + ?Sized)) -> bool {
        self.0.is_match(text.as_ref())
    }
}

/// Lays `style` over each match in `line`, and says whether there was one.
pub fn mark(line: &mut Line<'_>, query: &Query, style: Style) -> bool {
    let text = line.to_string();
    let matches: Vec<_> = query.0.find_iter(text.as_bytes()).map(|found| found.range()).collect();
    if matches.is_empty() {
        return false;
    }
    let (mut marked, mut from) = (Vec::new(), 0);
    for found in matches {
        marked.extend(slice(&line.spans, from..found.start));
        from = found.end;
        marked.extend(slice(&line.spans, found).map(|span| span.patch_style(style)));
    }
    marked.extend(slice(&line.spans, from..text.len()));
    line.spans = marked;
    true
}

/// The part of `spans` that holds these bytes of their joined text.
pub(super) fn slice(spans: &[Span<'_>], bytes: Range<usize>) -> impl Iterator<Item = Span<'static>> {
    let mut end = 0;
    spans.iter().filter_map(move |span| {
        let start = end;
        end += span.content.len();
        let (from, to) = (bytes.start.max(start), bytes.end.min(end));
        (from < to).then(|| Span::styled(span.content[from - start..to - start].to_owned(), span.style))
    })
}
