//! `report`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr};

use super::{bad_input, target::Target, terminal::say};
use crate::{report, settings::Paths, store};

const EXAMPLES: &str = "\
Examples:
  sprintdeck report --out build.html
  sprintdeck report --markdown | gh pr create --title \"Add CSV export\" --body-file -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write it, or - to print it [default: sprintdeck-ID.html; Markdown is printed]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A pull request's description instead of a page; implied by a FILE that ends in .md
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args, paths: &Paths) -> Result<()> {
    let run = args.target.to_read(paths)?;
    let state = store::load(&run)?;
    let extension = args.out.as_deref().and_then(Path::extension);
    let (text, usual) =
        if args.markdown || extension.is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
            (report::markdown(&run, &state)?, "-".to_owned())
        } else {
            (report::page(&run, &state)?, format!("sprintdeck-{}.html", run.id()))
        };
    let out = args.out.unwrap_or(usual.into());
    if out == Path::new("-") {
        say(text.trim_end());
    } else {
        save(&out, &text)?;
        say(format!("Wrote {}", out.display()));
    }
    Ok(())
}

pub fn save(file: &Path, text: &str) -> Result<()> {
    let written = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text));
    written.wrap_err_with(|| format!("cannot write {}", file.display())).map_err(bad_input)
}
