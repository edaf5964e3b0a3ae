//! The difference between two commits of the run.

use std::path::PathBuf;

use color_eyre::eyre::Result;
use ratatui::{buffer::Buffer, layout::Rect, widgets::Widget};
use tokio::sync::oneshot;

use crate::{
    run::{
        Step,
        words::{error_line, short},
    },
    tui::{
        deck::{
            context::ViewContext,
            effect::{Effect, Overlay},
            viewer::Viewer,
        },
        input::Input,
        text::DiffView,
        widgets::{popup, put, safe, scrollbar},
    },
    workspace,
};

pub struct Diff {
    title: String,
    arriving: oneshot::Receiver<Result<String>>,
    /// The error is what to say in its place.
    view: Result<DiffView, String>,
    /// The path to open at.
    file: Option<String>,
}

impl Diff {
    pub fn of_round(step: &Step, cx: &ViewContext<'_>) -> Option<Self> {
        let name = format!("Diff of {} {}, round {}", cx.unit(), step.sprint_number, step.task.round);
        Some(Self::between(&name, cx.state.round_base(step)?, &step.commit, cx))
    }

    pub fn between(name: &str, from: &str, to: &str, cx: &ViewContext<'_>) -> Self {
        let title = format!("{name} · {} → {}", short(from), short(to));
        let (sender, arriving) = oneshot::channel();
        let (run, from, to, wake) =
            (PathBuf::from(cx.run.path()), from.to_owned(), to.to_owned(), cx.wake.clone());
        tokio::spawn(async move {
            if sender.send(workspace::diff(&run, &from, &to).await).is_ok() {
                wake();
            }
        });
        Self { title, arriving, view: Err("Reading the diff…".to_owned()), file: None }
    }

    pub fn at_file(self, path: &str) -> Self {
        Self { file: Some(path.to_owned()), ..self }
    }
}

impl Overlay for Diff {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        match self.arriving.try_recv() {
            Ok(Ok(diff)) if diff.is_empty() => self.view = Err("No file differs.".to_owned()),
            Ok(Ok(diff)) => {
                let mut view = DiffView::new(diff, cx.wake.clone());
                self.file.iter().for_each(|path| view.show_file(path));
                self.view = Ok(view);
            }
            Ok(Err(error)) => self.view = Err(error_line(&error)),
            Err(_) => {}
        }
        let about = self.view.as_ref().map(|view| format!(" · {}", view.summary())).unwrap_or_default();
        let keys = [
            ("esc", "back"),
            ("↑↓", "scroll"),
            ("[ ]", "file"),
            ("f", "lock files"),
            ("/", "search"),
            ("y", "copy"),
        ];
        let room =
            popup(buf, within, (u16::MAX, u16::MAX), &format!("{}{about}", self.title), &keys, cx.theme);
        match &mut self.view {
            Ok(view) if !room.is_empty() => {
                view.update(room.as_size(), cx.theme);
                (&*view).render(room, buf);
                let (top, total) = view.position();
                scrollbar(buf, room, top, total, cx.theme);
            }
            Ok(_) => {}
            Err(said) => put(buf, room, &safe(said, cx.theme.muted).into()),
        }
    }

    fn input(&mut self, input: &Input, _: &ViewContext<'_>) -> Effect {
        match (input.char(), &mut self.view) {
            (Some('q' | 'd'), _) => return Effect::Close,
            (Some(key @ ('[' | ']')), Ok(view)) => view.next_file(key == ']'),
            (Some('f'), Ok(view)) => view.toggle_generated(),
            _ if input.backs_out() => return Effect::Close,
            _ => {}
        }
        Effect::Nothing
    }

    fn viewer(&mut self) -> Option<&mut dyn Viewer> {
        Some(self.view.as_mut().ok()?)
    }
}
