//! A conversation on disk: one JSON entry a line, added to until its context is cut.

use std::{fs, path::Path};

use color_eyre::eyre::{Result, WrapErr, eyre};
use serde::{Serialize, de::DeserializeOwned};

use crate::store::append_log::{self, LogReader, LogWriter};

pub struct Log(LogWriter);

impl Log {
    /// Replaces whatever was there, all at once. It blocks.
    pub fn create(path: &Path, entries: &[impl Serialize]) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).wrap_err_with(|| format!("cannot create {}", folder.display()))?;
        }
        append_log::create(path, entries.iter().map(serde_json::to_vec).collect::<Result<Vec<_>, _>>()?)?;
        let mut reader = LogReader::open(path)?;
        while reader.next_line()?.is_some() {}
        LogWriter::after(reader).map(Self)
    }

    /// Passes each entry to `take`. It blocks.
    pub fn replay<T: DeserializeOwned>(path: &Path, mut take: impl FnMut(T)) -> Result<Option<Self>> {
        if !path.try_exists().wrap_err_with(|| format!("cannot read {}", path.display()))? {
            return Ok(None);
        }
        let mut reader = LogReader::open(path)?;
        for number in 1.. {
            let Some(line) = reader.next_line()? else { break };
            take(serde_json::from_slice(line).map_err(|error| {
                eyre!(
                    "{}:{number} is damaged: {error}\nhint: Delete the file to continue with a fresh context.",
                    path.display()
                )
            })?);
        }
        Ok(Some(Self(LogWriter::after(reader)?)))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn append(&mut self, entry: &impl Serialize) -> Result<()> {
        self.0.append(serde_json::to_vec(entry)?)
    }

    pub async fn sync(&self) -> Result<()> {
        self.0.syncer().sync().await
    }
}
