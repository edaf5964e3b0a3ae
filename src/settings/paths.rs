//! Where settings and runs are kept.

use std::{
    env,
    path::{self, Path, PathBuf},
};

use color_eyre::eyre::{OptionExt, Result, WrapErr};
use directories::ProjectDirs;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    /// Holds config.toml and the user's prompts/, criteria/ and themes/.
    pub config: PathBuf,
    /// Holds runs/.
    pub data: PathBuf,
}

impl Paths {
    pub fn discover() -> Result<Self> {
        if let Some(home) = env::var_os("SPRINTDECK_HOME").filter(|home| !home.is_empty()) {
            let home = path::absolute(expand_home(home)).wrap_err("cannot resolve SPRINTDECK_HOME")?;
            return Ok(Self { config: home.clone(), data: home });
        }
        let folders = ProjectDirs::from("", "", "sprintdeck")
            .ok_or_eyre("there is no home folder to keep runs in\nhint: Set HOME or SPRINTDECK_HOME.")?;
        Ok(Self { config: path::absolute(folders.config_dir())?, data: path::absolute(folders.data_dir())? })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }
}

/// Replaces a leading `~`, for paths that no shell has seen.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.components().chain(rest.components()).collect(),
        _ => path.to_owned(),
    }
}
