//! Shows the pieces of a reply as they are decoded, and bounds how much of them is kept.

use serde_json::Value;

use super::{Failure, Piece, Tally};
use crate::run::Usage;

/// How much of one reply's text and thinking is kept for the conversation. All of it is shown.
const PROSE_LIMIT: usize = 1 << 20;
/// How much is kept of everything else in one reply: calls, signatures and unknown blocks.
const STRUCTURE_LIMIT: usize = 4 << 20;

/// Sees each piece of a reply as it arrives, with the bill so far.
pub type Watcher<'a> = dyn FnMut(Piece, &Tally) + Send + 'a;

/// Where a decoder puts what it reads.
pub struct ReplySink<'a, 'w> {
    pub tally: &'a mut Tally,
    watcher: &'a mut Watcher<'w>,
    prose_room: usize,
    structure_room: usize,
}

impl<'a, 'w> ReplySink<'a, 'w> {
    pub fn new(tally: &'a mut Tally, watcher: &'a mut Watcher<'w>) -> Self {
        Self { tally, watcher, prose_room: PROSE_LIMIT, structure_room: STRUCTURE_LIMIT }
    }

    pub fn show(&mut self, piece: Piece) {
        let (Piece::Text(text) | Piece::Thinking(text) | Piece::Arguments(text)) = piece;
        if !text.is_empty() {
            self.tally.seen += text.len() as u64;
            (self.watcher)(piece, self.tally);
        }
    }

    /// Shows a piece, and adds it to `kept` while there is room.
    pub fn add(&mut self, piece: Piece, kept: &mut String) -> Result<(), Failure> {
        self.show(piece);
        match piece {
            Piece::Text(text) | Piece::Thinking(text) => {
                kept.extend(self.keeps_prose(text.len()).then_some(text))
            }
            Piece::Arguments(text) => self.admit(text.len()).map(|()| kept.push_str(text))?,
        }
        Ok(())
    }

    pub fn keeps_prose(&mut self, bytes: usize) -> bool {
        self.prose_room = self.prose_room.saturating_sub(bytes);
        self.prose_room > 0
    }

    /// Makes room for something that the reply would be wrong without.
    pub fn admit(&mut self, bytes: usize) -> Result<(), Failure> {
        let too_large = || Failure::rejected(format!("a reply's calls passed {} MiB", STRUCTURE_LIMIT >> 20));
        self.structure_room = self.structure_room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    pub fn final_count(&mut self, usage: Option<Usage>) {
        if let Some(usage) = usage {
            (self.tally.usage, self.tally.complete) = (usage, true);
        }
    }

    /// An error that comes before any count or output is a refusal like any other, and costs nothing.
    pub fn error(&mut self, error: &Value) -> Failure {
        self.tally.billable = self.tally.seen > 0 || self.tally.usage != Usage::default();
        Failure::of_event(error)
    }
}
