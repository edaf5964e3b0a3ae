//! Starting, resuming, forking and deleting a run. The command line and the screen both call these.

mod accept;
mod create;
mod delete;
mod fork;
mod input;
mod resume;
mod roles;
mod start;

pub use create::NewRun;
pub use delete::{delete, deletion_warning};
pub use fork::{ForkChoices, fork};
pub use input::{bad_input, one_of};
pub use resume::{ResumeChoices, resume, resume_commands, wait_until_engine_leaves};
pub use roles::{PREFERRED, RoleChoice, RoleChoices, require_price};
pub use start::{CheckedRun, RunChoices, Supervision};
