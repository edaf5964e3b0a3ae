//! The run's screenshots, in the terminal or in the system's own viewer.

use std::{path::PathBuf, process::Stdio};

use color_eyre::eyre::{Result, WrapErr};
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Rect, Size},
    style::Color,
    widgets::Widget,
};
use ratatui_image::{FilterType, Image, Resize, picker::Picker, protocol::Protocol};
use tokio::sync::oneshot;

use crate::{
    run::{State, Step, words::error_line},
    settings::{Colours, nearest_indexed},
    tui::{
        deck::{
            context::ViewContext,
            effect::{Effect, Overlay, ShellRequest, done},
        },
        input::{Input, Key},
        widgets::{fit, popup, put, safe},
    },
};

pub struct Picture {
    index: usize,
    picker: Picker,
    colours: Colours,
    /// Which screenshot was last asked for and at what size, and where it will arrive.
    asked: Option<(usize, Size, oneshot::Receiver<Result<Protocol>>)>,
    /// The error is what to say in its place.
    image: Result<Protocol, String>,
}

fn screenshots(state: &State) -> Vec<(&Step, &String)> {
    state.steps.iter().flat_map(|step| step.screenshots.iter().map(move |name| (step, name))).collect()
}

impl Picture {
    /// Opens on `name`, or else on the latest screenshot that an open finding points to, or else the latest.
    pub fn new(name: Option<&str>, cx: &ViewContext<'_>) -> Self {
        let all = screenshots(cx.state);
        let mut evidence = cx.facts.findings.iter().rev().filter(|entry| entry.is_open());
        let name = name.or_else(|| evidence.find_map(|entry| entry.finding.screenshot.as_deref()));
        Self {
            index: all
                .iter()
                .position(|(_, known)| Some(known.as_str()) == name)
                .unwrap_or(all.len().saturating_sub(1)),
            // The terminal is asked what it can show only now, since its answer takes a round trip.
            picker: Picker::from_query_stdio().unwrap_or_else(|_| Picker::halfblocks()),
            colours: Colours::from_env(),
            asked: None,
            image: Err(String::new()),
        }
    }

    /// Decoding takes longer than a frame may, so it happens on another thread.
    fn load(&mut self, file: PathBuf, size: Size, cx: &ViewContext<'_>) {
        if self.asked.as_ref().is_none_or(|(index, old, _)| (*index, *old) != (self.index, size)) {
            let (sender, arriving) = oneshot::channel();
            let (picker, wake) = (self.picker.clone(), cx.wake.clone());
            let decode = move || -> Result<Protocol> {
                let image = image::ImageReader::open(&file)?.with_guessed_format()?.decode()?;
                Ok(picker.new_protocol(image, size, Resize::Fit(Some(FilterType::Triangle)))?)
            };
            tokio::task::spawn_blocking(move || sender.send(decode()).map(|()| wake()).is_ok());
            (self.asked, self.image) =
                (Some((self.index, size, arriving)), Err("Reading the screenshot…".to_owned()));
        }
        if let Some(Ok(image)) = self.asked.as_mut().map(|(.., arriving)| arriving.try_recv()) {
            self.image =
                image.map_err(|error| format!("Cannot show this screenshot: {}", error_line(&error)));
        }
    }

    fn paint(&self, image: &Protocol, buf: &mut Buffer, room: Rect) {
        let place =
            room.centered(Constraint::Length(image.size().width), Constraint::Length(image.size().height));
        Image::new(image).render(place, buf);
        for position in place.positions().filter(|_| self.colours == Colours::Indexed) {
            let cell = &mut buf[position];
            for colour in [&mut cell.fg, &mut cell.bg] {
                if let Color::Rgb(r, g, b) = *colour {
                    *colour = nearest_indexed([r, g, b]);
                }
            }
        }
    }
}

fn open_outside(file: PathBuf) -> Effect {
    let program = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = tokio::process::Command::new(program);
    command.arg(&file).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    match command.spawn().wrap_err_with(|| format!("cannot open {} with {program}", file.display())) {
        Ok(_) => Effect::Start(done(format!("Passed to {program}: {}", file.display()))),
        Err(error) => Effect::Refuse(error_line(&error)),
    }
}

impl Overlay for Picture {
    fn draw(&mut self, buf: &mut Buffer, within: Rect, cx: &ViewContext<'_>) {
        let all = screenshots(cx.state);
        let Some((step, name)) = all.get(self.index) else { return };
        let shows = cx.facts.findings.iter().find(|entry| entry.finding.screenshot.as_ref() == Some(name));
        let caption = shows.map_or(step.label(), |entry| entry.finding.title.clone());
        let title = format!("Screenshot {} of {} · {caption}", self.index + 1, all.len());
        let keys =
            [("←→", "other screenshots"), ("o", "open outside"), ("y", "copy the path"), ("esc", "back")];
        let room = popup(buf, within, (u16::MAX, u16::MAX), &title, &keys, cx.theme);
        if room.is_empty() {
            return;
        }
        self.load(cx.run.evidence().join(name), room.as_size(), cx);
        let said = match &self.image {
            Ok(Protocol::Halfblocks(_)) if self.colours == Colours::None => {
                "A picture needs colour here; press o."
            }
            Ok(image) => return self.paint(image, buf, room),
            Err(said) => said,
        };
        put(buf, room, &fit(safe(said, cx.theme.muted), room.width.into()));
    }

    fn input(&mut self, input: &Input, cx: &ViewContext<'_>) -> Effect {
        let all = screenshots(cx.state);
        let Some(file) = all.get(self.index).map(|(_, name)| cx.run.evidence().join(name)) else {
            return Effect::Close;
        };
        match (input, input.char()) {
            (Input::Key(Key::LEFT), _) | (_, Some('h')) => self.index = self.index.saturating_sub(1),
            (Input::Key(Key::RIGHT), _) | (_, Some('l')) => self.index = (self.index + 1).min(all.len() - 1),
            (_, Some('o')) => return open_outside(file),
            (_, Some('y')) => return Effect::Shell(ShellRequest::Copy(file.display().to_string())),
            (Input::Key(Key::ESC | Key::CTRL_C), _) | (_, Some('q' | 'v')) => {
                return Effect::Shell(ShellRequest::Wipe);
            }
            _ => {}
        }
        Effect::Nothing
    }
}
