//! Finds the nearest match in a run's transcripts, folded text included, in bounded memory.

use std::{io, ops::Range};

use super::{
    block::{Anchor, Place},
    history::{Files, StepSection},
};
use crate::{
    store::transcript::{Kind, Line, LineReader},
    tui::text::Query,
};

/// Small enough to stay in the processor's cache between reading it and searching it.
const BLOCK: u64 = 128 * 1024;

pub(super) struct Search<'a> {
    pub query: &'a Query,
    pub forward: bool,
    pub unwanted: &'a dyn Fn() -> bool,
}

impl Search<'_> {
    /// The first match beyond `from`, going round the ends.
    pub fn run(&self, sections: &[StepSection], from: Place) -> io::Result<Option<Place>> {
        let count = sections.len();
        let Some(first) = sections.iter().position(|section| section.id == from.step) else {
            return Ok(None);
        };
        for turn in 0..=count {
            let section = &sections[if self.forward { first + turn } else { first + count - turn } % count];
            if let Some(anchor) = self.in_section(section, (turn == 0).then_some(from.anchor))? {
                return Ok(Some(Place { step: section.id, anchor }));
            }
        }
        Ok(None)
    }

    fn in_section(&self, section: &StepSection, from: Option<Anchor>) -> io::Result<Option<Anchor>> {
        let (mut log, mut files) = (LineReader::open(section.path.clone())?, Files::open(section)?);
        let from = from.map(|anchor| match anchor {
            Anchor::Title => (None, None),
            Anchor::Log(at) => (Some(at), None),
            Anchor::Detail { fold, at } => (Some(fold), Some(at)),
        });
        let range = match from {
            Some((at, _)) if self.forward => at.unwrap_or(0)..log.end(),
            Some((None, _)) => 0..0,
            Some((Some(at), _)) => 0..log.line_at(at)?.map_or(log.end(), |line| line.bytes.end),
            None => 0..log.end(),
        };
        self.scan(&mut log, range, true, |line| {
            let within = from.filter(|(at, _)| *at == Some(line.bytes.start)).map(|(_, within)| within);
            self.in_line(&mut files, &line, within)
        })
    }

    /// `from` is set for the line that the search starts on, and holds the offset if it starts inside its fold.
    fn in_line(
        &self,
        files: &mut Files,
        line: &Line,
        from: Option<Option<u64>>,
    ) -> io::Result<Option<Anchor>> {
        let (at, fold) = (line.bytes.start, line.fold());
        let face_is_ahead = from.is_none_or(|within| within.is_some() && !self.forward);
        let Some(fold) = fold else {
            return Ok((face_is_ahead && !line.kind.is_fold()).then_some(Anchor::Log(at)));
        };
        let face = (face_is_ahead && self.query.is_in(&format!("{} {}", fold.name, fold.subject)))
            .then_some(Anchor::Log(at));
        let range = match (from, self.forward) {
            (Some(Some(within)), true) => {
                files.detail.line_at(within)?.map_or(within, |line| line.bytes.end)..fold.detail.end
            }
            (Some(Some(within)), false) => fold.detail.start..within,
            (Some(None), false) => 0..0,
            _ => fold.detail,
        };
        let found = match face.filter(|_| self.forward) {
            None => {
                let anchor = |line: Line| Ok(Some(Anchor::Detail { fold: at, at: line.bytes.start }));
                self.scan(&mut files.detail, range, false, anchor)?.or(face)
            }
            face => face,
        };
        Ok(if found.is_some() && files.log.has_outcome(line)? { None } else { found })
    }

    /// Offers `visit` each line in `range` that matches and, with `folds`, each fold.
    fn scan(
        &self,
        file: &mut LineReader,
        mut range: Range<u64>,
        folds: bool,
        mut visit: impl FnMut(Line) -> io::Result<Option<Anchor>>,
    ) -> io::Result<Option<Anchor>> {
        range.end = range.end.min(file.end());
        while !range.is_empty() && !(self.unwanted)() {
            let block = self.take_block(file, &mut range)?;
            let bytes = file.bytes(block.clone())?;
            let mut starts = self.candidates(bytes, folds);
            if !self.forward {
                starts.reverse();
            }
            for start in starts {
                let rest = &bytes[start..];
                let stored = memchr::memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]);
                if let Some(found) = visit(Line::parse(block.start + start as u64, stored))? {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    /// Takes whole lines off the near end of `range`.
    fn take_block(&self, file: &mut LineReader, range: &mut Range<u64>) -> io::Result<Range<u64>> {
        let mut block = range.clone();
        if range.end - range.start > BLOCK {
            let near =
                if self.forward { range.start..range.start + BLOCK } else { range.end - BLOCK..range.end };
            let bytes = file.bytes(near.clone())?;
            let after = |newline: usize| near.start + newline as u64 + 1;
            if self.forward {
                block.end = memchr::memrchr(b'\n', bytes).map_or(near.end, after);
            } else {
                block.start = memchr::memchr(b'\n', &bytes[..bytes.len() - 1]).map_or(near.start, after);
            }
        }
        *range = if self.forward { block.end..range.end } else { range.start..block.start };
        Ok(block)
    }

    /// Where the lines worth a closer look start.
    fn candidates(&self, block: &[u8], folds: bool) -> Vec<usize> {
        let matches = self.query.is_in(block);
        if !matches && !folds {
            return Vec::new();
        }
        let (mut starts, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', block).chain([block.len()]) {
            if let [tag, text @ ..] = &block[start.min(end)..end]
                && (Kind::is_fold_tag(*tag) || (matches && self.query.is_in(text)))
            {
                starts.push(start);
            }
            start = end + 1;
        }
        starts
    }
}
