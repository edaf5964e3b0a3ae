//! Finds the keywords, strings and comments in a stretch of a diff.

use std::ops::Range;

use ratatui::style::Style;
use syntect::{
    easy::ScopeRangeIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use crate::settings::Theme;

/// Grammars can take seconds over minified code.
const LONGEST_PARSED: usize = 500;

pub(super) type StyleFn = fn(&Theme) -> Style;
pub(super) type Token = (Range<usize>, Option<StyleFn>);
pub(super) type Tokens = Vec<Token>;

/// The first that fits a scope decides.
const SCOPE_STYLES: [(&str, Option<StyleFn>); 15] = [
    ("comment", Some(|theme| theme.syntax_comment)),
    ("string", Some(|theme| theme.syntax_string)),
    ("constant", Some(|theme| theme.syntax_number)),
    ("keyword.operator", None),
    ("keyword", Some(|theme| theme.syntax_keyword)),
    ("storage", Some(|theme| theme.syntax_keyword)),
    ("entity.name.tag", Some(|theme| theme.syntax_keyword)),
    ("entity.name.function", Some(|theme| theme.syntax_function)),
    ("support.function", Some(|theme| theme.syntax_function)),
    ("variable.function", Some(|theme| theme.syntax_function)),
    ("markup.heading", Some(|theme| theme.heading)),
    ("markup.raw", Some(|theme| theme.code)),
    ("entity", Some(|theme| theme.syntax_type)),
    ("support", Some(|theme| theme.syntax_type)),
    ("meta.template.expression", None),
];

pub(super) struct Grammars {
    set: SyntaxSet,
    scope_styles: Vec<(Scope, Option<StyleFn>)>,
}

impl Grammars {
    pub fn load() -> Self {
        let scope_styles = SCOPE_STYLES
            .iter()
            .filter_map(|(scope, foreground)| Some((Scope::new(scope).ok()?, *foreground)))
            .collect();
        Self { set: two_face::syntax::extra_no_newlines(), scope_styles }
    }

    /// The tokens of each of `lines`, which come with whether the diff removes them.
    pub fn tokens(&self, path: &str, first_line: &str, lines: &[(bool, String)]) -> Vec<Tokens> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let by_name = |name| self.set.find_syntax_by_extension(name);
        let grammar = by_name(name).or_else(|| by_name(name.rsplit('.').next()?));
        let Some(grammar) = grammar.or_else(|| self.set.find_syntax_by_first_line(first_line)) else {
            return Vec::new();
        };
        let mut new = (ParseState::new(grammar), ScopeStack::new());
        // Removed lines are parsed separately, so that a quote they leave open does not colour the rest.
        let mut old = None;
        let parse = |(removed, text): &(bool, String)| {
            old = old.take().filter(|_| *removed);
            let state = if *removed { old.get_or_insert_with(|| new.clone()) } else { &mut new };
            self.line(text, state).unwrap_or_default()
        };
        lines.iter().map(parse).collect()
    }

    fn line(&self, text: &str, (parser, scopes): &mut (ParseState, ScopeStack)) -> Option<Tokens> {
        let changes = parser.parse_line((text.len() <= LONGEST_PARSED).then_some(text)?, &self.set).ok()?;
        let mut tokens = Vec::new();
        for (range, change) in ScopeRangeIterator::new(&changes, text) {
            scopes.apply(change).ok()?;
            let foreground =
                |scope: &Scope| self.scope_styles.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
            tokens.push((
                range,
                scopes.as_slice().iter().rev().find_map(foreground).and_then(|(_, foreground)| *foreground),
            ));
        }
        Some(tokens)
    }
}
