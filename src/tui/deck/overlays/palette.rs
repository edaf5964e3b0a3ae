//! Finds an action by its name. A disabled one says why.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::Span,
};

use crate::tui::{
    deck::{
        action::Action,
        availability,
        context::ViewContext,
        effect::{Effect, Overlay},
    },
    input::{Input, Key},
    widgets::{Editor, List, fit, popup, put, safe, spread},
};

pub struct Palette {
    editor: Editor,
    list: List,
}

impl Palette {
    pub fn new() -> Self {
        Self { editor: Editor::line("").placeholder("Type to find a command"), list: List::default() }
    }

    /// Those that start with what was typed come first.
    fn matches(&self) -> Vec<Action> {
        let typed = self.editor.text().to_lowercase();
        let name = |action: &Action| format!("{} {}", action.hint(), action.about()).to_lowercase();
        let mut found: Vec<_> = Action::all()
            .filter(|action| typed.split_whitespace().all(|word| name(action).contains(word)))
            .collect();
        found.sort_by_key(|action| !name(action).starts_with(typed.trim()));
        found
    }
}

impl Overlay for Palette {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        let (theme, found) = (cx.theme, self.matches());
        let room = popup(
            buf,
            within,
            (62, 16),
            "Commands",
            &[("enter", "run"), ("↑↓", "choose"), ("esc", "back")],
            theme,
        );
        let [typed, rows, note] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
                .spacing(1)
                .areas(room);
        self.editor.draw(buf, typed, true, theme);
        self.list.draw(buf, rows, found.len(), theme, |index, width| {
            let action = found[index];
            let [text, key] = if availability::check(action, cx).is_ok() {
                [theme.text, theme.key]
            } else {
                [theme.faint; 2]
            };
            spread(Span::styled(action.about(), text), Span::styled(action.key() + " ", key), width)
        });
        let said = match found.get(self.list.chosen) {
            Some(action) => availability::check(*action, cx).err().map(|why| format!("Disabled: {why}.")),
            None => Some("No command has these words.".to_owned()),
        };
        put(buf, note, &fit(safe(&said.unwrap_or_default(), theme.warn), note.width.into()));
    }

    fn input(&mut self, input: &Input, _: &ViewContext<'_>) -> Effect {
        let found = self.matches();
        match input {
            _ if input.backs_out() => return Effect::Close,
            Input::Key(Key::ENTER) => {
                return found.get(self.list.chosen).map_or(Effect::Nothing, |action| Effect::Act(*action));
            }
            _ if input.char().is_none() && self.list.input(input, found.len()) => {}
            _ if self.editor.input(input) => self.list.chosen = 0,
            _ => {}
        }
        Effect::Nothing
    }
}
