//! What every screen runs in: the terminal, the theme, input, signals and `$EDITOR`.

use std::{
    io::{self, Write},
    os::fd::AsFd,
    process::ExitStatus,
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr, ensure};
use futures_util::future::OptionFuture;
use ratatui::buffer::Buffer;
use rustix::process;
use tokio::{
    io::Interest,
    net::unix::pipe::Receiver,
    signal::unix::{Signal, SignalKind, signal},
};

use super::{
    input::{Input, Key},
    terminal::{Terminal, release},
};
use crate::{
    run::{text::without_bom, words::error_line},
    settings::{AssetKind, Colours, Config, Paths, Theme, Watch, editor, watch},
};

pub struct Shell {
    pub terminal: Terminal,
    pub theme: Theme,
    /// Why the theme's file cannot be used; the last good theme stays.
    pub theme_fault: Option<String>,
    theme_name: String,
    themes: Option<Watch>,
    paths: Paths,
    /// Only tells when there is input. Crossterm does the reading.
    keyboard: Receiver,
    resized: Signal,
    suspended: Signal,
    interrupted: Signal,
    terminated: Signal,
    hung_up: Signal,
}

impl Shell {
    pub fn open(paths: &Paths, config: &Config) -> Result<Self> {
        let theme_name = config.theme.as_deref().unwrap_or(Theme::DEFAULT).to_owned();
        Ok(Self {
            theme: Theme::load(paths, &theme_name, Colours::from_env())?,
            theme_fault: None,
            theme_name,
            // A system that is out of watches loses only the live reload.
            themes: watch(&AssetKind::Themes.folder(paths)).ok(),
            paths: paths.clone(),
            resized: signal(SignalKind::window_change())?,
            suspended: signal(SignalKind::from_raw(libc::SIGTSTP))?,
            interrupted: signal(SignalKind::interrupt())?,
            terminated: signal(SignalKind::terminate())?,
            hung_up: signal(SignalKind::hangup())?,
            terminal: Terminal::open()?,
            keyboard: Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?,
        })
    }

    /// Draws a whole frame. The buffer's `area` is the screen, which can be as small as nothing.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer, &Theme)) -> Result<()> {
        self.terminal.paint(self.terminal.shown().area, self.theme.base, |buf| paint(buf, &self.theme))?;
        self.terminal.flush()
    }

    /// Sleeps until there is something to act on. Safe to cancel.
    pub async fn next(&mut self) -> Result<Input> {
        tokio::select! {
            biased;
            _ = self.hung_up.recv() => return Ok(Input::Quit),
            _ = self.terminated.recv() => return Ok(Input::Quit),
            _ = self.interrupted.recv() => return Ok(Input::Quit),
            _ = self.suspended.recv() => self.suspend()?,
            _ = self.resized.recv() => self.terminal.start_afresh()?,
            Some(()) = OptionFuture::from(self.themes.as_mut().map(Watch::changed)) => self.reload_theme(),
            input = typed(&self.keyboard) => match input? {
                Input::Key(key) if key == Key::ctrl('z') => self.suspend()?,
                Input::Key(key) if key == Key::ctrl('l') => self.terminal.start_afresh()?,
                input => return Ok(input),
            },
        }
        Ok(Input::Redraw)
    }

    fn reload_theme(&mut self) {
        let loaded = Theme::load(&self.paths, &self.theme_name, Colours::from_env());
        self.theme_fault = loaded.map(|theme| self.theme = theme).err().map(|error| error_line(&error));
    }

    /// Changes to the next theme until the program ends, and returns its name.
    pub fn next_theme(&mut self) -> &str {
        let names = AssetKind::Themes.names(&self.paths);
        let next = names.iter().find(|name| **name > self.theme_name).or(names.first());
        self.theme_name = next.cloned().unwrap_or_default();
        self.reload_theme();
        &self.theme_name
    }

    fn suspend(&mut self) -> Result<()> {
        release();
        stop_until_continued()?;
        self.terminal.take()
    }

    /// Hands `text` to `$VISUAL` or `$EDITOR` in a file ending in `suffix`, and returns what was saved.
    pub async fn edit(&mut self, text: &str, suffix: &str) -> Result<String> {
        let file = tempfile::Builder::new().prefix("sprintdeck-").suffix(suffix).tempfile()?;
        std::fs::write(&file, format!("{}\n", text.trim_end()))?;
        let exit = self.lend_terminal(editor(file.path())?, "").await?;
        ensure!(exit.success(), "the editor ended with {exit}, so the text is as it was");
        let saved = std::fs::read_to_string(&file).wrap_err("cannot read what the editor saved")?;
        Ok(without_bom(&saved).replace("\r\n", "\n").trim_end().to_owned())
    }

    /// Leaves the screen for as long as `command` runs.
    pub async fn lend_terminal(
        &mut self,
        command: tokio::process::Command,
        greeting: &str,
    ) -> Result<ExitStatus> {
        release();
        greeting.lines().try_for_each(|line| writeln!(io::stdout(), "{line}")).ok();
        let ended = self.run_outside(command).await;
        self.terminal.take().and(ended)
    }

    async fn run_outside(&mut self, mut command: tokio::process::Command) -> Result<ExitStatus> {
        let mut child = command.spawn()?;
        loop {
            tokio::select! {
                biased;
                // Ctrl-C there is meant for that program; Ctrl-Z is meant for both of us.
                _ = self.interrupted.recv() => {}
                _ = self.suspended.recv() => stop_until_continued()?,
                exit = child.wait() => return Ok(exit?),
            }
        }
    }
}

/// Reads on this thread, so that no reader is left to steal keys from an editor.
async fn typed(keyboard: &Receiver) -> Result<Input> {
    // Crossterm looks only while its time lasts. A second look covers being descheduled during the first.
    let look = || crossterm::event::poll(Duration::from_micros(20));
    let read = || match look()? || look()? {
        true => crossterm::event::read(),
        false => Err(io::ErrorKind::WouldBlock.into()),
    };
    while !keyboard.ready(Interest::READABLE).await?.is_read_closed() {
        match keyboard.try_io(read).map(Input::from_event) {
            Ok(Some(input)) => return Ok(input),
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error.into()),
            _ => {}
        }
    }
    Ok(Input::Quit)
}

fn stop_until_continued() -> Result<()> {
    // With no job-control shell above us, nobody could bring us back.
    if process::getpgrp() != process::getsid(None)? {
        process::kill_current_process_group(process::Signal::STOP)?;
    }
    Ok(())
}
