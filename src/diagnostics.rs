//! The diagnostic log, which `SPRINTDECK_LOG` turns on.
//!
//! Nothing here redacts, so an event holds only names, numbers and paths: never a key, header, address,
//! argument, or text from a user, a model or a server.

use std::io::{self, IsTerminal};

use tracing_subscriber::{filter::Targets, fmt, fmt::writer::OptionalWriter, prelude::*};

const VARIABLE: &str = "SPRINTDECK_LOG";
const OUR_CRATE: &str = env!("CARGO_CRATE_NAME");

/// Does nothing unless the variable is set.
pub fn init() {
    let Some(setting) = std::env::var_os(VARIABLE).filter(|setting| !setting.is_empty()) else { return };
    let Some(filter) = setting.to_str().and_then(filter) else {
        eprintln!(
            "warning: {VARIABLE} is not a log level or filter, so the diagnostic log is off\n\
             hint: Set it to `debug`, or to a list such as `info,{OUR_CRATE}::model=debug`"
        );
        return;
    };
    let is_terminal = io::stderr().is_terminal();
    let writer = move || OptionalWriter::from((!(is_terminal && screen_is_open())).then(io::stderr));
    let lines = fmt::layer().with_writer(writer).log_internal_errors(false);
    tracing_subscriber::registry().with(filter).with(lines).init();
}

/// Never lets a library's events through: they quote headers, addresses and tool arguments.
fn filter(setting: &str) -> Option<Targets> {
    let asked: Targets = setting.parse().ok()?;
    let ours = asked.iter().all(|(target, _)| target.split("::").next() == Some(OUR_CRATE));
    let default = asked.default_level().map(|level| (OUR_CRATE, level));
    ours.then(|| default.into_iter().chain(&asked).collect())
}

/// Only the full-screen UI puts the terminal in raw mode.
fn screen_is_open() -> bool {
    crossterm::terminal::is_raw_mode_enabled().unwrap_or(true)
}
