//! New files that are never handed over, whether or not the project ignores them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Where agents and the harness exchange files.
pub const EXCHANGE: &str = ".sprintdeck";

/// Folders that only ever hold what a tool fetched or built.
const FOLDERS: &[&str] = &[
    EXCHANGE,
    "node_modules",
    ".venv",
    "__pycache__",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".gradle",
    "target/debug",
    "target/release",
    "target/classes",
];

/// Files that mark their folder as such, whatever its name. A `target` or `env` without one may be source.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Lines for `info/exclude`, which spare git the walk through these folders.
pub fn ignore_patterns() -> String {
    FOLDERS.iter().map(|folder| format!("**/{folder}/\n")).collect()
}

/// The paths that are worth keeping, out of all that are new.
pub fn without_clutter<'a>(new: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let as_path = |bytes: &'a [u8]| Path::new(OsStr::from_bytes(bytes));
    let markers =
        new.iter().copied().map(as_path).filter(|path| MARKERS.iter().any(|name| path.ends_with(name)));
    // `python -m venv .` must not cost the whole project.
    let marked: HashSet<_> = markers.filter_map(Path::parent).filter(|&folder| folder != "").collect();
    let is_clutter =
        |folder: &Path| marked.contains(folder) || FOLDERS.iter().any(|name| folder.ends_with(name));
    new.iter().copied().filter(|path| !as_path(path).ancestors().any(is_clutter)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn build_output_goes_and_source_with_a_similar_name_stays() {
        let kept = ["src/target/mod.rs", "env/settings.py", "pyvenv.cfg", "node_modules.md"];
        let dropped =
            ["web/node_modules/a/b.js", "out/CACHEDIR.TAG", "out/x/y", "py/pyvenv.cfg", ".sprintdeck/out/a"];
        let all: Vec<_> = kept.iter().chain(&dropped).map(|path| path.as_bytes()).collect();
        assert_eq!(without_clutter(&all), kept.map(str::as_bytes));
    }
}
