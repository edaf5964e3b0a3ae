//! The decision at a build: the generator's summary, then the files by size of change.

use super::{About, Decision, Row, Sign};
use crate::run::{Built, FileChange, State, Step, words::count};

/// Lock files and the like, which a tool writes and nobody reads.
pub fn is_generated(path: &str) -> bool {
    const NAMES: [&str; 5] =
        ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "Package.resolved"];
    const ENDINGS: [&str; 9] =
        [".lock", ".lockb", ".lockfile", ".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];
    NAMES.contains(&path.rsplit('/').next().unwrap_or(path))
        || ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn counts<'a>(files: impl IntoIterator<Item = &'a FileChange>) -> String {
    let (added, removed) =
        files.into_iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    format!("+{added} −{removed}")
}

impl State {
    pub(super) fn build_decision(&self, step: &Step, built: &Built) -> Decision {
        let report = &built.report;
        let mut lines = report.summary.lines().filter(|line| !line.trim().is_empty());
        let first = Row::new(Sign::Plain, "summary", "", lines.next().unwrap_or_default());
        let mut rows = vec![lines.fold(first, Row::detail)];
        rows.extend(report.removed_tests.iter().map(|test| {
            Row::new(Sign::Notice, "tests", "", format!("{} is removed: {}", test.name, test.reason))
                .detail(&test.reason)
        }));
        rows.extend(
            built
                .outdated
                .iter()
                .map(|check| Row::new(Sign::Notice, "check", "", format!("{check} is called outdated"))),
        );
        let (generated, written): (Vec<_>, Vec<_>) =
            built.files.iter().partition(|file| is_generated(&file.path));
        rows.extend(written.iter().map(|file| Row {
            tags: vec![counts([*file])],
            about: Some(About::File(file.path.clone())),
            ..Row::new(Sign::Plain, "file", "", &file.path)
        }));
        rows.extend((!generated.is_empty()).then(|| {
            let row = Row::new(Sign::Plain, "folded", "", count(generated.len(), "generated or lock file"));
            let row = Row { tags: vec![counts(generated.iter().copied())], ..row };
            generated.iter().fold(row, |row, file| row.detail(&file.path))
        }));
        let summary = match built.files.len() {
            0 if built.changed => Vec::new(),
            0 => vec!["no file changed".to_owned()],
            FileChange::MOST_FILES => {
                vec![format!("the {} largest changes", FileChange::MOST_FILES), counts(&built.files)]
            }
            files => vec![count(files, "file"), counts(&built.files)],
        };
        let title = format!("build of {}, round {}", self.subject_of(step), step.task.round);
        Decision { title, passed: None, summary, rows, document: None }
    }
}
