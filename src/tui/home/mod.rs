//! The home screen: every run, and a form for a new one. It changes runs only through the command line.

mod detail;
mod draw;
mod keys;
mod rows;
mod runs;
mod start;

use std::time::Duration;

use color_eyre::eyre::Result;
use tokio::time::timeout;

use self::{
    keys::{Effect, Home, Notice, Overlay},
    runs::Scanner,
};
use super::{deck, shell::Shell};
use crate::{
    link::run_cli,
    settings::{Config, Paths},
    store,
};

/// A few runs are read within this, so the first frame has them. Many do not hold it up.
const FIRST_LOOK: Duration = Duration::from_millis(2);

/// `lacking` says what to set up, if no agent can be used yet.
pub async fn show(paths: &Paths, config: &Config, lacking: Option<String>) -> Result<()> {
    let mut scanner = Scanner::start(&paths.data);
    let mut screen = Screen { shell: Shell::open(paths, config)?, home: Home::new(lacking), paths, config };
    if let Ok(runs) = timeout(FIRST_LOOK, scanner.next()).await {
        screen.home.runs.replace(runs?);
    }
    loop {
        screen.draw()?;
        tokio::select! {
            runs = scanner.next() => screen.home.runs.replace(runs?),
            input = screen.shell.next() => if let Some(effect) = screen.home.input(&input?) {
                match screen.carry_out(effect).await {
                    Ok(Flow::Leave) => return Ok(()),
                    Ok(Flow::Stay) => {}
                    Err(error) => screen.home.fail(format!("{error:#}")),
                }
                scanner = Scanner::start(&paths.data);
            },
        }
    }
}

enum Flow {
    Stay,
    Leave,
}

struct Screen<'a> {
    shell: Shell,
    home: Home,
    paths: &'a Paths,
    config: &'a Config,
}

impl Screen<'_> {
    fn draw(&mut self) -> Result<()> {
        self.shell.draw(|buf, theme| self.home.draw(buf, theme))
    }

    async fn run_cli(&mut self, doing: &'static str, args: &[impl AsRef<std::ffi::OsStr>]) -> Result<String> {
        self.home.notice = Some(Notice::Busy(doing));
        self.draw()?;
        let printed = run_cli(args).await;
        self.home.notice = None;
        printed
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<Flow> {
        match effect {
            Effect::Quit => return Ok(Flow::Leave),
            Effect::Attach(id) => return self.attach(&id).await,
            Effect::Resume(id) => {
                self.run_cli("Resuming…", &["resume", "--detach", "--run", &id]).await?;
                return self.attach(&id).await;
            }
            Effect::Demo => {
                let id = self.run_cli("Starting the demo…", &["demo", "--detach"]).await?;
                return self.attach(&id).await;
            }
            Effect::OpenForm => self.home.open_form(self.paths, self.config),
            Effect::Start(args) => {
                let id = self.run_cli("Starting…", &args).await?;
                (self.home.overlay, self.home.draft) = (None, None);
                return self.attach(&id).await;
            }
            Effect::EditOutside => {
                if let Some(editor) = self.home.draft.as_mut().and_then(|draft| draft.form.editor()) {
                    editor.set_text(&self.shell.edit(&editor.text(), ".md").await?);
                }
            }
            Effect::Compare(ids) => {
                let table = self.run_cli("Comparing…", &[vec!["compare".to_owned()], ids].concat()).await?;
                self.home.overlay = Some(Overlay::Comparison { table, top: 0, left: 0 });
            }
            Effect::Delete(id) => {
                self.run_cli("Deleting…", &["delete", "--yes", "--run", &id]).await?;
                self.home.notice = Some(Notice::Done(format!("Deleted run {id}.")));
            }
        }
        Ok(Flow::Stay)
    }

    async fn attach(&mut self, id: &str) -> Result<Flow> {
        let run = store::find(&self.paths.data, Some(id))?;
        self.home.runs.follow(id);
        let told_to_quit = deck::watch(&mut self.shell, self.paths, self.config, run).await?;
        self.shell.terminal.set_title("sprintdeck".to_owned())?;
        Ok(if told_to_quit { Flow::Leave } else { Flow::Stay })
    }
}
