//! The command line's dealings with the terminal: printing, asking, and opening a screen.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use color_eyre::eyre::Result;
use unicode_width::UnicodeWidthStr;

use super::{bad_input, roles::CastArgs};
use crate::{
    run::{PauseCause, Phase, Role, State, Usd, text},
    settings::{Config, Paths},
    store::{self, RunDir},
};

/// Prints text that may hold an agent's words. A closed pipe or terminal is no reason to stop.
pub fn say(text: impl Display) {
    writeln!(io::stdout(), "{}", text::plain(&text.to_string())).ok();
}

pub fn warn(text: impl Display) {
    writeln!(io::stderr(), "{}", text::plain(&text.to_string())).ok();
}

pub fn say_json(value: &impl serde::Serialize) -> Result<()> {
    // JSON escapes the first set of control characters but not the second, which some terminals obey.
    let escaped =
        |c: char| if c.is_control() && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    let json = serde_json::to_string_pretty(value)?;
    let json = if json.is_ascii() { json } else { json.chars().map(escaped).collect() };
    writeln!(io::stdout(), "{json}").ok();
    Ok(())
}

/// Prints rows in aligned columns; the first row is the heading.
pub fn say_table(rows: &[Vec<String>]) {
    let rows: Vec<Vec<_>> =
        rows.iter().map(|row| row.iter().map(|cell| text::one_line(cell)).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        cells.collect::<String>().trim_end().to_owned()
    };
    say(rows.iter().map(line).collect::<Vec<_>>().join("\n"));
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Only a clear yes counts.
pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn require_screen(instead: &str) -> Result<()> {
    if is_interactive() { Ok(()) } else { Err(bad_input(format!("the screen needs a terminal; {instead}"))) }
}

pub async fn home(paths: &Paths) -> Result<()> {
    require_screen("see `sprintdeck --help` for the commands")?;
    let config = Config::load(paths, None).map_err(bad_input)?;
    let lacking =
        CastArgs::default().role_config(&config, Role::Generator).err().map(|error| format!("{error:#}"));
    crate::tui::home::show(paths, &config, lacking).await
}

pub async fn attach(paths: &Paths, run: RunDir) -> Result<()> {
    require_screen("use `sprintdeck status` or `sprintdeck log --follow`")?;
    let explicit =
        store::JournalReader::open(&run.journal())?.begin()?.setup.config_file.filter(|file| file.exists());
    let config = Config::load(paths, explicit.as_deref()).map_err(bad_input)?;
    crate::tui::attach(paths, &config, run.clone()).await?;
    say(parting(&store::load(&run)?, run.has_engine()).join("\n"));
    Ok(())
}

/// How the run stands, and what to do next.
pub fn parting(state: &State, engine_alive: bool) -> Vec<String> {
    let (id, phase) = (&state.setup.id, state.phase(engine_alive));
    let notional =
        (state.cost.notional > Usd::ZERO).then(|| format!(" ({} of it notional)", state.cost.notional));
    let outcome =
        format!("at a cost of {}{}. {}", state.cost, notional.unwrap_or_default(), state.situation());
    match phase {
        Phase::Running | Phase::Waiting => {
            vec![format!("The run goes on. Come back with: sprintdeck attach --run {id}")]
        }
        Phase::Paused | Phase::Interrupted => {
            let short_of_money = state.pause.as_ref().is_some_and(|pause| pause.cause == PauseCause::Budget);
            let flags = if short_of_money { " --budget USD" } else { "" };
            vec![
                format!("Run {id} is {phase}, {outcome}"),
                format!("To go on: sprintdeck resume --run {id}{flags}"),
            ]
        }
        _ => [format!("Run {id} {phase}, {outcome}")].into_iter().chain(state.result_advice()).collect(),
    }
}
