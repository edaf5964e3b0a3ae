//! Markdown as styled, wrapped rows.

use std::mem::take;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::{Modifier, Style},
    text::{Line, Span},
};

use super::{table::Table, wrap::wrap_after};
use crate::{run::text::clean, settings::Theme};

/// Lists and quotes nested deeper than this are indented no further.
const DEEPEST: usize = 8;

pub fn markdown(source: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut page = Page { theme, width, rows: Vec::new(), open: Open::default() };
    Parser::new_ext(&clean(source), options).for_each(|event| page.take(event));
    page.rows
}

/// The bar that sets fenced code off from prose.
pub(super) fn code_bar(theme: &Theme) -> Span<'static> {
    Span::styled("▏ ", theme.faint)
}

struct Page<'t> {
    theme: &'t Theme,
    width: usize,
    rows: Vec<Line<'static>>,
    open: Open,
}

/// What the parser is inside of, outermost first.
#[derive(Default)]
struct Open {
    margins: Vec<Margin>,
    styles: Vec<Style>,
    /// The next number of each ordered list.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Option<Table>,
    spans: Vec<Span<'static>>,
    /// A block has ended, so an empty row goes before the next.
    gap: bool,
}

struct Margin {
    /// A bullet or number, until a row has shown it.
    marker: Option<Span<'static>>,
    hang: Span<'static>,
}

impl Page<'_> {
    fn take(&mut self, event: Event) {
        let theme = self.theme;
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.push(&text, Style::new()),
            Event::Code(code) => self.push(&code, theme.code),
            Event::SoftBreak => self.push(" ", Style::new()),
            Event::HardBreak => self.push("\n", Style::new()),
            Event::TaskListMarker(true) => self.push("✓ ", theme.pass),
            Event::TaskListMarker(false) => self.push("○ ", theme.muted),
            Event::Rule => {
                self.flush();
                self.leave_gap();
                self.push(&"─".repeat(self.room()), theme.border);
                self.end_block();
            }
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let theme = self.theme;
        let with = |modifier| Style::new().add_modifier(modifier);
        let style = match tag {
            Tag::Emphasis => with(Modifier::ITALIC),
            Tag::Strong | Tag::TableHead => theme.strong,
            Tag::Strikethrough => with(Modifier::CROSSED_OUT),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.open.links.push(dest_url.into_string());
                theme.link
            }
            Tag::TableRow | Tag::TableCell => Style::new(),
            block => self.start_block(block),
        };
        self.open.styles.push(self.style().patch(style));
    }

    fn start_block(&mut self, tag: Tag) -> Style {
        let theme = self.theme;
        self.flush();
        self.leave_gap();
        match tag {
            Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. } => {
                return theme.heading.patch(theme.accent);
            }
            Tag::Heading { .. } => return theme.heading,
            Tag::BlockQuote(_) => {
                self.open.margins.push(Margin { marker: None, hang: Span::styled("▎ ", theme.border) });
                return theme.quote;
            }
            Tag::CodeBlock(_) => {
                self.open.margins.push(Margin { marker: None, hang: code_bar(theme) });
                return theme.code;
            }
            Tag::List(first) => self.open.lists.push(first),
            Tag::Item => {
                let marker = match self.open.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
                };
                let marker = Span::styled(marker, theme.accent);
                self.open
                    .margins
                    .push(Margin { hang: " ".repeat(marker.width()).into(), marker: Some(marker) });
            }
            Tag::Table(alignments) => self.open.table = Some(Table { alignments, rows: vec![Vec::new()] }),
            _ => {}
        }
        Style::new()
    }

    fn end(&mut self, tag: TagEnd) {
        self.open.styles.pop();
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => {}
            TagEnd::Link | TagEnd::Image => {
                // A terminal cannot show an address on hover, so it is spelled out.
                let address = self.open.links.pop().unwrap_or_default();
                if self.open.spans.last().is_none_or(|label| label.content != address) {
                    self.push(&format!(" ({address})"), self.theme.faint);
                }
            }
            TagEnd::TableCell => {
                if let Some(row) = self.open.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(take(&mut self.open.spans).into());
                }
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                self.open.table.iter_mut().for_each(|table| table.rows.push(Vec::new()))
            }
            TagEnd::Table => self.end_table(),
            TagEnd::Item => {
                if self.open.margins.last().is_some_and(|margin| margin.marker.is_some()) {
                    self.push("", Style::new());
                }
                self.flush();
                self.open.margins.pop();
            }
            TagEnd::List(_) => {
                self.open.lists.pop();
                self.open.gap |= self.open.lists.is_empty();
            }
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock => {
                self.end_block();
                self.open.margins.pop();
            }
            _ => self.end_block(),
        }
    }

    fn end_table(&mut self) {
        let lines = self.open.table.take().map(|table| table.lay_out(self.room(), self.theme));
        for line in lines.unwrap_or_default() {
            let lead = self.lead();
            self.rows.push(lead.into_iter().chain(line).collect());
        }
        self.open.gap = true;
    }

    fn style(&self) -> Style {
        self.open.styles.last().copied().unwrap_or(self.theme.text)
    }

    /// The parser decodes entities such as `&#27;`, so its text is cleaned again.
    fn push(&mut self, text: &str, style: Style) {
        self.open.spans.push(Span::styled(clean(text).into_owned(), self.style().patch(style)));
    }

    fn end_block(&mut self) {
        self.flush();
        self.open.gap = true;
    }

    fn leave_gap(&mut self) {
        if take(&mut self.open.gap) {
            self.rows.push(self.hang().into());
        }
    }

    fn flush(&mut self) {
        let mut spans = take(&mut self.open.spans);
        let Some(last) = spans.last_mut() else { return };
        if last.content.ends_with('\n') {
            last.content.to_mut().pop();
        }
        let lead = self.lead();
        self.rows.extend(wrap_after(&lead, &self.hang(), &spans, self.width));
    }

    fn lead(&mut self) -> Vec<Span<'static>> {
        let margins = self.open.margins.iter_mut().take(DEEPEST);
        margins.map(|margin| margin.marker.take().unwrap_or_else(|| margin.hang.clone())).collect()
    }

    fn hang(&self) -> Vec<Span<'static>> {
        self.open.margins.iter().take(DEEPEST).map(|margin| margin.hang.clone()).collect()
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.hang().iter().map(Span::width).sum())
    }
}
