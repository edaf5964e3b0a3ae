//! Runs on disk: their folders, journals and transcripts.

pub mod append_log;
mod format1;
mod journal;
mod listing;
mod recorder;
mod run_dir;
pub mod transcript;

pub use journal::{JournalReader, JournalWriter, load};
pub use listing::{cache_final_view, find, latest_beside, live_runs, view, views};
pub use recorder::Recorder;
pub use run_dir::{EngineLock, RunDir};
