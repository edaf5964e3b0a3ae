//! Every end-to-end test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod acp;
mod acp_login;
mod app_model;
mod briefs;
mod browser;
mod browser_tools;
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
mod effort;
mod estimates;
mod follow_up;
mod handoffs;
mod home;
mod imports;
mod input_files;
mod instructions;
mod lanes;
mod lifecycle;
mod live_criteria;
mod log;
#[cfg(target_os = "macos")]
mod macos;
mod model_server;
mod modes;
mod notify;
mod operator;
mod overlap;
mod parallel;
mod project_check;
mod proof;
mod random_operator;
mod report;
mod repositories;
mod safety;
#[cfg(target_os = "linux")]
mod sandbox;
mod screen;
mod scripts;
mod settings;
pub mod support;
mod text_layout;
mod timeline;
mod transcript;
mod transcript_view;
mod upgrades;
mod wasted_requests;
mod wheel;
mod workspace;
