//! The screens: they draw a run's state and turn keys into commands.

pub mod input;
pub mod shell;
mod terminal;
pub mod text;
pub mod widgets;
