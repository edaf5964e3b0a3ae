//! How each block of a transcript looks.

use std::time::Duration;

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::block::{Block, Content};
use crate::{
    run::{text::clean, words::span},
    settings::Theme,
    store::transcript::{self as stored, Fold, Kind, ToolEnd, fence},
    tui::{
        text::{
            diff::{counts, sign_styles},
            markdown::{code_bar, markdown},
            wrap::wrap_after,
        },
        widgets::{fit, pad, safe, spread},
    },
};

const MARGIN: usize = 2;

pub(super) fn rows(block: &Block, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let look = Look { width, theme };
    let (kind, mut rows) = match &block.content {
        Content::Title { text, first } => return look.title(text, *first),
        Content::Lines { lines, inside: true } => return look.inside(lines),
        Content::Lines { lines, .. } => (lines[0].kind, look.said(lines, block)),
        Content::Fold { kind, fold, open } => (*kind, vec![look.fold(*kind, fold, *open, block.live)]),
        Content::Hidden => (Kind::ToolStarted, Vec::new()),
    };
    if block
        .above
        .as_ref()
        .is_some_and(|above| !above.text.is_empty() && spacing_group(above.kind) != spacing_group(kind))
    {
        rows.insert(0, Line::default());
    }
    rows
}

/// Kinds in the same spacing group follow each other with no gap.
fn spacing_group(kind: Kind) -> Kind {
    match kind {
        Kind::Code => Kind::Text,
        Kind::ToolFinished | Kind::Screenshot => Kind::ToolStarted,
        kind => kind,
    }
}

#[derive(Clone, Copy)]
struct Look<'t> {
    width: usize,
    theme: &'t Theme,
}

impl Look<'_> {
    fn title(self, text: &str, first: bool) -> Vec<Line<'static>> {
        let rule = |cells| Span::styled("─".repeat(cells), self.theme.border);
        let mut title = fit(vec![rule(2), " ".into(), safe(text, self.theme.muted), " ".into()], self.width);
        title.push_span(rule(self.width.saturating_sub(title.width())));
        (!first).then(Line::default).into_iter().chain([title]).collect()
    }

    fn said(self, lines: &[stored::Line], block: &Block) -> Vec<Line<'static>> {
        let opens = block.above.as_ref().is_none_or(|above| above.kind != lines[0].kind);
        let mut rows = self.lines(lines, opens);
        let streaming = block.live && lines.last().is_some_and(|line| !line.whole);
        if let Some(last) = rows.last_mut().filter(|last| streaming && last.width() < self.width) {
            last.push_span(Span::styled("▌", self.theme.accent));
        }
        rows
    }

    fn inside(self, lines: &[stored::Line]) -> Vec<Line<'static>> {
        let mut rows = Self { width: self.width.saturating_sub(MARGIN), ..self }.lines(lines, false);
        rows.iter_mut().for_each(|row| row.spans.insert(0, Span::styled("│ ", self.theme.border)));
        rows
    }

    fn lines(self, lines: &[stored::Line], opens: bool) -> Vec<Line<'static>> {
        let is_rule = |line: &stored::Line| line.text.chars().all(|c| "|-: ".contains(c));
        if lines.get(1).is_some_and(is_rule) {
            let table: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
            return markdown(&table.join("\n"), self.width, self.theme);
        }
        lines.iter().flat_map(|line| self.line(line, opens)).collect()
    }

    /// `opens` says that the line above is of another kind.
    fn line(self, line: &stored::Line, opens: bool) -> Vec<Line<'static>> {
        let (theme, text) = (self.theme, clean(&line.text));
        let text = if line.continued { text.trim_start() } else { &text };
        let labelled = |label: &'static str, style| {
            let hang = Span::raw(" ".repeat(Span::raw(label).width()));
            let lead = if opens { Span::styled(label, style) } else { hang.clone() };
            wrap_after(&[lead], &[hang], &[Span::styled(text, style)], self.width)
        };
        match (line.kind, fence(text)) {
            (Kind::Text | Kind::Code, Some((_, ""))) => Vec::new(),
            (Kind::Text, Some((_, language))) => self.beside(code_bar(theme), language, theme.faint),
            (Kind::Text, _) if !line.continued => self.prose(text),
            (Kind::Code, _) => self.beside(code_bar(theme), text, theme.code),
            (Kind::Thinking, _) => labelled("", theme.thinking),
            (Kind::Steering, _) => labelled("you: ", theme.operator),
            (Kind::Notice, _) => labelled("◆ ", theme.warn),
            (Kind::Screenshot, _) => {
                let name = vec![Span::styled("▣ screenshot  ", theme.accent), safe(text, theme.muted)];
                vec![fit(name, self.width)]
            }
            (Kind::Input, _) => labelled("", theme.code),
            (Kind::Output, _) => labelled("", theme.muted),
            (Kind::Diff, _) => self.change(text, line.continued),
            _ => labelled("", theme.text),
        }
    }

    fn beside(self, margin: Span<'static>, text: &str, style: Style) -> Vec<Line<'static>> {
        let margin = [margin];
        wrap_after(&margin, &margin, &[Span::styled(text, style)], self.width)
    }

    /// The indent is kept aside, since alone it would turn a nested item into a code block.
    fn prose(self, text: &str) -> Vec<Line<'static>> {
        let body = text.trim_start_matches(' ');
        let indent = (text.len() - body.len()).min(self.width / 2);
        let mut rows = markdown(body, self.width - indent, self.theme);
        if rows.is_empty() {
            rows = self.beside(Span::default(), body, self.theme.text);
        }
        if indent > 0 {
            rows.iter_mut().for_each(|row| row.spans.insert(0, " ".repeat(indent).into()));
        }
        rows
    }

    fn change(self, text: &str, continued: bool) -> Vec<Line<'static>> {
        let (sign, rest) = text.split_at_checked(1).filter(|_| !continued).unwrap_or((" ", text));
        if sign == "@" {
            return vec![fit(Span::styled(text.to_owned(), self.theme.faint), self.width)];
        }
        let (foreground, background) = sign_styles(sign, self.theme);
        let rows = wrap_after(
            &[Span::styled(format!("{sign} "), foreground)],
            &["  ".into()],
            &[Span::styled(rest, foreground)],
            self.width,
        );
        let filled =
            |row| pad(row, self.width).into_iter().map(|span| span.patch_style(background)).collect();
        rows.into_iter().map(filled).collect()
    }

    fn fold(self, kind: Kind, fold: &Fold, open: bool, live: bool) -> Line<'static> {
        let theme = self.theme;
        // An MCP tool is named after its server too.
        let name = fold.name.rsplit("__").next().unwrap_or_default();
        let (name_style, subject_style) =
            if kind == Kind::Brief { (theme.muted, theme.faint) } else { (theme.accent, theme.muted) };
        let left = vec![
            Span::styled(if open { "▾ " } else { "▸ " }, theme.faint),
            Span::styled(format!("{:<5} ", clean(name)), name_style),
            safe(&fold.subject, subject_style),
        ];
        let right = match (kind, fold.outcome) {
            (_, Some(outcome)) => self.outcome(outcome),
            (Kind::Brief, _) => Vec::new(),
            _ if live => vec![Span::styled("● running", theme.warn)],
            _ => vec![Span::styled("… started", theme.faint)],
        };
        spread(left, right, self.width)
    }

    fn outcome(self, outcome: ToolEnd) -> Vec<Span<'static>> {
        if let Some((added, removed)) = outcome.changed.filter(|_| outcome.ok) {
            return counts(added, removed, self.theme);
        }
        let took = Duration::from_millis(outcome.millis);
        let time = if took.as_secs() < 10 { format!("{:.1}s", took.as_secs_f32()) } else { span(took) };
        let mark = Span::styled(if outcome.ok { "✓" } else { "✗" }, self.theme.outcome(outcome.ok));
        vec![mark, Span::styled(format!(" {time:>4}"), self.theme.faint)]
    }
}
