//! Reads the lines around any offset of a transcript file, in constant time and memory.

use std::{fs::File, io, ops::Range, os::unix::fs::FileExt, path::PathBuf};

use super::line::{Kind, LONGEST_LINE, Line, Tag, readable};

const WINDOW: u64 = 32 * 1024;
/// How many lines after the start of a call its end is looked for.
const NEARBY: usize = 64;

/// A file that does not exist yet reads as an empty one.
pub struct LineReader {
    path: PathBuf,
    file: Option<File>,
    end: u64,
    window: Vec<u8>,
    window_start: u64,
}

impl LineReader {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let mut reader = Self { path, file: None, end: 0, window: Vec::new(), window_start: 0 };
        reader.refresh()?;
        Ok(reader)
    }

    /// Takes in what was written since, and says whether there was anything.
    pub fn refresh(&mut self) -> io::Result<bool> {
        if self.file.is_none() {
            match File::open(&self.path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                file => self.file = Some(file?),
            }
        }
        let Some(file) = &self.file else { return Ok(false) };
        let end = file.metadata()?.len();
        Ok(std::mem::replace(&mut self.end, end) != end)
    }

    /// The size of the file at the last refresh.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// The line that starts at `start`.
    pub fn line_at(&mut self, start: u64) -> io::Result<Option<Line>> {
        let ahead = self.bytes(start..start.saturating_add(LONGEST_LINE as u64))?;
        let stored = memchr::memchr(b'\n', ahead).map_or(ahead, |newline| &ahead[..=newline]);
        Ok((!stored.is_empty()).then(|| Line::parse(start, stored)))
    }

    /// The line that holds the byte before `offset`.
    pub fn line_before(&mut self, offset: u64) -> io::Result<Option<Line>> {
        let Some(last) = offset.min(self.end).checked_sub(1) else { return Ok(None) };
        let from = last.saturating_sub(LONGEST_LINE as u64 - 1);
        let newline = memchr::memrchr(b'\n', self.bytes(from..last)?);
        self.line_at(newline.map_or(from, |newline| from + newline as u64 + 1))
    }

    /// The lines that start within `range`.
    pub fn lines(&mut self, mut range: Range<u64>) -> impl Iterator<Item = io::Result<Line>> {
        std::iter::from_fn(move || {
            let line = (!range.is_empty()).then(|| self.line_at(range.start))?.transpose()?;
            range.start = line.as_ref().map_or(range.end, |line| line.bytes.end);
            Some(line)
        })
    }

    /// The line at `start` as it was before it was split.
    pub fn joined_at(&mut self, start: u64) -> io::Result<Option<Line>> {
        let Some(mut line) = self.line_at(start)? else { return Ok(None) };
        while let Some(next) = self.line_at(line.bytes.end)?.filter(|next| next.continued) {
            line.text.push_str(&next.text);
            (line.bytes.end, line.whole) = (next.bytes.end, next.whole);
        }
        Ok(Some(line))
    }

    /// The text of `range`, as it was before any line was split, in one piece for each run of lines of one kind.
    pub fn passages(&mut self, range: Range<u64>) -> io::Result<Vec<(Kind, String)>> {
        let mut passages: Vec<(Kind, Vec<u8>)> = Vec::new();
        for stored in self.bytes(range)?.split_inclusive(|byte| *byte == b'\n') {
            let (tag, text) = Tag::split(stored);
            match passages.last_mut().filter(|(kind, _)| *kind == tag.kind) {
                Some((_, passage)) => {
                    passage.extend((!tag.continued).then_some(b'\n'));
                    passage.extend_from_slice(text);
                }
                None => passages.push((tag.kind, text.to_vec())),
            }
        }
        Ok(passages.into_iter().map(|(kind, text)| (kind, readable(&text))).collect())
    }

    /// Whether `line` starts a call whose end follows closely enough to stand for both.
    pub fn has_outcome(&mut self, line: &Line) -> io::Result<bool> {
        if line.kind == Kind::ToolStarted {
            for later in self.lines(line.bytes.end..u64::MAX).take(NEARBY) {
                if later?.fold().and_then(|fold| fold.outcome?.started) == Some(line.bytes.start) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether the harness has spoken since the call on `line` began, as it does on resuming after a crash.
    pub fn was_left_behind(&mut self, line: &Line) -> io::Result<bool> {
        let later: Vec<_> = self.lines(line.bytes.end..u64::MAX).take(NEARBY).collect::<io::Result<_>>()?;
        Ok(later.iter().any(|line| matches!(line.kind, Kind::Notice | Kind::Brief)))
    }

    /// The stored bytes of `range`, as far as the file goes.
    pub fn bytes(&mut self, range: Range<u64>) -> io::Result<&[u8]> {
        let end = range.end.min(self.end);
        let Some(file) = self.file.as_ref().filter(|_| range.start < end) else { return Ok(&[]) };
        let backwards = range.start < self.window_start;
        if backwards || end > self.window_start + self.window.len() as u64 {
            // The window reaches out in the direction of travel, and a little the other way.
            let (behind, ahead) = if backwards { (WINDOW, WINDOW / 4) } else { (WINDOW / 4, WINDOW) };
            self.window_start = range.start.saturating_sub(behind);
            self.window.resize(((end + ahead).min(self.end) - self.window_start) as usize, 0);
            file.read_exact_at(&mut self.window, self.window_start).inspect_err(|_| self.window.clear())?;
        }
        Ok(&self.window[(range.start - self.window_start) as usize..(end - self.window_start) as usize])
    }
}
