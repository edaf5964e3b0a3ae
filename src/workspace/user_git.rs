//! How the user's own git is set up, so that a run commits what theirs would.

use std::{
    collections::{BTreeSet, HashMap},
    env, fs,
    path::{Path, PathBuf},
};

use color_eyre::eyre::Result;

use super::git::{Git, fields, line};
use crate::run::text::without_bom;
use crate::settings::expand_home;

pub struct UserGit {
    config: HashMap<String, String>,
    /// `None` while the project is no repository.
    git_dir: Option<PathBuf>,
}

impl UserGit {
    pub async fn read(root: &Path) -> Result<Self> {
        let git = if root.join(".git").exists() { Git::checkout(root) } else { Git::at("/") };
        let (listing, git_dir) = tokio::try_join!(
            git.bytes(&["config", "--list", "-z"]),
            git.ask(&["rev-parse", "--git-common-dir"])
        )?;
        let entry = |entry| {
            let entry = line(entry);
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(Self { config: fields(&listing).map(entry).collect(), git_dir: git_dir.map(|dir| root.join(dir)) })
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variables under which git commits as the user, for as much as it knows of them.
    pub fn identity(&self) -> Vec<(String, String)> {
        let one = |(who, what): (&str, &str)| {
            let variable = format!("GIT_{who}_{what}").to_uppercase();
            let configured = || self.get(&format!("{who}.{what}")).or(self.get(&format!("user.{what}")));
            let value = env::var(&variable).ok().filter(|value| !value.is_empty());
            Some((variable, value.or_else(|| configured().map(str::to_owned))?))
        };
        let all = [("author", "name"), ("author", "email"), ("committer", "name"), ("committer", "email")];
        all.into_iter().filter_map(one).collect()
    }

    /// The file that `key` names, or else the one called `name` in git's config folder.
    pub fn global_file(&self, key: &str, name: &str) -> String {
        let folder = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let usual = folder.map_or(expand_home("~/.config"), PathBuf::from).join("git").join(name);
        text_of(&self.get(key).map_or(usual, expand_home))
    }

    pub fn info_file(&self, name: &str) -> String {
        self.git_dir.as_ref().map(|dir| text_of(&dir.join("info").join(name))).unwrap_or_default()
    }

    pub fn normalises_line_endings(&self) -> bool {
        let value = self.get("core.autocrlf").map(str::to_lowercase);
        matches!(value.as_deref(), Some("input" | "true" | "yes" | "on" | "1"))
    }

    /// The names of the filters that files pass through on their way into a commit.
    pub fn filters(&self) -> Vec<&str> {
        let keys = self.config.keys().filter_map(|key| key.strip_prefix("filter.")?.rsplit_once('.'));
        let names = keys.filter(|(_, command)| matches!(*command, "clean" | "process")).map(|(name, _)| name);
        BTreeSet::from_iter(names).into_iter().collect()
    }

    pub fn lfs_objects(&self) -> Option<PathBuf> {
        Some(self.git_dir.as_ref()?.join(self.get("lfs.storage").unwrap_or("lfs")).join("objects"))
    }
}

fn text_of(file: &Path) -> String {
    without_bom(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default())).to_owned() + "\n"
}
