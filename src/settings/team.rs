//! A project's own `sprintdeck.toml`, which counts only as the user last saw and trusted it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use color_eyre::eyre::Result;

use super::{Config, Paths, Source, criteria, write_atomically};

pub struct TeamConfig {
    pub config: Source,
    /// The file that it names as its criteria.
    pub criteria: Option<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Never,
    /// An earlier version was trusted.
    Changed,
    Trusted,
}

impl TeamConfig {
    /// The nearest in `dir` or above it, within its repository.
    pub fn locate(dir: &Path) -> Option<PathBuf> {
        let dir = dir.canonicalize().ok()?;
        let top = dir.ancestors().position(|folder| folder.join(".git").exists())?;
        dir.ancestors().take(top + 1).map(|folder| folder.join(Config::TEAM_FILE)).find(|file| file.is_file())
    }

    pub fn read(file: &Path) -> Result<Self> {
        let config = Source::read(file)?;
        let named = config.parse::<Config>()?.criteria.filter(|name| criteria::is_file_name(name));
        let criteria =
            named.map(|name| Source::read(&file.with_file_name(super::expand_home(name)))).transpose()?;
        Ok(Self { config, criteria })
    }

    /// Reads the file only if some version of it was trusted, so that a stranger's cannot stop a run.
    pub fn trust_in(paths: &Paths, file: &Path) -> Result<(Trust, Option<Self>)> {
        let Ok(record) = fs::read_to_string(record_file(paths, file)) else {
            return Ok((Trust::Never, None));
        };
        let team = Self::read(file)?;
        Ok(if record == team.record() { (Trust::Trusted, Some(team)) } else { (Trust::Changed, None) })
    }

    pub fn trust(&self, paths: &Paths) -> Result<()> {
        write_atomically(&record_file(paths, &self.config.path), &self.record())
    }

    pub fn revoke(paths: &Paths, file: &Path) -> std::io::Result<()> {
        let record = record_file(paths, file);
        if record.exists() { fs::remove_file(record) } else { Ok(()) }
    }

    /// The whole text, so that no hash has to be trusted.
    fn record(&self) -> String {
        let sources = [&self.config].into_iter().chain(&self.criteria);
        serde_json::json!(Vec::from_iter(sources.map(|source| (source.path.to_string_lossy(), &source.text))))
            .to_string()
    }
}

fn record_file(paths: &Paths, file: &Path) -> PathBuf {
    paths.data.join(format!("trusted/{:08x}.json", crc32fast::hash(file.as_os_str().as_encoded_bytes())))
}
