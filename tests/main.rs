//! Every end-to-end test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod acp;
mod acp_login;
mod browser;
mod builtin;
mod checks;
mod claude_code;
mod cleaning;
mod compare;
mod convergence;
mod demo;
mod diagnostics;
mod docs;
mod doctor;
mod executor;
mod handoffs;
mod home;
mod imports;
mod input_files;
mod lifecycle;
mod live_criteria;
mod log;
mod model_server;
mod modes;
mod notify;
mod operator;
mod random_operator;
mod report;
mod safety;
mod screen;
mod settings;
pub mod support;
mod text_layout;
mod timeline;
mod transcript;
mod transcript_view;
mod workspace;
