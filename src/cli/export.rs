//! `export`.

use std::path::PathBuf;

use color_eyre::eyre::Result;

use super::{target::Target, terminal::say, timeline::handoff};
use crate::{settings::Paths, store};

#[derive(clap::Args)]
pub struct Args {
    /// A step's number or a commit, from `timeline`
    #[arg(value_name = "STEP|COMMIT")]
    step: String,
    /// A new or empty folder
    #[arg(long)]
    dir: PathBuf,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: &Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_read(paths)?;
    let state = store::load(&run)?;
    say(crate::control::export(&run, handoff(&state, &args.step)?, &args.dir).await?);
    Ok(())
}
