//! The `read` tool: part of a text file, or an image.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
};

use color_eyre::eyre::{Result, WrapErr, ensure};
use serde::Deserialize;

use super::{Picture, Site, ToolOutput, picture};
use crate::run::{text::plain, words::count};

/// How many bytes of text one call returns.
pub(super) const PAGE_LIMIT: usize = 48_000;
/// Read past a cut, so that a secret lying across it is still recognised.
const MARGIN: usize = 8 << 10;

#[derive(Deserialize)]
pub struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

enum Content {
    Picture(Picture),
    /// `next` is the first line that was asked for and did not fit.
    Text {
        lines: Vec<u8>,
        next: Option<usize>,
    },
}

pub async fn run(arguments: Arguments, site: Site<'_>) -> Result<ToolOutput> {
    let Arguments { path, offset, limit } = arguments;
    let content = async {
        let file = site.sandbox.open_file(&path).await?;
        let (first, limit) =
            (offset.unwrap_or(1).max(1), limit.filter(|&lines| lines > 0).unwrap_or(usize::MAX));
        tokio::task::spawn_blocking(move || content(file, first, limit)).await?
    };
    let (lines, next) = match content.await.wrap_err("The file cannot be read")? {
        Content::Picture(picture) => {
            return Ok(ToolOutput { pictures: vec![picture], ..ToolOutput::done("") });
        }
        Content::Text { lines, next } => (lines, next),
    };
    let mut outcome = ToolOutput::done((site.redact)(&plain(&String::from_utf8_lossy(&lines))));
    if lines.len() > PAGE_LIMIT {
        outcome.text.truncate(outcome.text.floor_char_boundary(PAGE_LIMIT));
        outcome.note("this line is too long to show whole; use bash for the rest of it");
    }
    if let Some(line) = next {
        outcome.note(&format!("the file continues; read it with offset {line}"));
    }
    Ok(outcome)
}

fn content(file: File, first: usize, limit: usize) -> Result<Content> {
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let start = reader.fill_buf()?;
    if picture::is_one(start) {
        let mut bytes = Vec::new();
        reader.take(picture::FILE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
        return Picture::fit(bytes).map(Content::Picture);
    }
    ensure!(!start.contains(&0), "it is neither UTF-8 text nor an image; inspect it with bash");
    for line in 1..first {
        reader.skip_until(b'\n')?;
        ensure!(!reader.fill_buf()?.is_empty(), "it ends after {}", count(line, "line"));
    }
    page(reader, first, limit)
}

fn page(mut reader: BufReader<File>, first: usize, limit: usize) -> Result<Content> {
    let mut lines = Vec::new();
    for line in first..first.saturating_add(limit) {
        let before = lines.len();
        if reader.by_ref().take((PAGE_LIMIT + MARGIN) as u64).read_until(b'\n', &mut lines)? == 0 {
            break;
        }
        if lines.len() > PAGE_LIMIT && line > first {
            lines.truncate(before);
            return Ok(Content::Text { lines, next: Some(line) });
        }
        if lines.len() > PAGE_LIMIT {
            break;
        }
    }
    Ok(Content::Text { lines, next: None })
}
