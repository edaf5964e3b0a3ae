//! The two small overlays: a form that starts a job, and a question that does.

use ratatui::{buffer::Buffer, layout::Rect};

use crate::tui::{
    deck::{
        context::ViewContext,
        effect::{Effect, Job, Overlay, ShellRequest},
    },
    input::Input,
    widgets::{Confirm, Editor, Field, Form, Reply, popup},
};

/// `None` where the form has already said which field is wrong.
pub type Submitted = Option<Result<Job, String>>;
type Submit = Box<dyn Fn(&mut Form, &ViewContext<'_>) -> Submitted>;

pub struct Dialog {
    title: String,
    verb: &'static str,
    form: Form,
    submit: Submit,
    draft: Option<String>,
    docked: bool,
}

impl Dialog {
    pub fn new(
        title: &str,
        verb: &'static str,
        fields: Vec<Field>,
        submit: impl Fn(&mut Form, &ViewContext<'_>) -> Submitted + 'static,
    ) -> Self {
        let (title, form) = (title.to_owned(), Form::new(fields));
        Self { title, verb, form, submit: Box::new(submit), draft: None, docked: false }
    }

    /// What is typed survives Escape. `basis` is whatever the fields were filled from.
    pub fn drafted(self, basis: impl std::fmt::Debug) -> Self {
        Self { draft: Some(format!("{} {basis:?}", self.title)), ..self }
    }

    /// Opens on the field that the operator most likely came to change.
    pub fn focused(mut self, field: usize) -> Self {
        self.form.focus = field;
        self
    }

    pub fn docked(self) -> Self {
        Self { docked: true, ..self }
    }
}

impl Overlay for Dialog {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        let height = self.form.height();
        // A tall form holds prose, which wants longer lines.
        let size = (
            if self.docked {
                u16::MAX
            } else if height > 14 {
                96
            } else {
                72
            },
            height,
        );
        let room = popup(buf, within, size, &self.title, &self.form.keys(self.verb), cx.theme);
        self.form.draw(buf, room, cx.theme);
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        match self.form.input(input) {
            Reply::Cancel => return Effect::Close,
            Reply::External => return Effect::Shell(ShellRequest::Edit(".md")),
            Reply::Submit => match (self.submit)(&mut self.form, cx) {
                Some(Ok(job)) => return Effect::Submit(job),
                Some(Err(error)) => self.form.error = Some(error),
                None => {}
            },
            Reply::Nothing => {}
        }
        Effect::Nothing
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        self.form.editor()
    }

    fn draft_name(&self) -> Option<&str> {
        self.draft.as_deref()
    }

    fn docked_height(&self) -> Option<u16> {
        self.docked.then(|| self.form.height() + 1)
    }
}

type Consent = Box<dyn Fn(&ViewContext<'_>) -> Result<Job, String>>;

pub struct Question {
    confirm: Confirm,
    yes: Consent,
}

impl Question {
    pub fn new(
        title: &str,
        detail: &str,
        verb: &'static str,
        yes: impl Fn(&ViewContext<'_>) -> Result<Job, String> + 'static,
    ) -> Self {
        Self {
            confirm: Confirm { title: title.to_owned(), detail: detail.to_owned(), verb },
            yes: Box::new(yes),
        }
    }
}

impl Overlay for Question {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        self.confirm.draw(buf, within, cx.theme);
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        match Confirm::input(input) {
            Some(true) => (self.yes)(cx).map_or_else(Effect::Refuse, Effect::Submit),
            Some(false) => Effect::Close,
            None => Effect::Nothing,
        }
    }
}
