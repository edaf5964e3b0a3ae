//! The engine's process.

pub mod notify;
