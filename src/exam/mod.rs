//! The exam for evaluators: small apps with planted faults, and what an evaluator's gradings of them show.

mod apps;
mod evidence;
mod matching;
mod plan;
mod results;
mod text;

pub use apps::{App, BuildKind, Fault};
pub use plan::{Build, ExamPlan};
pub use results::Results;
