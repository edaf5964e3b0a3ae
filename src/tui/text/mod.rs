//! Long text on the screen: Markdown, transcripts and diffs, laid out only as far as they are seen.

mod diff;
mod markdown;
mod query;
mod table;
mod task;
mod transcript;
mod wrap;

pub use diff::DiffView;
pub use markdown::markdown;
pub use query::{Query, mark};
pub use task::Waker;
pub use transcript::{StepSection, TranscriptView};
pub use wrap::wrap;
