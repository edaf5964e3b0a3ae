//! Every end-to-end test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod cleaning;
mod demo;
mod keeper;
mod log;
mod settings;
pub mod support;
mod text_layout;
mod transcript;
mod transcript_view;
mod workspace;
