//! What decides which files a commit holds, and in what form. It is taken from the user's git when a run starts.

use std::{fs, path::Path};

use color_eyre::eyre::Result;
use serde::{Deserialize, Serialize};

use super::{clutter, user_git::UserGit};

const FILE: &str = "rules.json";
const LFS: &str =
    "[filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n[lfs]\nskipdownloaderrors = true\n";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    exclude: String,
    pub global_attributes: String,
    pub attributes: String,
    pub config: String,
    /// Folders that the project tracks, though they are named as a tool's are.
    pub source_folders: Vec<String>,
    /// Paths that no commit may add.
    pub copied: Vec<String>,
    /// The user's filters that encrypt files, and that a run has no key for.
    pub encrypting: Vec<String>,
}

impl Rules {
    /// `folders` are all that the project tracks.
    pub fn new(user: &UserGit, folders: impl Iterator<Item = String>, copied: &[String]) -> Self {
        let filters = user.filters();
        // Agents get LF either way, since a script with CRLF would not run.
        let endings =
            if user.normalises_line_endings() { "[core]\nautocrlf = input\nsafecrlf = false\n" } else { "" };
        let mut rules = Self {
            exclude: user.global_file("core.excludesfile", "ignore") + &user.info_file("exclude"),
            global_attributes: user.global_file("core.attributesfile", "attributes"),
            attributes: user.info_file("attributes"),
            config: [endings, if filters.contains(&"lfs") { LFS } else { "" }].concat(),
            source_folders: folders.filter(|folder| clutter::is_dependencies(Path::new(folder))).collect(),
            copied: copied.to_vec(),
            encrypting: filters
                .into_iter()
                .filter(|name| name.contains("crypt"))
                .map(str::to_owned)
                .collect(),
        };
        rules.ignore(copied);
        rules
    }

    /// A run from before these were kept has none.
    pub fn load(store: &Path) -> Result<Self> {
        Ok(fs::read(store.join(FILE))
            .ok()
            .map(|bytes| serde_json::from_slice(&bytes))
            .transpose()?
            .unwrap_or_default())
    }

    pub fn save(&self, store: &Path) -> Result<()> {
        crate::settings::write_atomically(&store.join(FILE), &serde_json::to_string(self)?)
    }

    pub fn ignore(&mut self, paths: &[String]) {
        self.exclude.extend(paths.iter().map(|path| pattern(path) + "\n"));
    }

    /// For the harness, which has to see a folder of dependencies that the project does not ignore.
    pub fn own_exclude(&self) -> String {
        clutter::ignore_patterns(clutter::NEVER_WORK) + &self.exclude
    }

    /// For an agent, whose `git add -A` is not to take one.
    pub fn agents_exclude(&self) -> String {
        let sources: String =
            self.source_folders.iter().map(|folder| format!("!{}/\n", pattern(folder))).collect();
        clutter::ignore_patterns(clutter::TOOL_FOLDERS) + &sources + &self.exclude
    }
}

/// Matches this path and no other.
fn pattern(path: &str) -> String {
    let escaped = |c| match c {
        '\n' | '\r' => vec!['?'],
        '\\' | '*' | '?' | '[' | ' ' => vec!['\\', c],
        _ => vec![c],
    };
    ['/'].into_iter().chain(path.chars().flat_map(escaped)).collect()
}
