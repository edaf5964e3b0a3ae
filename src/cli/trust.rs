//! `trust`.

use std::path::PathBuf;

use color_eyre::eyre::Result;

use super::{
    bad_input,
    terminal::{confirm, is_interactive, say},
};
use crate::settings::{Config, Paths, criteria, team::TeamConfig};

#[derive(clap::Args)]
pub struct Args {
    /// The project
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Show it, and do not ask
    #[arg(long, short)]
    yes: bool,
    /// Stop using it
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
}

pub fn run(args: &Args, paths: &Paths) -> Result<()> {
    let file = TeamConfig::locate(&args.dir).ok_or_else(|| {
        bad_input(format!("no repository at {} has a {}", args.dir.display(), Config::TEAM_FILE))
    })?;
    if args.revoke {
        TeamConfig::revoke(paths, &file)?;
        say(format!("{} is no longer used.", file.display()));
        return Ok(());
    }
    let team = TeamConfig::read(&file).map_err(bad_input)?;
    Config::layered(paths, Some(team.config.clone()), None).map_err(bad_input)?;
    team.criteria.as_ref().map(criteria::parse).transpose().map_err(bad_input)?;
    // The config comes last, so that it is on the screen with the question.
    for source in team.criteria.iter().chain([&team.config]) {
        say(format!("── {}\n{}\n", source.path.display(), source.text.trim_end()));
    }
    say("A config can run commands with your rights, send your keys to another address and set your budget.");
    if !args.yes && !is_interactive() {
        return Err(bad_input("it is not trusted yet\nhint: Pass --yes to trust it as shown."));
    }
    if args.yes || confirm("Use it for runs in this project?")? {
        team.trust(paths)?;
        say("It is trusted until it changes.");
    }
    Ok(())
}
