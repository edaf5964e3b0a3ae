//! A conversation on disk: one JSON entry a line, only ever added to.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr};
use serde::{Serialize, de::DeserializeOwned};

use crate::settings::write_atomically;

pub struct Log {
    path: PathBuf,
    file: File,
    /// Up to the end of the last whole line.
    length: u64,
}

impl Log {
    /// Replaces whatever was there, all at once.
    pub fn create(path: &Path, entries: &[impl Serialize]) -> Result<Self> {
        let text = entries.iter().map(line).collect::<Result<String>>()?;
        write_atomically(path, &text)?;
        Self::open(path, text.len() as u64)
    }

    /// Passes each entry to `take`. A last line that a crash cut short is dropped.
    pub fn replay<T: DeserializeOwned>(path: &Path, mut take: impl FnMut(T)) -> Result<Option<Self>> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut reader = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => BufReader::new(opened.wrap_err_with(unreadable)?),
        };
        let (mut line, mut length) = (Vec::new(), 0);
        for number in 1.. {
            line.clear();
            reader.read_until(b'\n', &mut line).wrap_err_with(unreadable)?;
            if !line.ends_with(b"\n") {
                break;
            }
            take(serde_json::from_slice(&line).wrap_err_with(|| {
                format!(
                    "{}:{number} is damaged; delete the file to go on with a fresh context",
                    path.display()
                )
            })?);
            length += line.len() as u64;
        }
        Self::open(path, length).map(Some)
    }

    fn open(path: &Path, length: u64) -> Result<Self> {
        let file =
            File::options().append(true).open(path).and_then(|file| file.set_len(length).map(|()| file));
        Ok(Self { path: path.to_owned(), file: file.wrap_err_with(|| unwritable(path))?, length })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn append(&mut self, entry: &impl Serialize) -> Result<()> {
        let line = line(entry)?;
        // On a full disk, half a line must not end up in front of the next one.
        let written =
            self.file.write_all(line.as_bytes()).inspect_err(|_| drop(self.file.set_len(self.length)));
        written.wrap_err_with(|| unwritable(&self.path))?;
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().wrap_err_with(|| unwritable(&self.path))
    }
}

fn line(entry: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(entry)? + "\n")
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
