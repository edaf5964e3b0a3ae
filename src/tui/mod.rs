//! The screens: they draw a run's state and turn keys into commands.

pub mod deck;
pub mod home;
pub mod input;
pub mod shell;
mod terminal;
pub mod text;
pub mod widgets;

use color_eyre::eyre::Result;

use crate::{
    settings::{Config, Paths},
    store::RunDir,
};

/// Shows one run until the operator leaves, and gives the terminal back.
pub async fn attach(paths: &Paths, config: &Config, run: RunDir) -> Result<()> {
    deck::watch(&mut shell::Shell::open(paths, config)?, paths, config, run).await.map(drop)
}
