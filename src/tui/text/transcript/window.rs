//! The rows of a history that are in view, and how they move.

use std::{collections::HashMap, io, rc::Rc};

use ratatui::{layout::Size, text::Line};

use super::{
    block::{Anchor, Content, Place},
    history::History,
    look,
};
use crate::{settings::Theme, store::transcript::Kind};

/// A block as it is drawn.
pub(super) struct Drawn {
    pub rows: Vec<Line<'static>>,
    /// Its last row can be selected.
    pub handle: Option<Handle>,
    next: Anchor,
}

pub(super) enum Handle {
    Fold,
    Screenshot(String),
}

/// One row of one block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Position {
    pub place: Place,
    pub row: usize,
}

pub(super) struct Row {
    pub at: Position,
    pub block: Rc<Drawn>,
}

impl Row {
    pub fn line(&self) -> &Line<'static> {
        &self.block.rows[self.at.row]
    }

    pub fn handle(&self) -> Option<&Handle> {
        self.block.handle.as_ref().filter(|_| self.at.row + 1 == self.block.rows.len())
    }
}

#[derive(Default)]
pub(super) struct Window {
    pub history: History,
    pub size: Size,
    pub theme: Theme,
    /// `None` while it follows the tail.
    pub top: Option<Position>,
    pub rows: Vec<Row>,
    /// The last row of all is in view.
    pub at_end: bool,
    /// The blocks of the last layout that cannot change, and those of the one under way.
    kept: HashMap<Place, Rc<Drawn>>,
    used: HashMap<Place, (Rc<Drawn>, bool)>,
}

impl Window {
    pub fn height(&self) -> usize {
        self.size.height.into()
    }

    /// Call it when anything but growth has changed how blocks look.
    pub fn forget(&mut self) {
        self.kept.clear();
        self.used.clear();
    }

    pub fn drawn(&mut self, place: Place) -> io::Result<Rc<Drawn>> {
        if let Some((drawn, _)) = self.used.get(&place) {
            return Ok(Rc::clone(drawn));
        }
        let (drawn, settled) = match self.kept.remove(&place) {
            Some(drawn) => (drawn, true),
            None => self.draw(place)?,
        };
        self.used.insert(place, (Rc::clone(&drawn), settled));
        Ok(drawn)
    }

    fn draw(&mut self, place: Place) -> io::Result<(Rc<Drawn>, bool)> {
        let block = self.history.block(place)?;
        let handle = match &block.content {
            Content::Fold { .. } => Some(Handle::Fold),
            Content::Lines { lines, .. } => lines
                .first()
                .filter(|line| line.kind == Kind::Screenshot)
                .map(|line| Handle::Screenshot(line.text.clone())),
            _ => None,
        };
        let rows = look::rows(&block, self.size.width.into(), &self.theme);
        Ok((Rc::new(Drawn { rows, handle, next: block.next }), block.settled))
    }

    /// The position `rows` rows above `from`, or the first of all.
    pub fn above(&mut self, mut from: Position, mut rows: usize) -> io::Result<Position> {
        while rows > from.row {
            let Some(place) = self.history.before(from.place)? else { break };
            rows -= from.row;
            from = Position { place, row: self.drawn(place)?.rows.len() };
        }
        Ok(Position { row: from.row.saturating_sub(rows), ..from })
    }

    /// Makes up to `most` rows from `top`, whose row may lie past the end of its block. Says whether that was all.
    fn fill(&mut self, top: Position, most: usize) -> io::Result<bool> {
        self.rows.clear();
        let (mut next, mut skip) = (self.history.onward(top.place)?, top.row);
        while let Some(place) = next.filter(|_| self.rows.len() <= most) {
            let block = self.drawn(place)?;
            let shown = (skip..block.rows.len()).take(most + 1);
            self.rows.extend(shown.map(|row| Row { at: Position { place, row }, block: Rc::clone(&block) }));
            skip = skip.saturating_sub(block.rows.len());
            next = self.history.onward(Place { anchor: block.next, ..place })?;
        }
        Ok(self.rows.len() <= most)
    }

    /// A stream seldom moves far, and continuing from the last top reads only what is new.
    fn fill_tail(&mut self) -> io::Result<()> {
        let height = self.height();
        let last_top = self.rows.first().map(|row| row.at).filter(|at| self.kept.contains_key(&at.place));
        if let Some(top) = last_top
            && self.fill(top, height + height / 4)?
            && self.rows.len() >= height
        {
            self.rows.drain(..self.rows.len() - height);
        } else if let Some(place) = self.history.end_of(self.history.sections().len())? {
            let top = self.above(Position { place, row: 0 }, height)?;
            self.fill(top, height)?;
        } else {
            self.rows.clear();
        }
        Ok(())
    }

    pub fn lay_out(&mut self) -> io::Result<()> {
        self.at_end = match self.top {
            Some(top) => self.fill(top, self.height())?,
            None => self.fill_tail().map(|()| true)?,
        };
        self.rows.truncate(self.height());
        self.top = self.top.and(self.rows.first().map(|row| row.at).or(self.top));
        self.kept.clear();
        self.kept.extend(
            self.used.drain().filter_map(|(place, (drawn, settled))| settled.then_some((place, drawn))),
        );
        Ok(())
    }

    /// Starts the view at `top`, or follows the tail if that would be in view.
    pub fn move_to(&mut self, top: Option<Position>) -> io::Result<()> {
        self.top = top;
        self.lay_out()?;
        if self.at_end && self.top.take().is_some() {
            self.lay_out()?;
        }
        Ok(())
    }

    pub fn move_by(&mut self, rows: isize) -> io::Result<()> {
        let Some(top) = self.rows.first().map(|row| row.at) else { return Ok(()) };
        let top = match usize::try_from(rows) {
            Ok(down) => Position { row: top.row + down, ..top },
            Err(_) => self.above(top, rows.unsigned_abs())?,
        };
        self.move_to(Some(top))
    }

    /// Holds the view still, with `target` in its upper part.
    pub fn reveal(&mut self, target: Position) -> io::Result<()> {
        let top = self.above(target, self.height() / 4)?;
        self.move_to(Some(top))?;
        self.hold();
        Ok(())
    }

    pub fn hold(&mut self) {
        self.top = self.rows.first().map(|row| row.at);
    }
}
