//! Labelled fields, one below another.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Rect},
    text::{Line, Span},
    widgets::{Paragraph, Widget, Wrap},
};

use super::{
    editor::Editor,
    frame::Hint,
    line::{fit, put, safe},
};
use crate::{
    run::words::inline_hint,
    settings::Theme,
    tui::input::{Input, Key},
};

pub struct Field {
    label: String,
    help: String,
    rows: u16,
    value: Value,
}

enum Value {
    Typed(Box<Editor>),
    Chosen(Vec<String>, usize),
}

impl Field {
    pub fn line(label: &str, text: &str) -> Self {
        Self::new(label, 1, Value::Typed(Editor::line(text).into()))
    }

    pub fn lines(label: &str, text: &str, rows: u16) -> Self {
        Self::new(label, rows, Value::Typed(Editor::lines(text).into()))
    }

    /// Starts on `chosen`, or on the first option if that is none of them.
    pub fn choice(label: &str, options: impl IntoIterator<Item = impl ToString>, chosen: &str) -> Self {
        let options: Vec<_> = options.into_iter().map(|option| option.to_string()).collect();
        let chosen = options.iter().position(|option| option == chosen).unwrap_or(0);
        Self::new(label, 1, Value::Chosen(options, chosen))
    }

    fn new(label: &str, rows: u16, value: Value) -> Self {
        Self { label: label.to_owned(), help: String::new(), rows, value }
    }

    /// Shown below the form while the field has the focus.
    pub fn help(self, help: &str) -> Self {
        Self { help: help.to_owned(), ..self }
    }

    fn input(&mut self, input: &Input) -> bool {
        match &mut self.value {
            Value::Typed(editor) => editor.input(input),
            Value::Chosen(options, chosen) => {
                let step = match (input, input.char()) {
                    (Input::Key(Key::RIGHT), _) | (_, Some('l' | ' ')) => 1,
                    (Input::Key(Key::LEFT), _) | (_, Some('h')) => options.len().saturating_sub(1),
                    _ => return false,
                };
                *chosen = (*chosen + step) % options.len().max(1);
                true
            }
        }
    }

    fn draw(&mut self, buf: &mut Buffer, area: Rect, focused: bool, theme: &Theme) {
        let (options, chosen) = match &mut self.value {
            Value::Typed(editor) => return editor.draw(buf, area, focused, theme),
            Value::Chosen(options, chosen) => (options, *chosen),
        };
        let picked = if focused { theme.key } else { theme.text };
        let option = |(index, name): (usize, &String)| {
            let (mark, style) = if index == chosen { ("● ", picked) } else { ("○ ", theme.faint) };
            [Span::styled(mark, style), safe(name, style), "  ".into()]
        };
        let mut line: Line = options.iter().enumerate().flat_map(option).collect();
        if line.width() > usize::from(area.width) + 2 {
            let place = Span::styled(format!(" ›  {} of {}", chosen + 1, options.len()), theme.faint);
            line = vec![Span::styled("‹ ", theme.faint), safe(&options[chosen], picked), place].into();
        }
        put(buf, area, &line);
    }
}

/// What an input asks of the form's owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Nothing,
    Submit,
    Cancel,
    /// Pass `Form::editor` to the user's own editor.
    External,
}

pub struct Form {
    fields: Vec<Field>,
    pub focus: usize,
    /// Shown below the fields until the next input.
    pub error: Option<String>,
    places: Vec<Rect>,
}

impl Form {
    /// The rows below the fields, for help or an error.
    const NOTE: u16 = 2;

    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, focus: 0, error: None, places: Vec::new() }
    }

    /// What is typed or chosen in a field.
    pub fn text(&self, field: usize) -> String {
        match self.fields.get(field).map(|field| &field.value) {
            Some(Value::Typed(editor)) => editor.text(),
            Some(Value::Chosen(options, chosen)) => options.get(*chosen).cloned().unwrap_or_default(),
            None => String::new(),
        }
    }

    /// Parses a field; a failure moves the focus there and shows why.
    pub fn parse<T>(&mut self, field: usize, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        parse(self.text(field).trim()).map_err(|error| (self.focus, self.error) = (field, Some(error))).ok()
    }

    /// The focused field's editor.
    pub fn editor(&mut self) -> Option<&mut Editor> {
        match &mut self.fields.get_mut(self.focus)?.value {
            Value::Typed(editor) => Some(editor),
            Value::Chosen(..) => None,
        }
    }

    /// The keys that apply now; `verb` says what Enter does.
    pub fn keys<'a>(&self, verb: &'a str) -> Vec<Hint<'a>> {
        let mut keys = vec![("enter", verb), ("esc", "back")];
        keys.extend((self.fields.len() > 1).then_some(("tab", "next field")));
        match self.fields.get(self.focus) {
            Some(Field { value: Value::Chosen(..), .. }) => keys.push(("←→", "choose")),
            Some(Field { rows: 2.., .. }) => keys.extend([("ctrl-j", "new line"), ("ctrl-g", "$EDITOR")]),
            _ => {}
        }
        keys
    }

    pub fn input(&mut self, input: &Input) -> Reply {
        let count = self.fields.len().max(1);
        if matches!(input, Input::Key(_) | Input::Paste(_)) {
            self.error = None;
        }
        if let Input::Click(at) = input {
            self.focus = self.places.iter().position(|place| place.contains(*at)).unwrap_or(self.focus);
        }
        match input {
            _ if input.backs_out() => return Reply::Cancel,
            Input::Key(Key::ENTER | Key::SAVE) => return Reply::Submit,
            Input::Key(Key::EXTERNAL) if self.editor().is_some() => return Reply::External,
            Input::Key(Key::TAB) => self.focus = (self.focus + 1) % count,
            Input::Key(Key::BACK_TAB) => self.focus = (self.focus + count - 1) % count,
            _ if self.fields.get_mut(self.focus).is_some_and(|field| field.input(input)) => {}
            Input::Key(Key::DOWN) => self.focus = (self.focus + 1).min(count - 1),
            Input::Key(Key::UP) => self.focus = self.focus.saturating_sub(1),
            _ => {}
        }
        Reply::Nothing
    }

    /// The rows that it would like. With fewer it closes its gaps, then scrolls.
    pub fn height(&self) -> u16 {
        self.fields.iter().map(|field| field.rows + 1).sum::<u16>() + Self::NOTE
    }

    pub fn draw(&mut self, buf: &mut Buffer, area: Rect, theme: &Theme) {
        let gap = u16::from(area.height >= self.height());
        let [mut room, note] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(Self::NOTE)]).areas(area);
        let labels =
            self.fields.iter().map(|field| Span::raw(&field.label).width()).max().unwrap_or(0) as u16;
        let labels = if labels > 0 { labels + 2 } else { 0 };
        let through_focus = |first: &usize| {
            self.fields.iter().take(self.focus + 1).skip(*first).map(|field| field.rows + gap).sum::<u16>()
        };
        let first = (0..self.focus).find(|first| through_focus(first) <= room.height).unwrap_or(self.focus);
        self.places = vec![Rect::ZERO; first];
        for (index, field) in self.fields.iter_mut().enumerate().skip(first) {
            let (place, focused) =
                (Rect { height: field.rows.min(room.height), ..room }, index == self.focus);
            let [label, value] =
                Layout::horizontal([Constraint::Length(labels), Constraint::Fill(1)]).areas(place);
            let style = if focused { theme.key } else { theme.muted };
            put(buf, label, &fit(safe(&field.label, style), label.width.into()));
            field.draw(buf, value, focused, theme);
            self.places.push(place);
            let used = (field.rows + gap).min(room.height);
            (room.y, room.height) = (room.y + used, room.height - used);
        }
        let said = match (&self.error, self.fields.get(self.focus)) {
            (Some(error), _) => safe(&format!("✗ {}", inline_hint(error)), theme.fail),
            (_, field) => safe(field.map_or("", |field| &field.help), theme.muted),
        };
        Paragraph::new(said).wrap(Wrap { trim: true }).render(note, buf);
    }
}
