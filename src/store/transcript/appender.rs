//! Lays clean text out as tagged lines at the end of a file.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::FileExt,
    path::Path,
};

use super::line::{Kind, SPLIT_AFTER, fence};

const BUFFER: usize = 64 * 1024;

pub(super) struct Appender {
    file: File,
    written: u64,
    /// What a failed write leaves here goes out with the next, so offsets stay true on a full disk.
    pending: Vec<u8>,
    /// The tag and the text of the unfinished last line.
    tag: Option<u8>,
    line: String,
    /// The marks of the open code fence.
    fence: Option<String>,
}

impl Appender {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).read(true).append(true).open(path)?;
        let written = file.metadata()?.len();
        let mut last = [b'\n'];
        file.read_at(&mut last, written.saturating_sub(1))?;
        let pending = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        Ok(Self { file, written, pending, tag: None, line: String::new(), fence: None })
    }

    /// The offset of the next byte.
    pub fn end(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    /// Adds a record, which the caller keeps short, as one line.
    pub fn record(&mut self, kind: Kind, json: &str) {
        self.pending.push(kind as u8);
        self.pending.extend(json.as_bytes());
        self.pending.push(b'\n');
    }

    /// Adds whole lines.
    pub fn block(&mut self, kind: Kind, text: &str) {
        self.stream(kind, text);
        self.end_stream();
    }

    /// Adds text that may start and end in mid-line.
    pub fn stream(&mut self, kind: Kind, text: &str) {
        for piece in text.split_inclusive('\n') {
            let kind = if kind == Kind::Text && self.fence.is_some() { Kind::Code } else { kind };
            self.grow(kind, piece.trim_end_matches('\n'));
            if piece.ends_with('\n') {
                self.follow_fences();
                self.end_line();
            }
        }
    }

    pub fn end_stream(&mut self) {
        self.end_line();
        self.fence = None;
    }

    fn grow(&mut self, kind: Kind, mut text: &str) {
        if self.tag.is_none() {
            self.begin_line(kind as u8);
        }
        while let Some(split) = self.split_point(text) {
            self.pending.extend(&text.as_bytes()[..split]);
            self.end_line();
            self.begin_line((kind as u8).to_ascii_lowercase());
            text = &text[split..];
        }
        self.pending.extend(text.as_bytes());
        self.line.push_str(text);
    }

    /// Depends only on the line so far, not on the pieces that it came in.
    fn split_point(&self, text: &str) -> Option<usize> {
        let have = self.line.len();
        if have + text.len() <= SPLIT_AFTER {
            return None;
        }
        let from = text.floor_char_boundary(SPLIT_AFTER.saturating_sub(have));
        let to = text.floor_char_boundary(2 * SPLIT_AFTER - have);
        text[from..to].find(' ').map(|space| from + space).or((to < text.len()).then_some(to))
    }

    fn begin_line(&mut self, tag: u8) {
        self.tag = Some(tag);
        self.pending.push(tag);
    }

    fn end_line(&mut self) {
        if self.tag.take().is_some() {
            self.pending.push(b'\n');
            self.line.clear();
        }
    }

    fn follow_fences(&mut self) {
        match (&self.fence, fence(&self.line)) {
            (None, Some((marks, _))) if self.tag == Some(Kind::Text as u8) => self.fence = Some(marks.into()),
            (Some(open), Some((marks, ""))) if marks.starts_with(open) => self.fence = None,
            _ => {}
        }
    }

    pub fn is_full(&self) -> bool {
        self.pending.len() >= BUFFER
    }

    pub fn flush(&mut self) -> io::Result<()> {
        while !self.pending.is_empty() {
            let written = self.file.write(&self.pending)?;
            self.pending.drain(..written);
            self.written += written as u64;
        }
        self.pending.shrink_to(2 * BUFFER);
        Ok(())
    }
}
