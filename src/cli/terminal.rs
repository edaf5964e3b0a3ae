//! Terminal I/O for the command line: printing, asking, and opening a screen.

use std::{
    fmt::Display,
    fs::File,
    io::{self, IsTerminal, Write},
};

use color_eyre::eyre::Result;

use super::bad_input;
use crate::{
    control::RoleChoices,
    link::{self, Follower},
    run::{Command, OperatorAction, Phase, Role, State, text, words::error_text},
    settings::{Config, Paths, text_from},
    store::{self, RunDir},
};

/// Prints text that may hold an agent's text. A closed pipe or terminal is no reason to stop.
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
    say(text::table(rows));
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Takes what was piped in. Keys then come from the terminal, if there is one.
pub fn read_input(limit: u64) -> Result<String> {
    let text = text_from(io::stdin(), "standard input", limit).map_err(bad_input)?;
    if let Ok(terminal) = File::options().read(true).write(true).open("/dev/tty") {
        rustix::stdio::dup2_stdin(terminal)?;
    }
    Ok(text)
}

/// Only a clear yes counts.
pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn require_screen(instead: &str) -> Result<()> {
    if is_interactive() {
        Ok(())
    } else {
        Err(bad_input(format!("the screen needs a terminal\nhint: {instead}")))
    }
}

pub async fn home(paths: &Paths) -> Result<()> {
    require_screen("See `sprintdeck --help` for the commands.")?;
    let config = Config::load(paths, None).map_err(bad_input)?;
    let lacking =
        RoleChoices::default().role_config(&config, Role::Generator).err().map(|error| error_text(&error));
    crate::tui::home::show(paths, &config, lacking).await
}

pub async fn attach(paths: &Paths, run: RunDir) -> Result<()> {
    require_screen("Use `sprintdeck status` or `sprintdeck log --follow`.")?;
    let mut setup = store::JournalReader::open(&run.journal())?.begin()?.setup;
    setup.config_file.take_if(|file| !file.exists());
    let config = Config::of_run(paths, &setup).map_err(bad_input)?;
    crate::tui::attach(paths, &config, run.clone()).await?;
    say(exit_summary(&store::load(&run)?, run.has_engine()).join("\n"));
    Ok(())
}

/// How the run stands, and what to do next.
pub fn exit_summary(state: &State, engine_alive: bool) -> Vec<String> {
    let view = state.view(engine_alive);
    let (id, phase) = (&view.id, view.state);
    let parts = view.cost.parts().map(|(usd, kind)| format!(" ({usd} of it {kind})"));
    let outcome = format!("at a cost of {}{}. {}", view.cost, parts.collect::<String>(), view.situation);
    let mut lines = match phase {
        Phase::Running | Phase::Waiting => {
            return vec![format!("The run continues. Come back with: sprintdeck attach --run {id}")];
        }
        Phase::Paused | Phase::Interrupted => vec![format!("Run {id} is {phase}, {outcome}")],
        _ => [format!("Run {id} {phase}, {outcome}")].into_iter().chain(state.result_advice()).collect(),
    };
    lines.splice(1..1, view.proof.map(|proof| format!("Proof: {proof}.")).filter(|_| view.ending.is_some()));
    lines.extend(view.hint().map(|hint| format!("hint: {hint}")));
    let resume = format!("sprintdeck resume --run {id}");
    lines.extend(match view.actions.suggested.first() {
        Some(OperatorAction::Resume) => Some(format!("To continue: {resume}")),
        Some(OperatorAction::RaiseBudget) => Some(format!("To continue: {resume} --budget USD")),
        Some(OperatorAction::AddRounds) => {
            Some(format!("For more rounds: {resume} --max-rounds {}", view.max_rounds + 3))
        }
        Some(OperatorAction::Continue) => {
            Some(format!("For more: sprintdeck continue --run {id} \"What to change\""))
        }
        _ => None,
    });
    lines
}

/// Sends a command, and says so if the run will not act on it until it is resumed.
pub async fn tell(follower: &mut Follower, command: Command, done: &str) -> Result<()> {
    link::send(&follower.run, command).await?;
    follower.catch_up(|_, _| {})?;
    match follower.state.pause() {
        Some(_) => say(format!("{done} The run waits for: sprintdeck resume --run {}", follower.run.id())),
        None => say(done),
    }
    Ok(())
}
