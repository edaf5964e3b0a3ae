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
mod deliver;
mod export;
mod git;
mod merge;
mod origin;
mod read;
mod scratch_repo;
mod snapshot;
mod submodules;
mod trash;

pub use changes::ChangedFile;
pub use checkouts::{Checkout, Workspace};
pub use clutter::{EXCHANGE, TOOL_FOLDERS};
pub use commit_store::diff;
pub use export::export;
pub use origin::Origin;
pub use read::{file_at, file_changes, tree_id};
