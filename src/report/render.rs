//! Fills the templates. Whatever an agent or a user wrote comes out as text, and loads nothing.

use color_eyre::eyre::{Result, WrapErr};
use minijinja::{
    AutoEscape, Environment, HtmlEscape, UndefinedBehavior, Value, escape_formatter, syntax::SyntaxConfig,
};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::run::{
    text::{one_line, plain},
    words,
};

const TEMPLATES: &[(&str, &str)] = &[
    ("page.html", include_str!("templates/page.html")),
    ("page.css", include_str!("templates/page.css")),
    ("parts.html", include_str!("templates/parts.html")),
    ("run.html", include_str!("templates/run.html")),
    ("sprint.html", include_str!("templates/sprint.html")),
    ("compare.html", include_str!("templates/compare.html")),
    ("run.md", include_str!("templates/run.md")),
];

pub(super) fn render(template: &str, context: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_loader(|name| {
        Ok(TEMPLATES.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned()))
    });
    environment.set_formatter(|out, state, value| {
        let text = match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) if matches!(state.auto_escape(), AutoEscape::Html) => Value::from(&*plain(text)),
            Some(text) => Value::from(inline_markdown(text)),
            None => value.clone(),
        };
        escape_formatter(out, state, &text)
    });
    environment.add_filter("markdown", |text: &str| Value::from_safe_string(html_of(text)));
    environment.add_function("said", |text: &str| Value::from_safe_string(with_code_spans(text)));
    environment.add_filter("short", |commit: &str| words::short(commit).to_owned());
    environment.add_filter("clip", |text: &str, most: usize| words::clip(text, most));
    environment.add_filter("counted", |count: usize, noun: &str| words::count(count, noun));
    let page = environment.get_template(template).and_then(|template| template.render(context));
    page.wrap_err("cannot render the report")
}

/// Text as it was written, but for pairs of backticks.
fn with_code_spans(text: &str) -> String {
    let escaped = |part| HtmlEscape(&plain(part)).to_string();
    if text.matches('`').count() % 2 == 1 {
        return escaped(text);
    }
    let marked = |(index, part)| match index % 2 {
        0 => escaped(part),
        _ => format!("<code>{}</code>", escaped(part)),
    };
    text.split('`').enumerate().map(marked).collect()
}

/// Markdown as HTML, with raw HTML shown as code and each link or image as its words and address.
fn html_of(markdown: &str) -> String {
    let text = plain(markdown);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut addresses = Vec::new();
    let events = Parser::new_ext(&text, options).filter_map(|event| {
        Some(match event {
            Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. }) => {
                use pulldown_cmark::LinkType::{Autolink, Email};
                addresses.push((!matches!(link_type, Autolink | Email)).then_some(dest_url));
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(format!(" ({})", addresses.pop()??).into())
            }
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: below_the_page(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_the_page(level))),
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// The first two levels are the page's own.
fn below_the_page(level: HeadingLevel) -> HeadingLevel {
    (level as usize + 2).try_into().unwrap_or(HeadingLevel::H6)
}

/// One line that a forge shows as it is: no markup, no link, no mention of a person or an issue.
fn inline_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' | '#' => escaped += &format!("{c}&#8203;"),
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}
