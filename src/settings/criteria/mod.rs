//! Criteria files: finding, reading and changing them.

mod default;
mod edit;
mod format;

use std::path::{self, Path, PathBuf};

use color_eyre::eyre::{Result, WrapErr, ensure};
pub use default::default_for;
pub use edit::{edited, update};
pub use format::parse;

use super::{AssetKind, Paths, Source, expand_home, write_atomically};
use crate::run::Criteria;

pub fn load(path: &Path) -> Result<Criteria> {
    parse(&Source::read(path)?)
}

/// Where a run's criteria come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user's own file, to be watched where it is. The path is absolute.
    File(PathBuf),
    /// The text of a named set, to be copied into the run's folder.
    Named(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub origin: Origin,
    pub criteria: Criteria,
}

impl Resolved {
    pub fn copy_of(source: Source) -> Result<Self> {
        Ok(Self { criteria: parse(&source)?, origin: Origin::Named(source.text) })
    }

    /// The file for a run to watch: the user's own, or a copy of the named set, written at `copy`.
    pub fn install(&self, copy: &Path) -> Result<PathBuf> {
        match &self.origin {
            Origin::File(path) => Ok(path.clone()),
            // Nobody reads a run's folder before its journal exists, and that holds the criteria too.
            Origin::Named(text) => {
                std::fs::write(copy, text).wrap_err_with(|| format!("cannot write {}", copy.display()))?;
                Ok(copy.to_owned())
            }
        }
    }
}

/// Reads and checks what `--criteria` names. A set's name wins over a file of the same name.
pub fn resolve(paths: &Paths, name_or_file: &str) -> Result<Resolved> {
    let is_set = || AssetKind::Criteria.names(paths).iter().any(|name| name == name_or_file);
    if !is_set() && (is_file_name(name_or_file) || Path::new(name_or_file).is_file()) {
        let file = path::absolute(expand_home(name_or_file))?;
        return Ok(Resolved { criteria: load(&file)?, origin: Origin::File(file) });
    }
    Resolved::copy_of(AssetKind::Criteria.read(paths, name_or_file)?)
}

pub(super) fn is_file_name(choice: &str) -> bool {
    choice.contains('/') || choice.ends_with(".toml")
}

/// Saves `criteria` as a set for other runs, with the comments of the file `like` if that can still be read.
pub fn save(paths: &Paths, name: &str, criteria: &Criteria, like: &Path, replace: bool) -> Result<PathBuf> {
    ensure!(
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_'),
        "{name:?} cannot name a set\nhint: Use letters, digits, - and _."
    );
    let file = AssetKind::Criteria.user_file(paths, name);
    ensure!(
        replace || !file.exists(),
        "{} exists\nhint: Choose another name, or add --force.",
        file.display()
    );
    let blank = Source { path: file.clone(), text: String::new() };
    let text =
        Source::read(like).and_then(|like| edited(&like, criteria)).or_else(|_| edited(&blank, criteria))?;
    write_atomically(&file, &text)?;
    Ok(file)
}
