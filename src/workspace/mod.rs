//! The private clone, its snapshots and delivery.
//!
//! In a run's folder, `vault.git` holds every commit, and `work/<checkout>/project` is a clone that
//! borrows the commit store's objects read-only. Git touches a clone only inside the sandbox, and never
//! trusts its `.git`.

mod changes;
mod checkouts;
mod clone;
mod clutter;
mod commit_store;
mod contents;
mod deliver;
mod exam;
mod export;
mod git;
mod handoff;
mod input_files;
mod lfs;
mod merge;
mod origin;
mod publish;
mod read;
mod rules;
mod scratch_repo;
mod screening;
mod snapshot;
mod submodules;
mod survey;
mod take_in;
mod trash;
mod user_git;

pub use changes::ChangedFile;
pub use checkouts::{Checkout, Workspace};
pub use clutter::{EXCHANGE, TOOL_FOLDERS};
pub use commit_store::diff;
pub use export::export;
pub use handoff::Screening;
pub use input_files::{InputFiles, SETUP_SCRIPT};
pub use origin::Origin;
pub use read::{entries_at, file_changes, files_at, inside_repository, tree_id};
pub use take_in::{Since, Taken};
