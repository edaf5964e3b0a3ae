//! What the common runners and compilers print when they are asked for no format.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Test,
    TestOutcome::{self, Failed, Passed, Skipped},
};

/// The first that fits a line decides, and its group is the test's name. `None` is for lines that only
/// look like a test's: headings, and files or packages whose failing tests have lines of their own.
const TESTS: &[(Option<TestOutcome>, &str)] = &[
    // cargo test
    (Some(Passed), r"^test (.+?)(?: \(line \d+\).*)? \.\.\. ok$"),
    (Some(Failed), r"^test (.+?)(?: \(line \d+\).*)? \.\.\. FAILED$"),
    (Some(Skipped), r"^test (.+?)(?: \(line \d+\).*)? \.\.\. ignored"),
    (Some(Failed), r"^(.+?)(?: \(line \d+\).*)? --- FAILED$"),
    // go test
    (Some(Passed), r"^--- PASS: (\S+)"),
    (Some(Failed), r"^--- FAIL: (\S+)"),
    (Some(Skipped), r"^--- SKIP: (\S+)"),
    (Some(Passed), r"^ok\s+(\S+)\s+(?:[\d.]+s|\(cached\))(?:\s+coverage.*)?$"),
    (None, r"^FAIL\s+\S+\s+(?:[\d.]+s|\[\w+ failed\])$"),
    // pytest
    (Some(Passed), r"^(\S+::.+?) PASSED\b"),
    (Some(Passed), r"^(?:\[gw\d+\] \[ *\d+%\] )?PASSED (\S+::.+)"),
    (Some(Skipped), r"^(\S+::.+?) (?:SKIPPED|XFAIL)\b"),
    (Some(Failed), r"^(?:FAILED|ERROR) (\S+\.py(?:::[^\[ ]+(?:\[.*?\])?)?)(?: - .*)?$"),
    // jest, vitest and node --test
    (None, r"^(?:✖ failing tests:|● Console|FAIL \S+\.[cm]?[jt]sx?)$|^✓ .*\(\d+ tests?[ )]"),
    (Some(Skipped), r"^(?:○ skipped|↓) (.+)"),
    (Some(Skipped), r"^[﹣✔✖⚠] (.+?)(?: \([\d.]+ms\))? # "),
    (Some(Passed), r"^[✓✔] (.+)"),
    (Some(Failed), r"^[●✖✗] (.+)"),
    (Some(Failed), r"^FAIL  (\S.*)"),
    // Python's unittest, and scripts
    (None, r"^FAILED \(\w+=\d"),
    (Some(Failed), r"^(?:FAIL|FAILED|ERROR):? (\S.*)"),
    (Some(Passed), r"^PASS(?:ED)?: (\S.*)"),
];

/// The summaries of cargo test, pytest, jest, vitest and node --test.
const PASSING: &str =
    r"^(?:test result: .*?|=+ .*?|(?:\d+ \w+, )*|Tests:? .*?)\b(\d+) passed\b|^[#ℹ] pass (\d+)$";
/// Those of rustc, gcc, clang, tsc and go.
const COMPILER_ERROR: &str = r"^error\[E\d+\]|^error: could not compile|^\S+:\d+:\d+: (?:fatal )?error|\berror TS\d+:|^FAIL\s.*\[\w+ failed\]$";
const DURATION: &str = r" (?:in )?\(?[\d.]+ ?m?s\)?$";
const POSITION: &str = r":\d+:\d+|\(\d+,\d+\)| due to \d+.*";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}

pub fn test(line: &str) -> Option<Test> {
    static ALL: LazyLock<Vec<Regex>> =
        LazyLock::new(|| TESTS.iter().map(|(_, pattern)| regex(pattern)).collect());
    static TIME: LazyLock<Regex> = LazyLock::new(|| regex(DURATION));
    // A time after a tab stays, since it marks the line of a Go package.
    let line = TIME.replace(line.trim(), "");
    let (pattern, (outcome, _)) = ALL.iter().zip(TESTS).find(|(pattern, _)| pattern.is_match(&line))?;
    Some(((*outcome)?, pattern.captures(&line)?[1].to_owned()))
}

pub fn passing_count(line: &str) -> Option<usize> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| regex(PASSING));
    PATTERN.captures(line.trim())?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

pub fn compiler_error(line: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| [COMPILER_ERROR, POSITION].map(regex));
    let [error, position] = &*PATTERNS;
    error.is_match(line).then(|| position.replace_all(line, "").replace('\t', " "))
}
