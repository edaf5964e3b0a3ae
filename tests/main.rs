//! Every end-to-end test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod keeper;
mod settings;
pub mod support;
mod workspace;
