//! Selecting, opening and copying the folds in view.

use std::io;

use super::{
    TranscriptView,
    block::{Anchor, Place},
    window::{Handle, Position},
};

/// Terminals refuse a larger clipboard.
const MOST_COPIED: u64 = 1 << 20;

impl TranscriptView {
    /// Selects the next fold or screenshot below (positive) or above, scrolling when none is in view.
    pub fn select(&mut self, direction: isize) {
        self.act(|view| {
            if !view.select_in_view(direction) {
                view.window.move_by(direction.signum() * (view.window.height() / 2) as isize)?;
                view.select_in_view(direction);
            }
            Ok(())
        });
    }

    fn select_in_view(&mut self, direction: isize) -> bool {
        let mut rows: Vec<_> = self.window.rows.iter().filter(|row| row.handle().is_some()).collect();
        if direction < 0 {
            rows.reverse();
        }
        let next = rows.iter().position(|row| self.is_selected(row)).map_or(0, |current| current + 1);
        let place = rows.get(next).map(|row| row.at.place);
        self.selected = place.or(self.selected);
        place.is_some()
    }

    /// Opens or closes the selected fold, or else the last in view. Returns the name if it is a screenshot.
    pub fn toggle(&mut self) -> Option<String> {
        let rows = &self.window.rows;
        let selected = rows.iter().position(|row| self.is_selected(row));
        let inside =
            || rows.first().filter(|row| matches!(row.at.place.anchor, Anchor::Detail { .. })).map(|_| 0);
        self.activate(
            selected.or_else(|| rows.iter().rposition(|row| row.handle().is_some())).or_else(inside)?,
        )
    }

    /// As `toggle`, for what is on this row of the view.
    pub fn click(&mut self, row: impl Into<usize>) -> Option<String> {
        let row = row.into();
        self.window.rows.get(row)?.handle()?;
        self.activate(row)
    }

    fn activate(&mut self, index: usize) -> Option<String> {
        let row = &self.window.rows[index];
        if let Some(Handle::Screenshot(name)) = row.handle() {
            return Some(name.clone());
        }
        let Place { step, anchor: Anchor::Log(at) | Anchor::Detail { fold: at, .. } } = row.at.place else {
            return None;
        };
        let place = Place { step, anchor: Anchor::Log(at) };
        let (top, in_view) = (self.window.rows[0].at, row.handle().is_some());
        self.selected = Some(place);
        self.act(|Self { window, .. }| {
            let opened = window.history.toggle(step, at)?;
            window.forget();
            // The view stays put unless the fold, or what it opens on, would be out of sight.
            let stays = in_view && (!opened || index <= window.height() / 2);
            let top =
                if stays { top } else { window.above(Position { place, row: 0 }, window.height() / 4)? };
            window.move_to(Some(top))
        });
        None
    }

    /// What the selected fold holds, or else the text in view.
    pub fn copy_text(&mut self) -> String {
        let selected = self.window.rows.iter().find(|row| self.is_selected(row)).map(|row| row.at.place);
        let folded = selected.and_then(|place| self.folded_text(place).ok()).filter(|text| !text.is_empty());
        folded.unwrap_or_else(|| {
            self.lines.iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
        })
    }

    fn folded_text(&mut self, place: Place) -> io::Result<String> {
        let (history, Anchor::Log(at)) = (&mut self.window.history, place.anchor) else {
            return Ok(String::new());
        };
        let range = history.inside(place.step, at)?.0;
        let passages = history
            .files(place.step)?
            .detail
            .passages(range.start..range.end.min(range.start + MOST_COPIED))?;
        Ok(passages.into_iter().map(|(_, text)| text + "\n").collect())
    }
}
