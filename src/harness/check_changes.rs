//! Finds the changes in a diff that could make the project's check ask less than it did.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use color_eyre::eyre::Result;
use regex::Regex;
use serde_json::Value;

use crate::{
    run::words::{count, some_of},
    workspace::{diff, files_at},
};

const RUNNER_CONFIG: &str = r"(^|/)((jest|vitest|playwright|cypress|karma)\.(config|conf|setup|workspace)\.\w+|\.mocharc\.\w+|\.?pytest\.(ini|toml)|conftest\.py|tox\.ini|noxfile\.py|nextest\.toml|\.cargo/config(\.toml)?|phpunit\.xml(\.dist)?|\.rspec)$";
/// These also hold much that has no bearing on tests.
const MANIFEST: &str = r"(^|/)(package\.json|Cargo\.toml|pyproject\.toml|setup\.cfg|vite\.config\.\w+)$";
const TEST_FILE: &str = r"(^|/)(tests?|__tests__|specs?)/|(^|/)test_[^/]*$|[._-](test|spec)\.\w+$";
const TEST: &str =
    r"^\s*(#\[(\w+::)?test\b|(async )?def test|func Test|[xf]?(it|test)(\.\w+)*\s*\(|@[Tt]est\b)";
const SKIP: &str = r"#\[ignore\b|\bmark\.(skip|xfail)|\b(pytest|unittest)\.skip|\.skipTest\(|\b[tb]\.Skip(f|Now)?\(|\b(it|test|describe|suite|t)\.(skip|skipIf|only|todo|fixme|failing|fails)\b|^\s*(x(it|test|describe)|f(it|describe))\(|\b(skip|todo): *true|@(Disabled|Ignore)\b";

static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [RUNNER_CONFIG, MANIFEST, TEST_FILE, TEST, SKIP]
        .map(|text| Regex::new(text).expect("the patterns are constants"))
});

/// A sentence for each kind of change from one commit to another. `folder` is where `command` runs.
pub async fn between(
    run_dir: &Path,
    folder: &Path,
    command: &str,
    [from, to]: [&str; 2],
) -> Result<Vec<String>> {
    let [runner_config, manifest, ..] = &*PATTERNS;
    let patch = diff(run_dir, from, to).await?;
    let package = folder.join("package.json");
    let manifests = files(&patch).filter(|file| manifest.is_match(file.path)).map(|file| file.path.into());
    let paths: Vec<_> = manifests.chain([package.clone()]).collect();
    let (old, new) = tokio::try_join!(texts_at(run_dir, from, &paths), texts_at(run_dir, to, &paths))?;
    let named = words_of(command, &old[&*package]);
    let mut scripts = Vec::new();
    for file in files(&patch) {
        let path = Path::new(file.path);
        let is_changed = if manifest.is_match(file.path) {
            let [old, new] = [&old, &new].map(|texts| test_settings(file.path, &texts[path], &named));
            !file.is_new && old != new
        } else {
            runner_config.is_match(file.path) || named.iter().any(|word| path.ends_with(word))
        };
        scripts.extend(is_changed.then_some(file.path.to_owned()));
    }
    Ok(sentence("The check's own files changed", scripts).into_iter().chain(test_notes(&patch)).collect())
}

/// A file that the commit lacks is empty.
async fn texts_at<'a>(
    run_dir: &Path,
    commit: &str,
    paths: &'a [PathBuf],
) -> Result<HashMap<&'a Path, String>> {
    let contents = files_at(run_dir, commit, paths).await?.into_iter().map(Option::unwrap_or_default);
    let texts = contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(paths.iter().map(PathBuf::as_path).zip(texts).collect())
}

/// The words of the command and of the package's scripts that it leads to, as relative paths.
fn words_of(command: &str, package: &str) -> BTreeSet<String> {
    let package: Value = serde_json::from_str(package).unwrap_or_default();
    let (mut words, mut unread) = (BTreeSet::new(), vec![command]);
    while let Some(text) = unread.pop() {
        let bare = text.split(|c: char| c.is_whitespace() || ";&|()<>\"'`=".contains(c));
        for word in bare.map(|word| word.trim_start_matches("../").trim_start_matches("./")) {
            if !matches!(word, "" | ".") && words.insert(word.to_owned()) {
                let scripts = ["", "pre", "post"].map(|when| &package["scripts"][format!("{when}{word}")]);
                unread.extend(scripts.into_iter().filter_map(Value::as_str));
            }
        }
    }
    for (program, files) in
        [("make", ["Makefile", "makefile", "GNUmakefile"]), ("just", ["justfile", "Justfile", ".justfile"])]
    {
        if words.contains(program) {
            words.extend(files.map(str::to_owned));
        }
    }
    words
}

/// The parts of a manifest that decide which tests run, and how.
fn test_settings(path: &str, text: &str, named: &BTreeSet<String>) -> Vec<String> {
    if path.ends_with("package.json") {
        let package: Value = serde_json::from_str(text).unwrap_or_default();
        let is_run = |name: &str| {
            ["", "pre", "post"]
                .iter()
                .any(|when| name.strip_prefix(when).is_some_and(|name| named.contains(name)))
        };
        let scripts = package["scripts"].as_object().into_iter().flatten().filter(|(name, _)| is_run(name));
        let scripts = scripts.map(|(name, script)| format!("{name} {script}"));
        return scripts.chain(["jest", "mocha", "ava"].map(|runner| package[runner].to_string())).collect();
    }
    let mut in_section = false;
    let bears_on_tests = |line: &&str| {
        if line.starts_with('[') || line.starts_with("test:") {
            in_section = line.contains("test");
        }
        let key = line.split('=').next().unwrap_or_default().trim();
        in_section
            || matches!(key, "test" | "doctest" | "autotests" | "harness" | "members" | "default-members")
    };
    text.lines().map(str::trim).filter(bears_on_tests).map(str::to_owned).collect()
}

struct FileDiff<'a> {
    /// Before any rename.
    path: &'a str,
    is_new: bool,
    is_deleted: bool,
    text: &'a str,
}

impl FileDiff<'_> {
    /// How many more lines fit `pattern` than did.
    fn gain(&self, pattern: &Regex) -> isize {
        let fits = |sign| {
            self.text
                .lines()
                .filter_map(|line| line.strip_prefix(sign))
                .filter(|line| pattern.is_match(line))
                .count()
        };
        fits('+') as isize - fits('-') as isize
    }
}

fn files(patch: &str) -> impl Iterator<Item = FileDiff<'_>> {
    patch.strip_prefix("diff --git ").unwrap_or_default().split("\ndiff --git ").filter_map(|text| {
        let (names, text) = text.split_once('\n')?;
        let path = names.strip_prefix("a/")?.split_once(" b/")?.0;
        Some(FileDiff {
            path,
            is_new: text.starts_with("new file"),
            is_deleted: text.starts_with("deleted file"),
            text,
        })
    })
}

fn test_notes(patch: &str) -> impl Iterator<Item = String> {
    let [_, _, test_file, test, skip] = &*PATTERNS;
    let deleted = files(patch).filter_map(|file| match -file.gain(test) {
        lost @ 1.. => Some(format!("{} in {}", count(lost as usize, "test"), file.path)),
        _ => (file.is_deleted && test_file.is_match(file.path)).then(|| file.path.to_owned()),
    });
    let skipping = files(patch).filter(|file| !file.path.ends_with(".md") && file.gain(skip) > 0);
    let skipping = skipping.map(|file| file.path.to_owned()).collect();
    [sentence("Deleted or moved", deleted.collect()), sentence("A skip was added in", skipping)]
        .into_iter()
        .flatten()
}

fn sentence(lead: &str, names: Vec<String>) -> Option<String> {
    (!names.is_empty()).then(|| format!("{lead}: {}.", some_of(names)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_counts_only_for_the_scripts_that_the_check_runs() {
        let package = |unit: &str, start: &str| {
            format!(r#"{{"scripts": {{"test": "npm run unit", "unit": "{unit}", "start": "{start}"}}}}"#)
        };
        let named = words_of("npm ci&&npm test", &package("sh ./ci/unit.sh", "node app.js"));
        assert!(named.contains("ci/unit.sh") && !named.contains("app.js"));
        let settings = |unit, start| test_settings("package.json", &package(unit, start), &named);
        assert_eq!(settings("jest", "a"), settings("jest", "b"));
        assert_ne!(settings("jest", "a"), settings("true", "a"));
    }

    #[test]
    fn a_manifest_counts_only_for_its_test_settings() {
        let settings = |options: &str, needs: &str| {
            let text = format!(
                "[tool.pytest.ini_options]\naddopts = '{options}'\n[project]\ndependencies = ['{needs}']"
            );
            test_settings("pyproject.toml", &text, &BTreeSet::new())
        };
        assert_eq!(settings("", "a"), settings("", "b"));
        assert_ne!(settings("", "a"), settings("-k fast", "a"));
    }
}
