//! What is known of the files in a checkout, kept beside it so that the next checkout need not look at them all.

use std::{fs, io, path::Path};

const FILE: &str = "ready";

#[derive(Debug, PartialEq, Eq)]
pub enum Contents {
    /// Nothing that is worth keeping. It may be half written.
    Disposable,
    /// An agent has had them, so they may hold work that no commit has.
    Work,
    /// The generator handed them over as this commit, and only a person can have changed them since.
    HandedOver(String),
    /// Exactly this commit, and nobody works there before the next checkout.
    Unused(String),
}

impl Contents {
    /// A file that a crash cut short reads as `Work`, which loses nothing.
    pub fn read(checkout_dir: &Path) -> Self {
        let Ok(text) = fs::read_to_string(checkout_dir.join(FILE)) else { return Self::Disposable };
        match text.strip_suffix('\n').and_then(|line| line.split_once(' ')) {
            Some(("handed-over", commit)) => Self::HandedOver(commit.to_owned()),
            Some(("unused", commit)) => Self::Unused(commit.to_owned()),
            _ => Self::Work,
        }
    }

    pub fn write(&self, checkout_dir: &Path) -> io::Result<()> {
        let file = checkout_dir.join(FILE);
        match self {
            Self::Disposable => fs::remove_file(file),
            Self::Work => fs::write(file, ""),
            Self::HandedOver(commit) => fs::write(file, format!("handed-over {commit}\n")),
            Self::Unused(commit) => fs::write(file, format!("unused {commit}\n")),
        }
    }
}
