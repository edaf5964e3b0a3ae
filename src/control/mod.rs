//! Starting, resuming, forking and deleting a run, and a shell at its gate. The command line and the screen both call these.

mod accept;
mod create;
mod delete;
mod exam;
mod export;
mod fork;
mod input;
mod inputs;
mod result;
mod resume;
mod roles;
mod shell;
mod start;

pub use create::NewRun;
pub use delete::{delete, deletion_warning};
pub use exam::{CheckedExam, ExamChoices};
pub use export::export;
pub use fork::{ForkChoices, fork};
pub use input::{bad_input, one_of};
pub use result::{deliver_again, uncovered};
pub use resume::{ResumeChoices, resume, wait_until_engine_leaves};
pub use roles::{PREFERRED, RoleChoice, RoleChoices, require_price};
pub use shell::GateShell;
pub use start::{CheckedRun, RunChoices, Supervision};
