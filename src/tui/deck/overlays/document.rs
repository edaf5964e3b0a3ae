//! A whole text to edit: the spec, the plan, the contract or the criteria file.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
};

use super::outline::{self, Fault};
use crate::{
    run::{Command, Contract, Planned, words::inline_hint},
    tui::{
        deck::{
            context::ViewContext,
            effect::{Effect, Job, Overlay, ShellRequest, order},
            page::Page,
        },
        input::{Input, Key},
        widgets::{Editor, popup, put_all},
    },
};

/// A fault on line 0 belongs to no line.
type Save = Box<dyn Fn(&str, &ViewContext<'_>) -> Result<Job, Fault>>;

pub struct Document {
    title: &'static str,
    help: &'static str,
    suffix: &'static str,
    original: String,
    editor: Editor,
    error: Option<String>,
    save: Save,
}

impl Document {
    const REVERT: Key = Key::ctrl('o');

    pub fn new(
        (title, suffix, help): (&'static str, &'static str, &'static str),
        original: String,
        save: impl Fn(&str, &ViewContext<'_>) -> Result<Job, Fault> + 'static,
    ) -> Self {
        let mut editor = Editor::lines(&original);
        editor.go_to_line(1);
        Self { title, help, suffix, original, editor, error: None, save: Box::new(save) }
    }
}

impl Overlay for Document {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        let theme = cx.theme;
        let keys =
            [("ctrl-s", "save"), ("esc", "keep as a draft"), ("ctrl-g", "$EDITOR"), ("ctrl-o", "start over")];
        let room =
            popup(buf, within, (100, within.height.saturating_sub(8).max(20)), self.title, &keys, theme);
        let mut note = Page::new(theme, room.width, true);
        match &self.error {
            Some(error) => note.say(&format!("✗ {}", inline_hint(error)), theme.fail),
            None => note.say(self.help, theme.muted),
        }
        let [text, below] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(2)]).spacing(1).areas(room);
        self.editor.draw(buf, text, true, theme);
        put_all(buf, below, &note.lines);
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        match input {
            _ if input.backs_out() => return Effect::Close,
            Input::Key(Key::EXTERNAL) => return Effect::Shell(ShellRequest::Edit(self.suffix)),
            Input::Key(Self::REVERT) => self.editor.set_text(&self.original),
            Input::Key(Key::SAVE) => match (self.save)(&self.editor.text(), cx) {
                Ok(job) => return Effect::Submit(job),
                Err((0, cause)) => self.error = Some(cause),
                Err((line, cause)) => {
                    self.editor.go_to_line(line);
                    self.error = Some(format!("Line {line}: {cause}"));
                }
            },
            _ => drop(self.editor.input(input)),
        }
        Effect::Nothing
    }

    fn editor(&mut self) -> Option<&mut Editor> {
        Some(&mut self.editor)
    }

    fn draft_name(&self) -> Option<&str> {
        Some(&self.original)
    }
}

pub fn edit_contract(contract: &Contract) -> Document {
    let help = "An item is a line that starts with \"- \", with a \"Check:\" line under it. \
                A new one needs no [id]. Delete an item to remove it.";
    let old = contract.clone();
    Document::new(("Edit the contract", ".md", help), outline::write_contract(contract), move |text, cx| {
        let command = Command::EditContract { gate: cx.gate, contract: outline::read_contract(text, &old)? };
        order(cx, command, "The contract is saved; the gate is still open.").map_err(|cause| (0, cause))
    })
}

/// Changes the plan as it is now, so that a kept draft of one part cannot undo an edit of the other.
fn save_plan(
    cx: &ViewContext<'_>,
    change: impl FnOnce(&mut Planned) -> Result<(), Fault>,
) -> Result<Job, Fault> {
    let mut planned = cx.state.planned().ok_or((0, "there is no plan to edit".to_owned()))?.clone();
    change(&mut planned)?;
    let command = Command::EditPlan { gate: cx.gate, planned };
    order(cx, command, "The plan is saved; the gate is still open.").map_err(|cause| (0, cause))
}

pub fn edit_spec(planned: &Planned) -> Document {
    let about =
        ("Edit the spec", ".md", "Markdown. Every agent reads the edited version from its next step on.");
    Document::new(about, planned.spec.clone(), |text, cx| {
        save_plan(cx, |planned| {
            text.clone_into(&mut planned.spec);
            Ok(())
        })
    })
}

pub fn edit_plan(planned: &Planned, cx: &ViewContext<'_>) -> Document {
    let in_sprints = cx.state.setup.switches.plans_sprints();
    let about = match in_sprints {
        true => (
            "Edit the sprints",
            ".md",
            "\"Sprint:\" starts a sprint, and \"- \" a feature in it. A new sprint or feature needs no [id].",
        ),
        false => (
            "Edit the features",
            ".md",
            "\"- \" starts a feature, and \"Check:\" a step that tests it. A new feature needs no [id].",
        ),
    };
    Document::new(about, outline::write_plan(&planned.plan, in_sprints), move |text, cx| {
        save_plan(cx, |planned| {
            outline::read_plan(text, &planned.plan, in_sprints).map(|plan| planned.plan = plan)
        })
    })
}
