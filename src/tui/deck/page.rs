//! Lays text out for one width: the shared look of every pane.

use ratatui::{
    style::Style,
    text::{Line, Span},
};

use crate::{
    settings::Theme,
    tui::{
        text::{markdown, wrap},
        widgets::{fit, safe, spread},
    },
};

pub struct Page<'a> {
    pub theme: &'a Theme,
    pub width: usize,
    /// There is room for every detail.
    pub roomy: bool,
    pub lines: Vec<Line<'static>>,
    /// Follows the pane's name in its title.
    pub note: String,
    /// The row to bring into view whenever it moves.
    pub anchor: usize,
    /// How many rows from there belong together.
    pub anchor_rows: usize,
    /// Each entry of a list gets one row.
    pub terse: bool,
}

impl<'a> Page<'a> {
    pub fn new(theme: &'a Theme, width: u16, roomy: bool) -> Self {
        Self {
            theme,
            width: width.into(),
            roomy,
            lines: Vec::new(),
            note: String::new(),
            anchor: 0,
            anchor_rows: 1,
            terse: false,
        }
    }

    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| line.width() > 0) {
            self.lines.push(Line::default());
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        let title = safe(title, self.theme.muted);
        let rule = "─".repeat(self.width.saturating_sub(title.width() + 1));
        self.row(vec![title, Span::styled(format!(" {rule}"), self.theme.border)], "");
    }

    /// One row that never wraps.
    pub fn row(&mut self, left: impl Into<Line<'static>>, right: impl Into<Line<'static>>) {
        self.lines.push(spread(left, right, self.width));
    }

    pub fn say(&mut self, text: &str, style: Style) {
        self.lines.extend(wrap(prose(text, style, self.theme), self.width, ""));
    }

    /// `body`, wrapped and hanging beside `mark`.
    pub fn entry(&mut self, mark: Span<'static>, body: impl Into<Line<'static>>) {
        let indent = mark.width();
        let mut lead = Some(mark);
        for mut line in wrap(body, self.width.saturating_sub(indent), "") {
            line.spans.reserve_exact(1);
            line.spans.insert(0, lead.take().unwrap_or_else(|| " ".repeat(indent).into()));
            self.lines.push(line);
        }
    }

    /// An entry of a long list: on one row if the page is terse.
    pub fn listed(&mut self, mark: Span<'static>, body: Vec<Span<'static>>) {
        if self.terse { self.row([vec![mark], body].concat(), "") } else { self.entry(mark, body) }
    }

    /// Keeps the first `rows`, and marks the cut.
    pub fn clip(&mut self, rows: usize) {
        if self.lines.len() > rows {
            self.lines.truncate(rows);
            let last = self.lines.pop().map(|last| fit([last.spans, vec![" …".into()]].concat(), self.width));
            self.lines.extend(last);
        }
    }

    /// A detail of the entry above; nothing if `text` is empty or the page is terse.
    pub fn under(&mut self, text: &str, style: Style) {
        if !text.trim().is_empty() && !self.terse {
            self.entry("  ".into(), prose(text, style, self.theme));
        }
    }

    /// An entry that opens with a coloured word, such as who is speaking.
    pub fn led(&mut self, mark: Span<'static>, lead: Span<'static>, text: &str, style: Style) {
        self.entry(mark, [vec![lead, " ".into()], prose(text, style, self.theme)].concat());
    }

    /// Short figures, as many to a row as fit whole.
    pub fn figures(&mut self, figures: impl IntoIterator<Item = String>) {
        let mut rows: Vec<String> = Vec::new();
        for figure in figures {
            match rows.last_mut().filter(|row| row.chars().count() + 3 + figure.len() <= self.width) {
                Some(row) => *row += &format!(" · {figure}"),
                None => rows.push(figure),
            }
        }
        rows.iter().for_each(|row| self.say(row, self.theme.muted));
    }

    pub fn markdown(&mut self, source: &str) {
        self.lines.extend(markdown(source, self.width, self.theme));
    }

    /// What an empty pane says.
    pub fn promise(&mut self, text: &str) {
        self.gap();
        self.say(text, self.theme.faint);
    }
}

/// Cleaned text on one line, with what stands in backticks styled as code.
pub fn prose(text: &str, style: Style, theme: &Theme) -> Vec<Span<'static>> {
    let whole = safe(text, style);
    if whole.content.matches('`').count() % 2 == 1 || whole.content.contains("``") {
        return vec![whole];
    }
    let parts = whole.content.split('`').zip([style, theme.code].into_iter().cycle());
    parts.map(|(part, style)| Span::styled(part.to_owned(), style)).collect()
}

/// `✓ `, `✗ `, or `○ ` while there is no result.
pub fn tick(passed: Option<bool>, theme: &Theme) -> Span<'static> {
    match passed {
        Some(true) => Span::styled("✓ ", theme.pass),
        Some(false) => Span::styled("✗ ", theme.fail),
        None => Span::styled("○ ", theme.faint),
    }
}

/// `✓ PASS` or `✗ FAIL`.
pub fn stamp(passed: bool, theme: &Theme) -> Span<'static> {
    Span::styled(if passed { "✓ PASS" } else { "✗ FAIL" }, theme.outcome(passed).bold())
}
