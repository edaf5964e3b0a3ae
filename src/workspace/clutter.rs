//! New files that are never handed over, whether or not the project ignores them.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where agents and the harness exchange files.
pub const EXCHANGE: &str = ".sprintdeck";

/// Folders that hold what a tool fetched or built.
pub const TOOL_FOLDERS: &[&str] = &[
    EXCHANGE,
    "__pycache__",
    "node_modules",
    ".venv",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".gradle",
    "target/debug",
    "target/release",
    "target/classes",
];

/// Those that nobody is asked about.
pub const NEVER_WORK: &[&str] = TOOL_FOLDERS.split_at(2).0;

/// A file that tools leave in a folder of any name, and the parts of that folder which are then theirs.
/// A `target` or `env` without one may be source.
const MARKERS: [(&str, &[&str]); 2] =
    [("CACHEDIR.TAG", &[""]), ("pyvenv.cfg", &["pyvenv.cfg", "bin", "include", "lib", "lib64", "share"])];

const TEST_FOLDERS: [&str; 7] =
    ["test", "tests", "spec", "testdata", "fixtures", "__fixtures__", "__tests__"];

pub fn ignore_patterns(folders: &[&str]) -> String {
    folders.iter().map(|folder| format!("**/{folder}/\n")).collect()
}

pub fn is_tool_folder(folder: &Path) -> bool {
    TOOL_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// Whether it is named as a tool's folder that a project can have reason to track.
pub fn is_dependencies(folder: &Path) -> bool {
    is_tool_folder(folder) && !NEVER_WORK.iter().any(|name| folder.ends_with(name))
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Of paths that are new, those worth keeping, and the folders that hold the rest. A tool's folder is source if it
/// is in one of `sources`, or if it was `staged` among tests.
pub fn sort<'a>(new: &[&'a [u8]], sources: &[String], staged: bool) -> (Vec<&'a [u8]>, BTreeSet<PathBuf>) {
    let marked: HashSet<_> = new.iter().flat_map(|path| marked_by(as_path(path))).collect();
    let is_fixture = |folder: &Path| {
        staged
            && is_dependencies(folder)
            && folder.iter().any(|name| TEST_FOLDERS.iter().any(|test| name == *test))
    };
    let is_source =
        |folder: &Path| is_fixture(folder) || sources.iter().any(|source| folder.starts_with(source));
    let is_clutter =
        |folder: &&Path| marked.contains(*folder) || (is_tool_folder(folder) && !is_source(folder));
    let (mut kept, mut left_out) = (Vec::new(), BTreeSet::new());
    for path in new {
        match as_path(path).ancestors().filter(is_clutter).last() {
            Some(folder) => drop(left_out.insert(folder.to_owned())),
            None => kept.push(*path),
        }
    }
    (kept, left_out)
}

fn marked_by(path: &Path) -> impl Iterator<Item = PathBuf> {
    // A marker at the very top must not cost the project its own folders.
    let markers = MARKERS.iter().filter(move |(name, _)| path.ends_with(name) && path != *name);
    markers.flat_map(|(_, parts)| *parts).map(|part| path.with_file_name(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_output_goes_and_source_with_a_similar_name_stays() {
        let kept =
            ["src/target/mod.rs", "env/lib/settings.py", "py/app.py", "pyvenv.cfg", "lib/node_modules/a.js"];
        let dropped = [
            "web/node_modules/a/b.js",
            "out/CACHEDIR.TAG",
            "out/x/y",
            "py/pyvenv.cfg",
            "py/lib/x",
            ".sprintdeck/out/a",
        ];
        let all: Vec<_> = kept.iter().chain(&dropped).map(|path| path.as_bytes()).collect();
        assert_eq!(sort(&all, &["lib/node_modules".into()], false).0, kept.map(str::as_bytes));
    }

    #[test]
    fn a_new_fixture_is_source_only_when_it_is_staged() {
        let new =
            ["test/app/node_modules/a.js", "node_modules/a.js", "test/__pycache__/a.pyc"].map(str::as_bytes);
        assert_eq!((sort(&new, &[], true).0, sort(&new, &[], false).0), (vec![new[0]], vec![]));
    }
}
