//! MCP servers as tools, and the one that gives an agent a browser.

mod browser;
mod client;

pub use browser::{browser_server, check_browser, worked_on_a_page};
pub use client::{CallResult, START_LIMIT, Servers, grants, read_content};
