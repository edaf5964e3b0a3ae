//! Reads which tests passed and failed from what a test runner printed and wrote.
//!
//! `samples/` holds what the real runners print for three tests: one passes, one fails, one is skipped.

mod junit;
mod plain;
mod tap;

use std::collections::{BTreeSet, HashSet};

use crate::run::{TestResults, words::clip};

const NAME_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TestOutcome {
    Passed,
    Failed,
    Skipped,
}

type Test = (TestOutcome, String);

/// `reports` are the XML and TAP files that the run wrote.
pub fn read(output: &str, reports: &[String]) -> TestResults {
    let (xml, tap): (Vec<_>, Vec<_>) =
        reports.iter().map(String::as_str).partition(|text| text.trim_start().starts_with('<'));
    let cases: Vec<_> = xml.into_iter().chain([output]).flat_map(junit::cases).collect();
    let mut tests: Vec<_> =
        output.lines().filter_map(|line| plain::test(line).or_else(|| tap::test(line))).collect();
    let passes = |tests: &[Test]| tests.iter().filter(|(outcome, _)| *outcome == TestOutcome::Passed).count();
    let (named, counted) = (passes(&tests), output.lines().filter_map(plain::passing_count).sum::<usize>());
    // Some runners name a passing test only if it is slow, or beside a failure. Such names come and go.
    tests.retain(|(outcome, _)| *outcome != TestOutcome::Passed || named >= counted);
    // A report has the same tests under other names.
    let reported: HashSet<_> = cases.iter().map(|case| case.own_name.as_str()).collect();
    tests.retain(|(_, name)| {
        !name.char_indices().any(|(at, _)| starts_word(name, at) && reported.contains(&name[at..]))
    });
    let filed = tap.into_iter().flat_map(str::lines).filter_map(tap::test);
    let filed: Vec<_> = filed.chain(cases.into_iter().map(|case| case.test)).collect();
    let passing = named.max(counted).max(passes(&filed));
    tests.extend(filed);
    let names = |wanted| {
        tests.iter().filter(move |(outcome, _)| *outcome == wanted).map(|(_, name)| clip(name, NAME_CHARS))
    };
    let failed: BTreeSet<_> = names(TestOutcome::Failed).collect();
    TestResults {
        passed: names(TestOutcome::Passed).filter(|name| !failed.contains(name)).collect(),
        passing,
        failed,
        skipped: names(TestOutcome::Skipped).collect(),
        errors: output
            .lines()
            .filter_map(plain::compiler_error)
            .map(|error| clip(&error, NAME_CHARS))
            .collect(),
    }
}

fn starts_word(name: &str, at: usize) -> bool {
    at == 0 || name[..at].ends_with([' ', ':'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(output: &str, reports: &[&str]) -> String {
        let found = read(output, &reports.iter().map(ToString::to_string).collect::<Vec<_>>());
        let list = |names: &BTreeSet<String>| Vec::from_iter(names.clone()).join(", ");
        let lists = [&found.passed, &found.failed, &found.skipped, &found.errors].map(list);
        format!("{} | {}", found.passing, lists.join(" | ")).trim_end_matches([' ', '|']).to_owned()
    }

    #[test]
    fn the_common_runners_are_read() {
        for (output, wanted) in [
            (include_str!("samples/cargo.txt"), "2 | adds, src/lib.rs - f | old | later"),
            (include_str!("samples/cargo-q.txt"), "1 |  | old"),
            (include_str!("samples/go.txt"), "0 |  | TestOld, TestOld/sub"),
            (include_str!("samples/go-v.txt"), "1 | TestAdds | TestOld, TestOld/sub | TestLater"),
            (include_str!("samples/jest.txt"), "1 |  | sum › old"),
            (include_str!("samples/jest-v.txt"), "1 | adds | sum › old | later"),
            (include_str!("samples/vitest.txt"), "1 | adds | sum.test.js > sum > old | later"),
            (include_str!("samples/node-spec.txt"), "1 | adds | old, sum | later"),
            (include_str!("samples/node-tap.txt"), "1 | adds | old, sum | later"),
            (include_str!("samples/pytest.txt"), "1 |  | test_sum.py::test_old[a b]"),
            (
                include_str!("samples/pytest-v.txt"),
                "1 | test_sum.py::test_adds | test_sum.py::test_old[a b] | test_sum.py::test_later",
            ),
        ] {
            assert_eq!(summary(output, &[]), wanted, "{output}");
        }
    }

    #[test]
    fn a_junit_report_names_what_the_output_does_not_and_no_test_twice() {
        let (output, xml) = (include_str!("samples/pytest.txt"), include_str!("samples/pytest.xml"));
        let wanted = "1 | test_sum::test_adds | test_sum::test_old[a b] | test_sum::test_later";
        assert_eq!(summary(output, &[xml, "<coverage/>", "<testsuite"]), wanted);
        assert_eq!(summary(&format!("> npm test\n{xml}\ndone"), &[]), wanted);
    }

    #[test]
    fn tap_is_read_with_its_directives() {
        let tap =
            "1..5\nok 1\nnot ok 2 - soon # TODO\nok 3 a \\# b # time=3ms\nnot ok - c\nBail out! no disk";
        assert_eq!(summary("", &[tap]), "2 | a # b, test 1 | Bail out! no disk, c | soon");
    }

    #[test]
    fn names_of_only_some_passing_tests_are_not_kept() {
        assert_eq!(summary("   ✓ slow 412ms\n      Tests  9 passed (9)", &[]), "9");
    }

    #[test]
    fn code_that_does_not_compile_is_a_failure_wherever_its_line_is() {
        let output = "tool.c:1:11: error: expected ')'\nFAIL\tcalc/io [build failed]\nok  \tcalc\t(cached)";
        assert_eq!(
            summary(output, &[]),
            "1 | calc |  |  | FAIL calc/io [build failed], tool.c: error: expected ')'"
        );
        assert_eq!(
            summary("src/a.ts(3,7): error TS2322: Wrong", &[]),
            "0 |  |  |  | src/a.ts: error TS2322: Wrong"
        );
    }
}
