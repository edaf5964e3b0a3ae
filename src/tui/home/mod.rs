//! The home screen: every run, and a form for a new one.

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
use super::{deck, shell::Shell, widgets::Confirm};
use crate::{
    control::{self, CheckedRun, ResumeChoices, Supervision},
    report::Comparison,
    run::{text, words::error_text},
    settings::{Config, Paths},
    store::{self, RunDir},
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
                    Err(error) => screen.home.fail(error_text(&error)),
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

    async fn busy<T>(&mut self, doing: &'static str, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.home.notice = Some(Notice::Busy(doing));
        self.draw()?;
        let done = work.await;
        self.home.notice = None;
        done
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<Flow> {
        let paths = self.paths;
        let find = |id: &str| store::find(&paths.data, Some(id));
        match effect {
            Effect::Quit => return Ok(Flow::Leave),
            Effect::Attach(id) => return self.attach(find(&id)?).await,
            Effect::Resume(id) => {
                let run = find(&id)?;
                self.busy("Resuming…", control::resume(paths, &run, &ResumeChoices::default())).await?;
                return self.attach(run).await;
            }
            Effect::Demo => {
                let start = async {
                    CheckedRun::demo(paths, None, false, Supervision::default())
                        .await?
                        .create(paths, None)
                        .await
                };
                let run = self.busy("Starting the demo…", start).await?.detach()?;
                return self.attach(run).await;
            }
            Effect::OpenForm => self.home.open_form(self.paths, self.config),
            Effect::Start(form) => {
                let checked =
                    CheckedRun::new(paths, &form.prompt, &form.folder, form.choices, form.supervision);
                let run = self
                    .busy("Starting…", async { checked.await?.create(paths, None).await })
                    .await?
                    .detach()?;
                (self.home.overlay, self.home.draft) = (None, None);
                return self.attach(run).await;
            }
            Effect::EditOutside => {
                if let Some(editor) = self.home.draft.as_mut().and_then(|draft| draft.form.editor()) {
                    editor.set_text(&self.shell.edit(&editor.text(), ".md").await?);
                }
            }
            Effect::Compare(ids) => {
                let load = |id: &String| find(id).and_then(|run| Ok((run.clone(), store::load(&run)?)));
                let comparison = Comparison::of(&ids.iter().map(load).collect::<Result<Vec<_>>>()?);
                let table = [vec![text::table(&comparison.table())], comparison.notes()].concat().join("\n");
                self.home.overlay = Some(Overlay::Comparison { table, top: 0, left: 0 });
            }
            Effect::AskToDelete(id) => {
                let detail = control::deletion_warning(&find(&id)?).await?;
                let question = Confirm { title: format!("Delete run {id}?"), detail, verb: "delete" };
                self.home.overlay = Some(Overlay::Delete { id, question });
            }
            Effect::Delete(id) => {
                self.busy("Deleting…", async { control::delete(&find(&id)?) }).await?;
                self.home.notice = Some(Notice::Done(format!("Deleted run {id}.")));
            }
        }
        Ok(Flow::Stay)
    }

    async fn attach(&mut self, run: RunDir) -> Result<Flow> {
        self.home.runs.follow(run.id());
        let told_to_quit = deck::watch(&mut self.shell, self.paths, self.config, run).await?;
        self.shell.terminal.set_title("sprintdeck".to_owned())?;
        Ok(if told_to_quit { Flow::Leave } else { Flow::Stay })
    }
}
