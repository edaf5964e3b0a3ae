//! What opens over the panes: forms, editors and viewers.

mod criteria;
mod criteria_forms;
mod dialog;
mod diff;
mod document;
mod help;
mod messages;
mod outline;
mod palette;
mod picture;
mod reader;
mod ruling;
mod run_forms;
mod timeline;

pub use criteria::CriteriaEditor;
pub use dialog::Question;
pub use diff::Diff;
pub use document::{edit_contract, edit_plan, edit_spec};
pub use help::help;
pub use messages::{ask, follow_up, interrupt, reprompt, steer};
pub use palette::Palette;
pub use picture::Picture;
pub use reader::Reader;
pub use ruling::RulingForm;
pub use run_forms::{budget, cast, gates};
pub use timeline::Timeline;
