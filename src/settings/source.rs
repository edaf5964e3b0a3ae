//! Reads and writes the files that people save, and points at the line where one is wrong.

use std::{
    fmt::Display,
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use atomic_write_file::AtomicWriteFile;
use color_eyre::eyre::{Report, Result, WrapErr, ensure, eyre};
use serde::de::DeserializeOwned;

use crate::run::{
    text::{BYTE_ORDER_MARK, without_bom},
    words::split_hint,
};

/// The most that a config, criteria, theme or prompt file may hold, in bytes.
const SETTINGS_LIMIT: u64 = 1024 * 1024;
/// Serde's words, and those of someone who writes TOML.
const PLAINER: [(&str, &str); 7] = [
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
    ("unknown variant", "unknown value"),
    ("expected f64", "expected a number"),
    ("a nonzero u32", "a whole number, 1 or more"),
    ("a nonzero u64", "a whole number, 1 or more"),
    ("expected a sequence", "expected a list"),
];

/// The text of a file of at most `limit` bytes, with no byte-order mark and with LF line endings.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(plain(&read_as_saved(path, limit)?))
}

/// The same from a stream.
pub fn text_from(input: impl Read, name: &str, limit: u64) -> Result<String> {
    Ok(plain(&read_all(input, name, limit)?))
}

fn plain(saved: &str) -> String {
    without_bom(saved).replace("\r\n", "\n").replace('\r', "\n")
}

fn read_as_saved(path: &Path, limit: u64) -> Result<String> {
    let name = path.display();
    read_all(File::open(path).wrap_err_with(|| format!("cannot read {name}"))?, name, limit)
}

fn read_all(input: impl Read, name: impl Display, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    input
        .take(limit.saturating_add(1))
        .read_to_end(&mut bytes)
        .wrap_err_with(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= limit, "{name} is larger than the limit of {} KiB", limit / 1024);
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        eyre!("{name}:{line}: this is not UTF-8 text\nhint: Save the file as UTF-8.")
    })
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// Replaces a file in one step, making its folder if need be. A symlink stays, and its target changes.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = AtomicWriteFile::open(target)?;
        file.write_all(text.as_bytes())?;
        file.commit()
    };
    write().wrap_err_with(|| format!("cannot write {}", path.display()))
}

/// Changes a file's text and keeps its byte-order mark and line endings. No change, no write.
pub(super) fn rewrite(path: &Path, edit: impl FnOnce(&Source) -> Result<String>) -> Result<()> {
    let saved = read_as_saved(path, SETTINGS_LIMIT)?;
    let source = Source { path: path.to_owned(), text: plain(&saved) };
    let mut text = edit(&source)?;
    if text == source.text {
        return Ok(());
    }
    if saved.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    if saved.starts_with(BYTE_ORDER_MARK) {
        text.insert(0, BYTE_ORDER_MARK);
    }
    ensure!(
        text.len() as u64 <= SETTINGS_LIMIT,
        "this change would make {} too large to read",
        path.display()
    );
    write_atomically(path, &text)
}

/// A text, and the name that errors in it go by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), text: read_text(path, SETTINGS_LIMIT)? })
    }

    /// Parses the text as TOML. `T` should deny unknown fields, so that a mistyped key is an error.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| self.toml_error(error.span(), error.message()))
    }

    pub(super) fn toml_error(&self, span: Option<std::ops::Range<usize>>, message: &str) -> Report {
        let cause = PLAINER
            .iter()
            .fold(message.trim().to_owned(), |cause, (jargon, words)| cause.replace(jargon, words));
        let offset = span.map_or(0, |span| span.start);
        let line = self.text.lines().nth(line_at(self.text.as_bytes(), offset) - 1).unwrap_or_default();
        // Text copied from a web page has these, and nobody can see them.
        let unseen = if line.contains('\u{a0}') { "; this line has a no-break space" } else { "" };
        let (problem, hint) = cause.split_at(split_hint(&cause).0.len());
        self.error_at(offset, format!("{problem}{unseen}{hint}"))
    }

    /// `file:line: cause`, for the line that holds the byte at `offset`.
    pub fn error_at(&self, offset: usize, cause: impl Display) -> Report {
        eyre!("{}:{}: {cause}", self.path.display(), line_at(self.text.as_bytes(), offset))
    }
}
