//! Collects a tool's output in bounded memory. The model gets both ends of a long one, and a file the whole.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::FileExt,
    path::PathBuf,
};

use color_eyre::eyre::{Result, WrapErr};

use super::Site;
use crate::run::text::plain;

/// How many bytes of a command's output reach the model.
pub const SHELL_OUTPUT_LIMIT: usize = 16_000;
/// How much of each end is cleaned. Far more than is shown, since progress bars clean down to little.
const END: usize = 256 << 10;
/// Equal lines in a row are counted instead, from this many.
const LEAST_REPEATS: usize = 5;

pub struct Capture<'a> {
    site: Site<'a>,
    limit: usize,
    path: PathBuf,
    /// Everything, until the file is opened.
    start: Vec<u8>,
    file: Option<File>,
    size: u64,
}

impl<'a> Capture<'a> {
    /// The file is named after `call`, so that the same call with the same output reads the same.
    pub fn new(site: Site<'a>, call: &str, limit: usize) -> Self {
        let path =
            site.sandbox.temp_dir().join(format!("output-{:08x}.txt", crc32fast::hash(call.as_bytes())));
        Self { site, limit, path, start: Vec::new(), file: None, size: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        if self.file.is_none() && self.size <= 2 * END as u64 {
            self.start.extend_from_slice(bytes);
            return Ok(());
        }
        self.spill(bytes)?;
        self.start.extend(bytes.iter().take(END.saturating_sub(self.start.len())));
        Ok(())
    }

    fn spill(&mut self, more: &[u8]) -> Result<()> {
        let mut write = || {
            let file = match &mut self.file {
                Some(file) => file,
                none => {
                    // The folder is the agent's. Only a new file is sure not to be a link to somewhere else.
                    let _ = fs::remove_file(&self.path);
                    let file = none.insert(File::create_new(&self.path)?);
                    file.write_all(&self.start)?;
                    file
                }
            };
            file.write_all(more)
        };
        write().wrap_err("The output could not be saved")
    }

    pub fn finish(mut self) -> Result<String> {
        let gap = format!("cut here; all {} bytes are in {}", self.size, self.path.display());
        let mut text = self.readable(&self.start);
        if let Some(file) = &self.file {
            let mut end = vec![0; END];
            let read = file.read_at(&mut end, self.size - END as u64)?;
            text = joined(&text, &gap, &self.readable(&end[..read]));
        }
        if text.len() <= self.limit {
            return Ok(text);
        }
        self.spill(&[])?;
        Ok(abridge(&text, self.limit, &gap))
    }

    fn readable(&self, bytes: &[u8]) -> String {
        fold_repeats(&(self.site.redact)(&plain(&String::from_utf8_lossy(bytes))))
    }
}

/// The first quarter and last three quarters of `limit`, in whole lines where it can, with `gap` between.
pub fn abridge(text: &str, limit: usize, gap: &str) -> String {
    let head = &text[..text.floor_char_boundary(limit / 4)];
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(limit / 4 * 3).max(head.len()))..];
    joined(head, gap, tail)
}

fn joined(head: &str, gap: &str, tail: &str) -> String {
    let head = head.rfind('\n').filter(|&at| at > head.len() / 2).map_or(head, |at| &head[..at]);
    let tail = tail.find('\n').filter(|&at| at < tail.len() / 2).map_or(tail, |at| &tail[at + 1..]);
    format!("{head}\n[{gap}]\n{tail}")
}

fn fold_repeats(text: &str) -> String {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut folded = String::with_capacity(text.len());
    for run in lines.chunk_by(|a, b| a == b) {
        if run.len() < LEAST_REPEATS || run.len() * run[0].len() < 200 {
            folded.extend(run.iter().copied());
        } else {
            folded.push_str(&format!("{}[that line {} times in all]\n", run[0], run.len()));
        }
    }
    folded
}
