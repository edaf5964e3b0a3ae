//! Runs on disk: their folders, journals and transcripts.

pub mod append_log;
mod journal;
mod listing;
mod recorder;
mod run_dir;
pub mod transcript;

pub use journal::{FORMAT, JournalReader, JournalWriter, load};
pub use listing::{find, live_runs, summaries, summary};
pub use recorder::{Recorder, without_secrets};
pub use run_dir::{EngineLock, RunDir};
