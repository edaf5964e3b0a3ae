//! The terminal while we hold it: entering, painting only what changed, and giving it back.

use std::io::{self, IsTerminal, Write};

use color_eyre::eyre::{Result, WrapErr, ensure};
use crossterm::{
    clipboard::CopyToClipboard,
    queue,
    terminal::{SetTitle, disable_raw_mode, enable_raw_mode},
};
use ratatui::{
    backend::{Backend, CrosstermBackend},
    buffer::{Buffer, Cell},
    layout::Rect,
    style::Style,
};

/// Saves the title; alternate screen, no cursor, no wrap, bracketed paste, mouse buttons and drags.
/// Plain mouse movement is left unreported, since it would wake us for nothing.
const ENTER: &str = "\x1b[22;0t\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[?1002h\x1b[?1006h";
const LEAVE: &str = "\x1b[?1006l\x1b[?1002l\x1b[?2004l\x1b[?7h\x1b[0m\x1b[?25h\x1b[?1049l\x1b[23;0t";

pub struct Terminal {
    /// What is on the screen now.
    shown: Buffer,
    /// Bytes for the next write, so that a frame leaves in one piece.
    pending: Vec<u8>,
    title: String,
}

impl Terminal {
    pub fn open() -> Result<Self> {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "the screen needs a terminal\nhint: Without one, use --headless or --detach."
        );
        let (report, ours) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            // A helper thread dies alone, and the screen continues.
            if std::thread::current().id() == ours {
                release();
            }
            report(panic);
        }));
        let mut terminal = Self { shown: Buffer::default(), pending: Vec::new(), title: String::new() };
        terminal.take()?;
        Ok(terminal)
    }

    /// Takes the terminal, at first or after `release`.
    pub fn take(&mut self) -> Result<()> {
        enable_raw_mode().wrap_err("cannot take over the terminal")?;
        self.pending.extend(ENTER.as_bytes());
        self.title.clear();
        self.start_afresh()
    }

    /// Forgets what is shown and reads the size again. The next frame must be a whole one.
    pub fn start_afresh(&mut self) -> Result<()> {
        let (width, height) = crossterm::terminal::size().wrap_err("cannot read the terminal's size")?;
        self.shown = Buffer::empty(Rect::new(0, 0, width, height));
        self.pending.extend(b"\x1b[0m\x1b[2J");
        Ok(())
    }

    pub fn shown(&self) -> &Buffer {
        &self.shown
    }

    /// Paints `area` anew; `flush` then sends the cells that differ. The rest of the screen costs nothing.
    pub fn paint(&mut self, area: Rect, ground: Style, paint: impl FnOnce(&mut Buffer)) -> Result<()> {
        let area = area.intersection(self.shown.area);
        let mut blank = Cell::EMPTY;
        blank.set_style(ground);
        let mut fresh = Buffer::filled(area, blank);
        paint(&mut fresh);
        let [mut old, mut new] = [(); 2].map(|()| Buffer::empty(Rect { height: 1, ..area }));
        for (row, cells) in area.rows().zip(fresh.content.chunks_mut(area.width.max(1).into())) {
            let start = self.shown.index_of(row.x, row.y);
            let shown = &mut self.shown.content[start..start + cells.len()];
            if shown != cells {
                old.area = row;
                new.area = row;
                old.content.swap_with_slice(shown);
                new.content.swap_with_slice(cells);
                CrosstermBackend::new(&mut self.pending).draw(old.diff_iter(&new))?;
                shown.swap_with_slice(&mut new.content);
            }
        }
        Ok(())
    }

    /// `title` must be clean text. Like the bell and a copy, it leaves with the next frame.
    pub fn set_title(&mut self, title: String) -> Result<()> {
        if title != self.title {
            queue!(self.pending, SetTitle(&title))?;
            self.title = title;
        }
        Ok(())
    }

    pub fn ring(&mut self) {
        self.pending.push(0x07);
    }

    /// Through the terminal, so it works over SSH too.
    pub fn copy(&mut self, text: &str) -> Result<()> {
        Ok(queue!(self.pending, CopyToClipboard::to_clipboard_from(text))?)
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        // Synchronised output: a terminal that knows it shows the frame whole or not at all.
        self.pending.splice(..0, *b"\x1b[?2026h");
        self.pending.extend(b"\x1b[?2026l");
        let mut out = io::stdout().lock();
        out.write_all(&self.pending).and_then(|()| out.flush()).wrap_err("cannot write to the terminal")?;
        self.pending.clear();
        Ok(())
    }
}

/// Gives the terminal back as we found it, if we hold it.
pub fn release() {
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or(false) {
        // The terminal may be gone, and then there is nothing to restore.
        let _ = io::stdout().write_all(LEAVE.as_bytes()).and_then(|()| io::stdout().flush());
        let _ = disable_raw_mode();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        release();
    }
}
