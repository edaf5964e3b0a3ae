//! The transcripts of a run as one chain of blocks, which can be walked either way from any place.

use std::{
    collections::{HashMap, hash_map::Entry},
    io,
    ops::Range,
    path::PathBuf,
};

use super::block::{Anchor, Block, Content, Place, is_table_row, line_or_table, table_start};
use crate::{
    run::StepId,
    store::transcript::{Fold, Kind, Line, LineReader, detail_path},
};

const MOST_OPEN_STEPS: usize = 16;
/// An edit that changes no more lines than this starts out open.
const SMALL_EDIT: usize = 8;

/// One step's part of the view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepSection {
    pub id: StepId,
    pub title: String,
    pub path: PathBuf,
    /// An agent is working on it now.
    pub open: bool,
}

pub(super) struct Files {
    pub log: LineReader,
    pub detail: LineReader,
}

impl Files {
    pub fn open(section: &StepSection) -> io::Result<Self> {
        Ok(Self {
            log: LineReader::open(section.path.clone())?,
            detail: LineReader::open(detail_path(&section.path))?,
        })
    }
}

#[derive(Default)]
pub(super) struct History {
    sections: Vec<StepSection>,
    files: HashMap<StepId, Files>,
    /// What the operator opened or closed, by where each fold began.
    chosen: HashMap<(StepId, u64), bool>,
    /// The fold that is open only because it holds the latest match.
    pub searched: Option<(StepId, u64)>,
}

impl History {
    pub fn sections(&self) -> &[StepSection] {
        &self.sections
    }

    pub fn set_sections(&mut self, sections: Vec<StepSection>) {
        self.sections = sections;
        self.files.clear();
    }

    pub fn index(&self, step: StepId) -> Option<usize> {
        self.sections.iter().rposition(|section| section.id == step)
    }

    /// Says whether any transcript in use has grown.
    pub fn refresh(&mut self) -> io::Result<bool> {
        let mut grown = false;
        for section in self.sections.iter().filter(|section| section.open).chain(self.sections.last()) {
            if let Some(files) = self.files.get_mut(&section.id)
                && files.log.refresh()?
            {
                files.detail.refresh()?;
                grown = true;
            }
        }
        Ok(grown)
    }

    fn section(&self, step: StepId) -> io::Result<&StepSection> {
        Ok(&self.sections[self.index(step).ok_or(io::ErrorKind::NotFound)?])
    }

    pub fn files(&mut self, step: StepId) -> io::Result<&mut Files> {
        if self.files.len() >= MOST_OPEN_STEPS && !self.files.contains_key(&step) {
            self.files.clear();
        }
        Ok(match self.files.entry(step) {
            Entry::Occupied(files) => files.into_mut(),
            Entry::Vacant(slot) => {
                let section = self.sections.iter().rfind(|section| section.id == step);
                slot.insert(Files::open(section.ok_or(io::ErrorKind::NotFound)?)?)
            }
        })
    }

    /// How much of its step lies before `place`, from 0 to 1.
    pub fn share_before(&self, place: Place) -> f64 {
        match (place.anchor, self.files.get(&place.step)) {
            (Anchor::Log(at) | Anchor::Detail { fold: at, .. }, Some(files)) => {
                at as f64 / files.log.end().max(1) as f64
            }
            _ => 0.0,
        }
    }

    /// The title of the section at `index`.
    pub fn start_of(&self, index: usize) -> Option<Place> {
        self.sections.get(index).map(|section| Place { step: section.id, anchor: Anchor::Title })
    }

    /// Just past the last of the first `sections` sections.
    pub fn end_of(&mut self, sections: usize) -> io::Result<Option<Place>> {
        let Some(step) = self.sections[..sections].last().map(|section| section.id) else { return Ok(None) };
        Ok(Some(Place { step, anchor: Anchor::Log(self.files(step)?.log.end()) }))
    }

    /// `place`, or the next title if it is past the end of its step.
    pub fn onward(&mut self, place: Place) -> io::Result<Option<Place>> {
        Ok(match place.anchor {
            Anchor::Log(at) if at >= self.files(place.step)?.log.end() => {
                self.index(place.step).and_then(|index| self.start_of(index + 1))
            }
            _ => Some(place),
        })
    }

    /// Where the block that ends at or runs over `place` starts.
    pub fn before(&mut self, Place { step, anchor }: Place) -> io::Result<Option<Place>> {
        let anchor = match anchor {
            Anchor::Title => {
                let Some(end) = self.end_of(self.index(step).unwrap_or(0))? else { return Ok(None) };
                return self.before(end);
            }
            Anchor::Log(at) => match self.files(step)?.log.line_before(at)? {
                None => Anchor::Title,
                Some(line) => match self.content(step, &line)? {
                    Content::Fold { fold, open: true, .. } => {
                        let anchor = Anchor::Detail { fold: line.bytes.start, at: fold.detail.end };
                        return self.before(Place { step, anchor });
                    }
                    _ => Anchor::Log(table_start(&mut self.files(step)?.log, line, 0)?),
                },
            },
            Anchor::Detail { fold, at } => {
                let (start, detail) = (self.inside(step, fold)?.0.start, &mut self.files(step)?.detail);
                match detail.line_before(at)?.filter(|line| at > start && line.bytes.start >= start) {
                    Some(line) => Anchor::Detail { fold, at: table_start(detail, line, start)? },
                    None => Anchor::Log(fold),
                }
            }
        };
        Ok(Some(Place { step, anchor }))
    }

    pub fn block(&mut self, Place { step, anchor }: Place) -> io::Result<Block> {
        let live = self.section(step)?.open;
        let block = |content, next| Block { content, above: None, live, settled: true, next };
        match anchor {
            Anchor::Title => {
                let (text, first) = (self.section(step)?.title.clone(), self.index(step) == Some(0));
                Ok(block(Content::Title { text, first }, Anchor::Log(0)))
            }
            Anchor::Log(at) => self.log_block(step, at, live),
            Anchor::Detail { fold, at } => {
                let (range, after) = self.inside(step, fold)?;
                let lines = line_or_table(&mut self.files(step)?.detail, at..range.end)?;
                let more = lines.last().map(|line| line.bytes.end).filter(|end| *end < range.end);
                let next = more.map_or(Anchor::Log(after), |at| Anchor::Detail { fold, at });
                Ok(block(Content::Lines { lines, inside: true }, next))
            }
        }
    }

    fn log_block(&mut self, step: StepId, at: u64, live: bool) -> io::Result<Block> {
        let log = &mut self.files(step)?.log;
        let (above, end_of_log) = (log.line_before(at)?, log.end());
        let lines = line_or_table(log, at..end_of_log)?;
        let last = lines.last().ok_or(io::ErrorKind::UnexpectedEof)?;
        let (mut next, mut settled) = (Anchor::Log(last.bytes.end), last.bytes.end < end_of_log);
        // The last line of a table is not known to be so until another has been seen whole.
        settled &= !is_table_row(last) || log.line_at(last.bytes.end)?.is_some_and(|line| line.whole);
        let live = live && !(last.kind == Kind::ToolStarted && log.was_left_behind(last)?);
        let content = match self.content(step, last)? {
            Content::Lines { .. } => Content::Lines { lines, inside: false },
            content => content,
        };
        if let Content::Fold { kind, fold, open } = &content {
            settled &= *kind != Kind::ToolStarted;
            if *open && !fold.detail.is_empty() {
                next = Anchor::Detail { fold: at, at: fold.detail.start };
            }
        }
        Ok(Block { content, above, live, settled, next })
    }

    /// What sort of block `line` of the log makes. Its lines are left for the caller to fill in.
    fn content(&mut self, step: StepId, line: &Line) -> io::Result<Content> {
        if !line.kind.is_fold() {
            return Ok(Content::Lines { lines: Vec::new(), inside: false });
        }
        let Some(fold) = line.fold() else { return Ok(Content::Hidden) };
        if self.files(step)?.log.has_outcome(line)? {
            return Ok(Content::Hidden);
        }
        let changed = fold.outcome.and_then(|outcome| outcome.changed);
        let is_edit = !fold.name.eq_ignore_ascii_case("write");
        let small = is_edit && changed.is_some_and(|(added, removed)| added + removed <= SMALL_EDIT);
        let open = self.chosen.get(&(step, began(line, &fold))).copied().unwrap_or(small)
            || self.searched == Some((step, line.bytes.start));
        Ok(Content::Fold { kind: line.kind, fold, open })
    }

    /// The detail of the fold at `at`, and the offset of the line after it.
    pub fn inside(&mut self, step: StepId, at: u64) -> io::Result<(Range<u64>, u64)> {
        let line = self.files(step)?.log.line_at(at)?.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok((line.fold().map_or(0..0, |fold| fold.detail), line.bytes.end))
    }

    /// Where the block that holds the line at `place` starts.
    pub fn holder(&mut self, place: Place) -> io::Result<Place> {
        let anchor = match place.anchor {
            Anchor::Detail { fold, at } => Anchor::Detail { fold, at: at + 1 },
            Anchor::Log(at)
                if self.files(place.step)?.log.line_at(at)?.as_ref().is_some_and(is_table_row) =>
            {
                Anchor::Log(at + 1)
            }
            _ => return Ok(place),
        };
        Ok(self.before(Place { anchor, ..place })?.unwrap_or(place))
    }

    /// Opens or closes the fold at `at`, and says whether it is now open.
    pub fn toggle(&mut self, step: StepId, at: u64) -> io::Result<bool> {
        let Some(line) = self.files(step)?.log.line_at(at)? else { return Ok(false) };
        let Content::Fold { fold, open, .. } = self.content(step, &line)? else { return Ok(false) };
        self.chosen.insert((step, began(&line, &fold)), !open);
        self.searched.take_if(|searched| *searched == (step, at));
        Ok(!open)
    }
}

/// A call that was opened while it ran stays open once it has finished.
fn began(line: &Line, fold: &Fold) -> u64 {
    fold.outcome.and_then(|outcome| outcome.started).unwrap_or(line.bytes.start)
}
