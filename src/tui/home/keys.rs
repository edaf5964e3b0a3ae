//! What each key does on the home screen.

use super::{
    runs::{Entry, Runs},
    start::{Draft, NewRunForm},
};
use crate::{
    run::{OperatorAction, words::as_sentences},
    settings::{Config, Paths},
    tui::{
        input::{Input, Key},
        widgets::{Confirm, Reply},
    },
};

/// The key, its label in the footer, and its line in the help.
pub const KEYS: &[(&str, &str, &str)] = &[
    ("enter", "open", "Open the chosen run; leaving it comes back here"),
    ("n", "new run", "Start a run from a form"),
    ("r", "resume", "Resume a run that is paused, interrupted, stopped or failed"),
    ("c", "compare", "Compare the marked runs"),
    ("x", "delete", "Delete the chosen run, after asking"),
    ("space", "mark", "Mark a run for comparison"),
    ("d", "demo", "Watch a run with a scripted model: no key, no cost"),
    ("?", "help", "Show or hide these keys"),
    ("q", "quit", "Leave; the runs continue"),
];

pub struct Home {
    pub runs: Runs,
    pub lacking: Option<String>,
    pub overlay: Option<Overlay>,
    /// Kept when the form is closed.
    pub draft: Option<Draft>,
    pub notice: Option<Notice>,
}

pub enum Overlay {
    Form,
    Delete { id: String, question: Confirm },
    Comparison { table: String, top: usize, left: usize },
    Help,
}

pub enum Notice {
    Busy(&'static str),
    Done(String),
    Failed(String),
}

/// What an input asks for that takes more than the screen.
pub enum Effect {
    Quit,
    Attach(String),
    Resume(String),
    Demo,
    OpenForm,
    Start(Box<NewRunForm>),
    EditOutside,
    Compare(Vec<String>),
    AskToDelete(String),
    Delete(String),
}

impl Home {
    pub fn new(lacking: Option<String>) -> Self {
        Self {
            runs: Runs::default(),
            lacking: lacking.as_deref().map(as_sentences),
            overlay: None,
            draft: None,
            notice: None,
        }
    }

    pub fn open_form(&mut self, paths: &Paths, config: &Config) {
        self.draft.get_or_insert_with(|| Draft::new(paths, config));
        self.overlay = Some(Overlay::Form);
    }

    pub fn fail(&mut self, error: String) {
        self.notice = Some(Notice::Failed(as_sentences(&error)));
    }

    pub fn input(&mut self, input: &Input) -> Option<Effect> {
        match input {
            Input::Quit => return Some(Effect::Quit),
            Input::Key(_) => self.notice = None,
            _ => {}
        }
        if self.overlay.is_some() {
            return self.overlay_input(input);
        }
        if self.runs.list.input(input, self.runs.entries.len()) {
            return None;
        }
        self.act(input).map_err(|reason| self.fail(reason)).ok()?
    }

    /// An error is the reason why the key does not apply.
    fn act(&mut self, input: &Input) -> Result<Option<Effect>, String> {
        let chosen = self.runs.chosen().ok_or("There is no run yet.");
        match (input, input.char()) {
            (Input::Key(Key::CTRL_C), _) | (_, Some('q')) => return Ok(Some(Effect::Quit)),
            (Input::Key(Key::ENTER), _) => return Ok(Some(Effect::Attach(chosen?.id.clone()))),
            (Input::Key(Key::ESC), _) => self.runs.marked.clear(),
            (_, Some('n')) => return Ok(Some(Effect::OpenForm)),
            (_, Some('d')) => return Ok(Some(Effect::Demo)),
            (_, Some('r')) => return resume(chosen?).map(Some),
            (_, Some('c')) => return Ok(Some(self.compare()?)),
            (_, Some('x')) => return Ok(Some(Effect::AskToDelete(chosen?.id.clone()))),
            (_, Some(' ')) => self.runs.toggle_mark(),
            (_, Some('?')) => self.overlay = Some(Overlay::Help),
            _ => {}
        }
        Ok(None)
    }

    /// One marked run is compared with the chosen one.
    fn compare(&self) -> Result<Effect, &'static str> {
        let mut ids = self.runs.marked.clone();
        if let ([only], Some(chosen)) = (ids.as_slice(), self.runs.chosen())
            && *only != chosen.id
        {
            ids.push(chosen.id.clone());
        }
        if ids.len() < 2 {
            Err("Mark two or more runs with space, then compare them.")
        } else {
            Ok(Effect::Compare(ids))
        }
    }

    fn overlay_input(&mut self, input: &Input) -> Option<Effect> {
        let closes = input.backs_out() || matches!(input.char(), Some('q' | '?'));
        match self.overlay.as_mut()? {
            Overlay::Form => match self.draft.as_mut()?.form.input(input) {
                Reply::Submit => return self.draft.as_mut()?.read().map(|form| Effect::Start(form.into())),
                Reply::External => return Some(Effect::EditOutside),
                Reply::Cancel => self.overlay = None,
                Reply::Nothing => {}
            },
            Overlay::Delete { id, .. } => {
                let effect = Confirm::input(input)?.then(|| Effect::Delete(id.clone()));
                self.overlay = None;
                return effect;
            }
            Overlay::Comparison { .. } | Overlay::Help if closes => self.overlay = None,
            Overlay::Comparison { table, top, left } => match (input, input.char(), input.motion()) {
                (_, _, Some(motion)) => *top = motion.from(*top, table.lines().count(), 10),
                (Input::Key(Key::LEFT), ..) | (_, Some('h'), _) => *left = left.saturating_sub(10),
                (Input::Key(Key::RIGHT), ..) | (_, Some('l'), _) => *left += 10,
                _ => {}
            },
            Overlay::Help => {}
        }
        None
    }
}

fn resume(entry: &Entry) -> Result<Effect, String> {
    entry.view.as_ref()?.actions.check(OperatorAction::Resume)?;
    Ok(Effect::Resume(entry.id.clone()))
}
