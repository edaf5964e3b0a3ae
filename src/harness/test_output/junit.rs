//! JUnit XML.

use roxmltree::{Document, Node};

use super::{Test, TestOutcome};
use crate::run::text::one_line;

pub struct Case {
    pub test: Test,
    /// Without its class.
    pub own_name: String,
}

/// The cases of the report in `text`, which may have other output around it. Any other text has none.
pub fn cases(text: &str) -> Vec<Case> {
    let report = || {
        let report = &text[text.find("<testsuite")?..];
        let last_tag = report.rfind("</testsuite")?;
        Document::parse(&report[..=last_tag + report[last_tag..].find('>')?]).ok()
    };
    let Some(report) = report() else { return Vec::new() };
    report.descendants().filter(|node| node.has_tag_name("testcase")).filter_map(case).collect()
}

fn case(node: Node) -> Option<Case> {
    let has = |tag| node.children().any(|child| child.has_tag_name(tag));
    let outcome = match (has("skipped"), has("failure") || has("error")) {
        (true, _) => TestOutcome::Skipped,
        (_, true) => TestOutcome::Failed,
        _ => TestOutcome::Passed,
    };
    let own_name = one_line(node.attribute("name")?);
    let name = match node.attribute("classname").map(one_line) {
        Some(class) if !class.is_empty() && class != own_name => format!("{class}::{own_name}"),
        _ => own_name.clone(),
    };
    Some(Case { test: (outcome, name), own_name })
}
