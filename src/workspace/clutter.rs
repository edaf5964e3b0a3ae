//! New files that are never handed over, whether or not the project ignores them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Where agents and the harness exchange files.
pub const EXCHANGE: &str = ".sprintdeck";

/// Folders that only ever hold what a tool fetched or built.
pub const TOOL_FOLDERS: &[&str] = &[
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

/// A file that tools leave in a folder of any name, and the parts of that folder which are then theirs.
/// A `target` or `env` without one may be source.
const MARKERS: [(&str, &[&str]); 2] =
    [("CACHEDIR.TAG", &[""]), ("pyvenv.cfg", &["pyvenv.cfg", "bin", "include", "lib", "lib64", "share"])];

/// Lines for `info/exclude`, which spare git the walk through these folders.
pub fn ignore_patterns() -> String {
    TOOL_FOLDERS.iter().map(|folder| format!("**/{folder}/\n")).collect()
}

/// The paths that are worth keeping, out of all that are new.
pub fn without_clutter<'a>(new: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let as_path = |bytes: &'a [u8]| Path::new(OsStr::from_bytes(bytes));
    let marked: HashSet<_> = new.iter().flat_map(|path| marked_by(as_path(path))).collect();
    let is_clutter =
        |folder: &Path| marked.contains(folder) || TOOL_FOLDERS.iter().any(|name| folder.ends_with(name));
    new.iter().copied().filter(|path| !as_path(path).ancestors().any(is_clutter)).collect()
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
        let kept = ["src/target/mod.rs", "env/lib/settings.py", "py/app.py", "pyvenv.cfg", "node_modules.md"];
        let dropped = [
            "web/node_modules/a/b.js",
            "out/CACHEDIR.TAG",
            "out/x/y",
            "py/pyvenv.cfg",
            "py/lib/x",
            ".sprintdeck/out/a",
        ];
        let all: Vec<_> = kept.iter().chain(&dropped).map(|path| path.as_bytes()).collect();
        assert_eq!(without_clutter(&all), kept.map(str::as_bytes));
    }
}
