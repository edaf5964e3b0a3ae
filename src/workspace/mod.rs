//! The private clone, its snapshots and delivery.
//!
//! In a run's folder, `vault.git` holds every commit, and `work/<seat>/project` is a clone that borrows the
//! vault's objects read-only. Git touches a clone only inside the sandbox, and never trusts its `.git`.

mod clone;
mod clutter;
mod deliver;
mod git;
mod origin;
mod seats;
mod shadow;
mod snapshot;
mod submodules;
mod vault;

pub use origin::Origin;
pub use seats::{Seat, Workspace};
pub use vault::diff;
