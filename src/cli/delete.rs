//! `delete`.

use color_eyre::eyre::Result;

use super::{
    bad_input,
    target::Target,
    terminal::{confirm, is_interactive, say},
};
use crate::{control, run::text::one_line, settings::Paths};

#[derive(clap::Args)]
pub struct Args {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_change(paths)?;
    // With --yes the warning is not shown, and only a live run is refused.
    if !args.yes || run.has_engine() {
        let warning = control::deletion_warning(&run).await?;
        if !args.yes && !is_interactive() {
            return Err(bad_input(format!("{warning}\nhint: Pass --yes to delete it.")));
        }
        if !args.yes && !confirm(&format!("{} Delete it?", one_line(&warning)))? {
            return Ok(());
        }
    }
    control::delete(&run)?;
    say(format!("Deleted run {}.", run.id()));
    Ok(())
}
