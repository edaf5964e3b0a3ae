//! What each step's agent said and did, stored so that any part can be read without the rest.
//!
//! `N.log` holds short lines, each led by one letter for its [`Kind`], so a position is a byte offset.
//! What a screen folds away (briefs, commands, output, diffs) is in `N.detail`, in the same form.

mod appender;
mod line;
mod reader;
mod writer;

use std::path::{Path, PathBuf};

pub use line::{Fold, Kind, Line, ToolEnd, fence};
pub use reader::LineReader;
pub use writer::TranscriptWriter;

/// The file that the folds of `transcript` point into.
pub fn detail_path(transcript: &Path) -> PathBuf {
    transcript.with_extension("detail")
}
