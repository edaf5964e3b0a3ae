//! Every end-to-end test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod keeper;
pub mod support;
mod workspace;
