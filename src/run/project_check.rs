//! The project's own check: which failures are the generator's doing, and which the operator has accepted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    RemovedTest,
    words::{clip, count, some_of},
};

/// What the check's output and reports say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestResults {
    /// Empty if the runner names only some of the tests that pass.
    pub passed: BTreeSet<String>,
    /// How many pass, named or not.
    pub passing: usize,
    pub failed: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// A compiler's errors, without their line numbers.
    pub errors: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckExit {
    Passed,
    Failed,
    Unrunnable,
    TimedOut,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checked {
    pub passed: bool,
    /// The shell could not find or start a program in it.
    #[serde(default)]
    pub unrunnable: bool,
    /// The commit goes back to the generator, for `reasons`.
    pub blamed: bool,
    /// The failing tests and the compiler's errors. Version 0.1 stored whole lines of output here.
    pub failures: Vec<String>,
    /// The end of its output.
    pub log: String,
    #[serde(default)]
    pub reasons: Vec<String>,
    /// How the check itself has changed since it last let a commit through.
    #[serde(default)]
    pub notes: Vec<String>,
    /// `None` in runs stored by version 0.1.
    #[serde(default)]
    pub tests: Option<TestRecord>,
}

/// The passing tests, as a change from the last check that was not blamed, which keeps the journal small.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRecord {
    pub passing: usize,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    /// It ran to its end, and names a failing test.
    pub names_failures: bool,
}

/// The failures from before the run that the operator lets stand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AcceptedFailures {
    pub all: bool,
    pub names: Vec<String>,
}

/// What a commit's check is compared with.
#[derive(Clone, Debug, Default)]
pub struct CheckHistory<'a> {
    /// The checks that were not blamed, oldest first.
    pub earlier: Vec<&'a Checked>,
    /// The failures that may keep failing.
    pub tolerated: Vec<&'a String>,
    /// What the generator says that it has removed since the last of those checks.
    pub removed: Vec<&'a RemovedTest>,
}

impl Checked {
    /// A check that names no failing test may never have run one. To accept that would leave nothing checked.
    pub fn acceptable_failures(&self) -> &[String] {
        let is_named = self.tests.as_ref().map_or(!self.unrunnable, |tests| tests.names_failures);
        if is_named { &self.failures } else { &[] }
    }

    /// The lines of its output that most likely say why it failed.
    pub fn error_lines(&self) -> Vec<String> {
        const SIGNS: [&str; 7] = ["error", "fail", "panic", "assert", "not ok", "not found", "no such"];
        let lines: Vec<_> = self.log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let is_error_line = |line: &&&str| SIGNS.iter().any(|sign| line.to_lowercase().contains(sign));
        let (start, end) = lines.split_at(lines.len().saturating_sub(2));
        start.iter().filter(is_error_line).take(6).chain(end).map(|line| clip(line, 200)).collect()
    }
}

impl CheckHistory<'_> {
    /// `blames` is false before the run, when there is nobody to blame.
    pub fn judge(&self, exit: CheckExit, now: &TestResults, log: String, blames: bool) -> Checked {
        let passed = exit == CheckExit::Passed;
        let failures: Vec<_> = now.failed.union(&now.errors).filter(|_| !passed).cloned().collect();
        let before = self.passing();
        let (mut reasons, notes) = self.losses(&before, now);
        let new: Vec<_> = failures.iter().filter(|name| !self.tolerates(name)).collect();
        reasons.extend(match exit {
            CheckExit::Passed => None,
            CheckExit::Unrunnable => Some("It cannot be run.".to_owned()),
            CheckExit::TimedOut => Some("It did not end in time.".to_owned()),
            CheckExit::Failed if !new.is_empty() => Some(format!("Failing: {}.", some_of(new))),
            CheckExit::Failed => {
                now.failed.is_empty().then(|| "It fails, and names no failing test.".to_owned())
            }
        });
        reasons.retain(|_| blames);
        let blamed = !reasons.is_empty();
        let tests = TestRecord {
            passing: now.passing,
            gained: now.passed.difference(&before).filter(|_| !blamed).cloned().collect(),
            lost: before.difference(&now.passed).filter(|_| !blamed).cloned().collect(),
            names_failures: exit == CheckExit::Failed && !now.failed.is_empty(),
        };
        let unrunnable = exit == CheckExit::Unrunnable;
        Checked { passed, unrunnable, blamed, failures, log, reasons, notes, tests: Some(tests) }
    }

    fn passing(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for tests in self.earlier.iter().filter_map(|checked| checked.tests.as_ref()) {
            tests.lost.iter().for_each(|name| _ = names.remove(name));
            names.extend(tests.gained.iter().cloned());
        }
        names
    }

    fn tolerates(&self, name: &str) -> bool {
        let holds_lines = self.earlier.last().is_some_and(|last| last.tests.is_none());
        let is_in = |line: &str| {
            let mut words =
                name.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).peekable();
            words.peek().is_some() && words.all(|word| line.split_whitespace().any(|own| own == word))
        };
        self.tolerated.iter().any(|old| *old == name || (holds_lines && is_in(old)))
    }

    /// The tests that passed and no longer do: as reasons for blame, and as notes where the generator
    /// has accounted for them. The exit status plays no part, since a script can be made to return anything.
    fn losses(&self, before: &BTreeSet<String>, now: &TestResults) -> (Vec<String>, Vec<String>) {
        let names_all = !now.passed.is_empty() || now.passing == 0;
        let (broken, gone): (Vec<_>, Vec<_>) =
            before.difference(&now.passed).partition(|name| now.failed.contains(*name));
        let (named, unnamed): (Vec<_>, Vec<_>) = (gone.into_iter().filter(|_| names_all))
            .partition(|name| self.removed.iter().any(|test| test.covers(name)));
        let last = self.earlier.last();
        let passed_before = last.and_then(|last| last.tests.as_ref()).map_or(0, |tests| tests.passing);
        let fewer = passed_before.saturating_sub(now.passing);
        let drop = (fewer > 0).then(|| format!("{} fewer than before passed.", count(fewer, "test")));
        let skipped = last.iter().flat_map(|last| &last.failures).filter(|name| now.skipped.contains(*name));
        let listed = |lead: &str, names: Vec<&String>| {
            (!names.is_empty()).then(|| format!("{lead}: {}.", some_of(names)))
        };
        let mut reasons = Vec::from_iter(listed("Passed before, and failing now", broken));
        reasons.extend(listed("Passed before, and missing or skipped now", unnamed));
        let mut notes = Vec::from_iter(listed("Failed before, and skipped now", skipped.collect()));
        notes.extend(self.removed.iter().map(|test| {
            format!("The generator removed or renamed {}: {}", clip(&test.name, 200), clip(&test.reason, 300))
        }));
        notes.extend(listed("No longer run", named));
        match self.removed.is_empty() {
            true if reasons.is_empty() => reasons.extend(drop),
            true => {}
            false => notes.extend(drop),
        }
        (reasons, notes)
    }
}

#[cfg(test)]
mod tests {
    use super::{CheckExit::*, *};

    fn names(text: &str) -> BTreeSet<String> {
        text.split_whitespace().map(str::to_owned).collect()
    }

    fn results(passed: &str, failed: &str) -> TestResults {
        let (passed, failed) = (names(passed), names(failed));
        TestResults { passing: passed.len(), passed, failed, ..TestResults::default() }
    }

    fn first(exit: CheckExit, results: &TestResults) -> Checked {
        CheckHistory::default().judge(exit, results, String::new(), false)
    }

    /// All failures of `before` are tolerated.
    fn next(before: &Checked, removed: Option<&str>, exit: CheckExit, now: &TestResults) -> Checked {
        let removed = removed.map(|name| RemovedTest { name: name.to_owned(), reason: "Gone".to_owned() });
        let tolerated = before.acceptable_failures().iter().collect();
        let history = CheckHistory { earlier: vec![before], tolerated, removed: removed.iter().collect() };
        history.judge(exit, now, String::new(), true)
    }

    #[test]
    fn a_tolerated_failure_excuses_nothing_else() {
        let before = first(Failed, &results("a b", "old"));
        assert!(!before.blamed && !next(&before, None, Failed, &results("a b c", "old")).blamed);
        let uncompiled = TestResults { errors: names("error"), ..results("a b", "old") };
        for (exit, now, reason) in [
            (Failed, results("a b", "old new"), "Failing: new."),
            (Failed, uncompiled, "Failing: error."),
            (Failed, results("a b", ""), "It fails, and names no failing test."),
            (TimedOut, results("a b", "old"), "It did not end in time."),
            (Failed, results("a c", "old"), "Passed before, and missing or skipped now: b."),
            (Passed, results("", ""), "Passed before, and missing or skipped now: a, b."),
            (Passed, results("a", "b"), "Passed before, and failing now: b."),
        ] {
            assert_eq!(next(&before, None, exit, &now).reasons, [reason]);
        }
    }

    #[test]
    fn a_test_may_go_if_the_generator_names_it_but_may_not_fail() {
        let before = first(Passed, &results("a csv_in csv_out", ""));
        assert!(next(&before, Some("csv_in"), Passed, &results("a", "")).blamed);
        assert!(next(&before, Some("csv_*"), Passed, &results("a", "csv_in")).blamed);
        let after = next(&before, Some("csv_*"), Passed, &results("a", ""));
        assert!(!after.blamed && after.notes.contains(&"No longer run: csv_in, csv_out.".to_owned()));
        let history = CheckHistory { earlier: vec![&before, &after], ..CheckHistory::default() };
        assert_eq!(history.passing(), names("a"));
    }

    #[test]
    fn tests_that_the_runner_does_not_name_are_counted() {
        let counted = |passing| TestResults { passing, ..TestResults::default() };
        let before = first(Passed, &results("a b", ""));
        assert!(!next(&before, None, Passed, &counted(3)).blamed);
        assert_eq!(next(&before, None, Passed, &counted(1)).reasons, ["1 test fewer than before passed."]);
        assert!(!next(&before, Some("b"), Passed, &counted(1)).blamed);
    }

    #[test]
    fn a_check_that_named_no_failing_test_cannot_be_accepted() {
        let uncompiled = TestResults { errors: names("error"), ..TestResults::default() };
        for checked in [first(Failed, &uncompiled), first(TimedOut, &results("a", "b"))] {
            assert!(!checked.failures.is_empty() && checked.acceptable_failures().is_empty());
        }
    }

    #[test]
    fn failures_stored_as_lines_are_still_known() {
        let stored = r#"{"passed": false, "blamed": false, "failures": ["test old ... FAILED"], "log": ""}"#;
        let before = serde_json::from_str(stored).unwrap();
        assert!(!next(&before, None, Failed, &results("a", "old")).blamed);
        assert!(next(&before, None, Failed, &results("a", "older")).blamed);
    }
}
