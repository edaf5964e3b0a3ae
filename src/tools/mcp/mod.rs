//! MCP servers as tools, and the one that gives an agent a browser.

mod browser;
mod browser_use;
mod client;
pub mod retired_tools;

pub use browser::{BROWSERS, Browser, PACKAGE, SCRIPT_MODULES, VERSION, check_browser, find_browser};
pub use browser_use::worked_on_a_page;
pub use client::{START_LIMIT, Servers, grants, read_content};
