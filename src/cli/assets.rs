//! `assets`, `config` and `completions`: the files that a user can take and make their own.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use clap_complete::Shell;
use color_eyre::eyre::{Result, ensure};

use strum::VariantArray;

use super::{
    bad_input,
    terminal::{say, say_table},
};
use crate::settings::{
    AssetKind, Colours, Config, ModelInfo, Paths, Prompts, Theme, criteria, write_atomically,
};

const EXAMPLES: &str = "\
Examples:
  sprintdeck assets
  sprintdeck assets show criteria/software > my-criteria.toml
  sprintdeck assets copy prompts/grade themes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(Subcommand)]
enum Verb {
    /// List the prompts, criteria and themes, and say which are yours
    List,
    /// Print a built-in file
    Show {
        /// Such as prompts/build
        name: String,
    },
    /// Copy built-in files into your config folder, where they take the place of the originals
    Copy {
        /// Such as prompts/build, or prompts for all of them
        #[arg(required = true)]
        names: Vec<String>,
        /// Replace copies that you have changed
        #[arg(long)]
        force: bool,
    },
}

pub fn run(args: Args, paths: &Paths) -> Result<()> {
    match args.verb.unwrap_or(Verb::List) {
        Verb::List => list(paths),
        Verb::Show { name } => show(&name).map_err(bad_input)?,
        Verb::Copy { names, force } => copy(&names, force, paths).map_err(bad_input)?,
    }
    Ok(())
}

fn list(paths: &Paths) {
    let mut rows = vec![vec!["NAME".to_owned(), "IN USE".to_owned()]];
    for kind in AssetKind::VARIANTS {
        for name in kind.names(paths) {
            let file = kind.user_file(paths, &name);
            let used = if file.exists() { file.display().to_string() } else { "built-in".to_owned() };
            rows.push(vec![format!("{kind}/{name}"), used]);
        }
    }
    say_table(&rows);
}

/// The built-in files that `wanted` names, as one file or as a folder.
fn matching(wanted: &str) -> Result<Vec<(AssetKind, &'static str, &'static str)>> {
    let named = |(kind, name, _): &(AssetKind, &str, &str)| {
        Path::new(kind.into_str()).join(name).starts_with(wanted.trim_end_matches(kind.extension()))
    };
    let all =
        AssetKind::VARIANTS.iter().flat_map(|kind| kind.built_ins().map(|(name, text)| (*kind, name, text)));
    let found: Vec<_> = all.filter(named).collect();
    ensure!(
        !found.is_empty(),
        "nothing built in is called {wanted:?}\nhint: `sprintdeck assets` lists the names."
    );
    Ok(found)
}

fn show(wanted: &str) -> Result<()> {
    let found = matching(wanted)?;
    ensure!(found.len() == 1, "{wanted} is a folder\nhint: `sprintdeck assets` lists its files.");
    found.iter().for_each(|(.., text)| say(text.trim_end()));
    Ok(())
}

fn copy(names: &[String], force: bool, paths: &Paths) -> Result<()> {
    let found = names.iter().map(|name| matching(name)).collect::<Result<Vec<_>>>()?;
    let files: Vec<_> =
        found.concat().into_iter().map(|(kind, name, text)| (kind.user_file(paths, name), text)).collect();
    place(&files, force)
}

/// Writes all of the files or, if that would lose someone's changes, none.
fn place(files: &[(PathBuf, &str)], force: bool) -> Result<()> {
    for (file, text) in files {
        let changed = file.exists() && std::fs::read(file).ok().as_deref() != Some(text.as_bytes());
        ensure!(
            force || !changed,
            "{} has changes of yours\nhint: Pass --force to replace it.",
            file.display()
        );
    }
    for (file, text) in files {
        write_atomically(file, text)?;
        say(format!("Wrote {}", file.display()));
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct ConfigArgs {
    #[command(subcommand)]
    verb: Option<ConfigVerb>,
}

#[derive(Subcommand)]
enum ConfigVerb {
    /// Check your config, prompts, criteria and themes, and say where they are
    Check {
        /// A config file that overrides your own, as `run --config` does
        file: Option<PathBuf>,
    },
    /// Write a commented config.toml to start from
    Init {
        /// Replace the one that you have
        #[arg(long)]
        force: bool,
    },
    /// Print that starter config
    Sample,
}

pub fn config(args: ConfigArgs, paths: &Paths) -> Result<()> {
    match args.verb.unwrap_or(ConfigVerb::Check { file: None }) {
        ConfigVerb::Check { file } => check(paths, file.as_deref()).map_err(bad_input)?,
        ConfigVerb::Init { force } => {
            place(&[(paths.config_file(), Config::STARTER)], force).map_err(bad_input)?
        }
        ConfigVerb::Sample => say(Config::STARTER.trim_end()),
    }
    Ok(())
}

fn check(paths: &Paths, explicit: Option<&Path>) -> Result<()> {
    let config = Config::load(paths, explicit)?;
    Prompts::load(paths)?;
    for name in AssetKind::Criteria.user_names(paths).iter().chain(&config.criteria) {
        criteria::resolve(paths, name)?;
    }
    for name in AssetKind::Themes.user_names(paths).iter().chain(&config.theme) {
        Theme::load(paths, name, Colours::from_env())?;
    }
    let absent =
        if paths.config_file().exists() { "" } else { " (none yet; `sprintdeck config init` writes one)" };
    say(format!("Config: {}{absent}", paths.config_file().display()));
    say(format!("Runs:   {}", crate::store::RunDir::all_in(&paths.data).display()));
    say(format!("Prices: as of {}, but for those in your config", ModelInfo::catalogue_date()));
    say("The config, prompts, criteria and themes are in order.");
    Ok(())
}

const COMPLETION_EXAMPLES: &str = "\
Examples:
  sprintdeck completions bash > ~/.local/share/bash-completion/completions/sprintdeck
  sprintdeck completions zsh > ~/.zfunc/_sprintdeck
  sprintdeck completions fish > ~/.config/fish/completions/sprintdeck.fish";

#[derive(clap::Args)]
#[command(after_help = COMPLETION_EXAMPLES)]
pub struct CompletionArgs {
    shell: Shell,
}

pub fn completions(args: &CompletionArgs, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    say(String::from_utf8(script)?.trim_end());
    Ok(())
}
