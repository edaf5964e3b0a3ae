//! `delete`.

use color_eyre::eyre::{Result, WrapErr};

use super::{
    bad_input,
    target::Target,
    terminal::{confirm, is_interactive, say},
};
use crate::{run::text::one_line, sandbox::remove_tree, settings::Paths, store};

#[derive(clap::Args)]
pub struct Args {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_change(paths)?;
    let id = run.id();
    let _lock = run
        .lock()?
        .ok_or_else(|| bad_input(format!("run {id} is live; first: sprintdeck stop --run {id}")))?;
    let stakes = match store::summary(&run) {
        Ok(summary) if summary.undelivered => {
            format!("Run {id} ({}) has undelivered work, which will be lost.", summary.title)
        }
        Ok(summary) => {
            format!("Run {id} ({}) has nothing undelivered, and its project is not touched.", summary.title)
        }
        Err(_) => format!("Run {id} cannot be read, so it may have undelivered work."),
    };
    if !args.yes && !is_interactive() {
        return Err(bad_input(format!("{stakes} Pass --yes to delete it.")));
    }
    if args.yes || confirm(&format!("{} Delete it?", one_line(&stakes)))? {
        remove_tree(run.path()).wrap_err_with(|| format!("cannot delete {}", run.path().display()))?;
        say(format!("Deleted run {id}."));
    }
    Ok(())
}
