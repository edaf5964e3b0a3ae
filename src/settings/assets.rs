//! The built-in prompts, criteria and themes, and the user's copies that override them.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, eyre};
use strum::{Display, IntoStaticStr, VariantArray};

use super::{Paths, Source};

/// Each file's path in the source tree, and its text.
const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));
/// Keeps a circle of symlinks from being followed for ever.
const DEEPEST_FOLDER: usize = 4;

/// A kind of asset. An asset's name is its path within its kind's folder, without the extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum AssetKind {
    Prompts,
    Criteria,
    Themes,
}

impl AssetKind {
    pub fn extension(self) -> &'static str {
        if self == Self::Prompts { ".md" } else { ".toml" }
    }

    /// Where the user's copies lie.
    pub fn folder(self, paths: &Paths) -> PathBuf {
        paths.config.join(self.into_str())
    }

    /// Where the user's copy of `name` lies, or would.
    pub fn user_file(self, paths: &Paths, name: &str) -> PathBuf {
        self.folder(paths).join(format!("{name}{}", self.extension()))
    }

    /// The name and text of each built-in asset.
    pub fn built_ins(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        EMBEDDED.iter().filter_map(move |(path, text)| {
            Some((
                path.strip_prefix(self.into_str())?.strip_prefix('/')?.strip_suffix(self.extension())?,
                *text,
            ))
        })
    }

    pub fn built_in(self, name: &str) -> Option<Source> {
        let (_, text) = self.built_ins().find(|(known, _)| *known == name)?;
        Some(Source {
            path: format!("built-in {self}/{name}{}", self.extension()).into(),
            text: text.to_owned(),
        })
    }

    pub fn user_names(self, paths: &Paths) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        self.collect(&self.folder(paths), "", &mut names);
        names
    }

    fn collect(self, folder: &Path, prefix: &str, names: &mut BTreeSet<String>) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            // Editors and file managers leave hidden files beside the real ones.
            let Some(file) = entry.file_name().into_string().ok().filter(|file| !file.starts_with('.'))
            else {
                continue;
            };
            if let Some(name) = file.strip_suffix(self.extension()) {
                names.insert(format!("{prefix}{name}"));
            } else if prefix.matches('/').count() < DEEPEST_FOLDER {
                self.collect(&entry.path(), &format!("{prefix}{file}/"), names);
            }
        }
    }

    /// The built-in names and the user's own, sorted.
    pub fn names(self, paths: &Paths) -> Vec<String> {
        let mut names = self.user_names(paths);
        names.extend(self.built_ins().map(|(name, _)| name.to_owned()));
        names.into_iter().collect()
    }

    /// The user's copy if there is one, and otherwise the built-in.
    pub fn read(self, paths: &Paths, name: &str) -> Result<Source> {
        let file = self.user_file(paths, name);
        if file.symlink_metadata().is_ok() {
            return Source::read(&file);
        }
        self.built_in(name)
            .ok_or_else(|| eyre!("there is no {name:?} among the {self}: {}", self.names(paths).join(", ")))
    }
}
