//! An index of the lines of a git patch.

use std::ops::Range;

use crate::run::{
    is_generated,
    text::{clean, one_line},
    words::clip,
};

/// The rest of a minified line would only push everything else out of view.
const LONGEST_SHOWN: usize = 1000;

pub(super) struct Patch {
    text: String,
    pub entries: Vec<Entry>,
    pub files: Vec<File>,
    pub folds_generated: bool,
}

pub(super) struct File {
    pub path: String,
    /// `new`, `deleted`, `from OLD` or nothing.
    pub note: String,
    pub is_generated: bool,
    pub added: usize,
    pub removed: usize,
    /// The index of its heading.
    pub entry: usize,
}

pub(super) struct Entry {
    pub kind: Kind,
    pub file: usize,
    bytes: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    /// A line of the list of files at the top.
    Listed,
    /// In place of the lines of a lock file or the like.
    Folded,
    Hunk,
    /// Something git has to say, such as that a file is binary.
    Remark,
    /// Its text starts with its sign. A removed line has its old number, and the others their new one.
    Code {
        number: usize,
    },
}

impl Patch {
    pub fn parse(text: String, folds_generated: bool) -> Self {
        let (mut entries, mut files) = (Vec::new(), Vec::<File>::new());
        let (mut start, mut numbers) = (0, None);
        for line in text.split_terminator('\n') {
            let bytes = start..start + line.len();
            start = bytes.end + 1;
            let kind = if let Some(paths) = line.strip_prefix("diff --git ") {
                files.push(File::named_by(paths, entries.len()));
                numbers = None;
                Some(Kind::File)
            } else {
                files.last_mut().and_then(|file| file.read(line, &mut numbers))
            };
            let Some((kind, file)) = kind.zip(files.len().checked_sub(1)) else { continue };
            let is_folded = folds_generated && files[file].is_generated;
            if kind == Kind::File || !is_folded {
                entries.push(Entry { kind, file, bytes: bytes.clone() });
            }
            entries.extend((kind == Kind::File && is_folded).then_some(Entry {
                kind: Kind::Folded,
                file,
                bytes,
            }));
        }
        let mut listed: Vec<_> = (0..files.len()).filter(|_| files.len() > 1).collect();
        listed.sort_by_key(|file| {
            (files[*file].is_generated, std::cmp::Reverse(files[*file].added + files[*file].removed))
        });
        files.iter_mut().for_each(|file| file.entry += listed.len());
        entries.splice(..0, listed.into_iter().map(|file| Entry { kind: Kind::Listed, file, bytes: 0..0 }));
        Self { text, entries, files, folds_generated }
    }

    pub fn toggle_generated(&mut self) {
        *self = Self::parse(std::mem::take(&mut self.text), !self.folds_generated);
    }

    pub fn text(&self, entry: usize) -> &str {
        let entry = &self.entries[entry];
        if matches!(entry.kind, Kind::File | Kind::Listed) {
            &self.files[entry.file].path
        } else {
            &self.text[entry.bytes.clone()]
        }
    }

    /// The sign of a line of code, and its text as it is shown.
    pub fn code(&self, entry: usize) -> (&'static str, String) {
        let text = self.text(entry);
        let sign = ["+", "-"].into_iter().find(|sign| text.starts_with(sign)).unwrap_or(" ");
        let code = clip(text.get(1..).unwrap_or_default().trim_end_matches('\r'), LONGEST_SHOWN);
        // Code that a terminal would act on or draw over is shown, since a reviewer must see it.
        (sign, clean(&code.replace('\r', "␍").replace('\x1b', "␛")).into_owned())
    }

    /// One file's part of the patch, as git wrote it.
    pub fn source_of(&self, file: usize) -> &str {
        let start = |file: &File| self.entries[file.entry].bytes.start;
        &self.text[start(&self.files[file])..self.files.get(file + 1).map_or(self.text.len(), start)]
    }
}

impl File {
    fn named_by(paths: &str, entry: usize) -> Self {
        let new = paths.rsplit_once(" b/").or_else(|| paths.trim_end_matches('"').rsplit_once(" \"b/"));
        let path = one_line(new.map_or(paths, |(_, path)| path));
        Self { is_generated: is_generated(&path), path, note: String::new(), added: 0, removed: 0, entry }
    }

    /// `numbers` are those of the next old and new lines, once a hunk has begun.
    fn read(&mut self, line: &str, numbers: &mut Option<(usize, usize)>) -> Option<Kind> {
        if line.starts_with("@@") {
            let mut starts =
                line.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
            *numbers = Some((starts.next().flatten().unwrap_or(1), starts.next().flatten().unwrap_or(1)));
            return Some(Kind::Hunk);
        }
        let Some((old, new)) = numbers else { return self.read_header(line) };
        let (number, olds, news) = match line.as_bytes().first() {
            Some(b'\\') => return Some(Kind::Remark),
            Some(b'+') => (*new, 0, 1),
            Some(b'-') => (*old, 1, 0),
            _ => (*new, 1, 1),
        };
        (*old, *new) = (*old + olds, *new + news);
        (self.added, self.removed) = (self.added + 1 - olds, self.removed + 1 - news);
        Some(Kind::Code { number })
    }

    fn read_header(&mut self, line: &str) -> Option<Kind> {
        match line.split_once(' ')? {
            (change @ ("new" | "deleted"), rest) if rest.starts_with("file") => self.note = change.to_owned(),
            ("rename", rest) if rest.starts_with("from") => self.note = one_line(rest),
            ("Binary" | "old" | "new", _) => return Some(Kind::Remark),
            _ => {}
        }
        None
    }
}
