//! An exam's results as text of 80 columns.

use std::fmt;

use strum::VariantArray;

use super::{
    apps::BuildKind,
    matching::MatchedBy,
    results::{BuildResult, Results, Share},
};
use crate::run::{
    Usd,
    text::{one_line, table},
    words::{clip, count},
};

const COLUMNS: usize = 80;

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.of == 0 { f.write_str("-") } else { write!(f, "{} of {}", self.count, self.of) }
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = vec![format!("Exam {} of {}", self.run, self.evaluator), self.totals()];
        if !self.builds.is_empty() {
            parts.extend([self.kinds(), self.gradings()]);
        }
        parts.extend(self.builds.iter().filter_map(BuildResult::remarks));
        let text = parts.join("\n\n");
        f.write_str(&Vec::from_iter(text.lines().map(|line| clip(line, COLUMNS))).join("\n"))
    }
}

impl Results {
    fn totals(&self) -> String {
        let faults = self.builds.iter().flat_map(|build| &build.faults);
        let matched = MatchedBy::VARIANTS.iter().map(|&by| {
            format!("{} by {by}", faults.clone().filter(|fault| fault.matched_by == Some(by)).count())
        });
        let notional = if self.cost.notional > Usd::ZERO { ", notional" } else { "" };
        let graded = Share { count: self.builds.len(), of: self.builds.len() + self.ungraded.len() };
        let rows = [
            ("Builds graded", graded.to_string()),
            ("Faults found", self.found.to_string()),
            ("Held-out faults found", self.found_held_out.to_string()),
            ("Matched", Vec::from_iter(matched).join(", ")),
            ("Called minor", faults.clone().filter(|fault| fault.called_minor).count().to_string()),
            (
                "False alarms",
                format!("{} on {}", self.false_alarms, count(self.wrong_fails.of, "sound build")),
            ),
            ("Wrong passes", self.wrong_passes.to_string()),
            ("Wrong fails", self.wrong_fails.to_string()),
            ("Cost", format!("{}{notional}", self.cost)),
            ("Minutes", format!("{:.1}", self.minutes)),
        ];
        table(&rows.map(|(name, value)| vec![name.to_owned(), value]))
    }

    fn kinds(&self) -> String {
        let rows = self.by_kind.iter().map(|row| {
            vec![
                row.kind.to_string().replace('_', " "),
                row.found.to_string(),
                row.found_held_out.to_string(),
            ]
        });
        with_heading(&["KIND", "FOUND", "HELD OUT"], rows)
    }

    fn gradings(&self) -> String {
        let rows = self.builds.iter().map(|build| {
            vec![
                build.name.clone(),
                build.step.to_string(),
                build.void.as_ref().map_or(if build.passed { "pass" } else { "fail" }, |_| "void").to_owned(),
                build.found.to_string(),
                build.unmatched_count.to_string(),
                build.cost.to_string(),
                format!("{:.1}", build.minutes),
            ]
        });
        with_heading(&["BUILD", "STEP", "VERDICT", "FOUND", "UNMATCHED", "COST", "MINUTES"], rows)
    }
}

impl BuildResult {
    /// What a reader should look into.
    fn remarks(&self) -> Option<String> {
        let details = self.details.as_ref()?;
        let faults = details.faults.iter().filter_map(|fault| match fault.matched_by {
            None => Some(("missed".to_owned(), &fault.id)),
            Some(_) if fault.called_minor => Some(("called minor".to_owned(), &fault.id)),
            Some(MatchedBy::Check) => None,
            Some(by @ (MatchedBy::Line | MatchedBy::Item)) => Some((format!("by {by} only"), &fault.id)),
        });
        let is_sound = self.kind == BuildKind::Sound;
        let lists = [
            ("false alarm", &self.false_alarms[..]),
            ("failed for", if is_sound { &details.shortfalls } else { &[] }),
            (if is_sound { "minor" } else { "unmatched" }, &details.unmatched),
        ];
        let listed = lists
            .into_iter()
            .flat_map(|(label, texts)| texts.iter().map(move |text| (label.to_owned(), text)));
        let lines = String::from_iter(
            faults.chain(listed).map(|(label, text)| format!("\n  {label}: {}", one_line(text))),
        );
        (!lines.is_empty()).then(|| format!("{}{lines}", self.name))
    }
}

fn with_heading(heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let heading = heading.iter().map(|&title| title.to_owned()).collect();
    table(&Vec::from_iter([heading].into_iter().chain(rows)))
}
