//! A program in a pseudo-terminal, and the screen that a person would see.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::process::{wait_for, wait_until};
use super::rig::{BINARY, Rig};

/// Columns and rows.
pub type Size = (u16, u16);
pub const WIDE: Size = (160, 48);
pub const SMALL: Size = (80, 24);

pub const ENTER: &str = "\r";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const HOME: &str = "\x1b[H";
pub const END: &str = "\x1b[F";
/// In the form that cannot run together with the next key into an Alt combination.
pub const ESC: &str = "\x1b[27u";
pub const SAVE: &str = "\x13";
pub const EXTERNAL_EDITOR: &str = "\x07";
pub const CLEAR_LINE: &str = "\x15";

const FRAME_END: &[u8] = b"\x1b[?2026l";

/// What the program did beyond drawing.
#[derive(Clone, Default)]
pub struct Heard {
    pub bells: usize,
    pub title: String,
    pub clipboard: String,
    pub bytes: Vec<u8>,
}

impl vt100::Callbacks for Heard {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }

    fn copy_to_clipboard(&mut self, _: &mut vt100::Screen, _: &[u8], data: &[u8]) {
        self.clipboard = String::from_utf8_lossy(&BASE64_STANDARD.decode(data).unwrap()).into_owned();
    }
}

pub struct Terminal {
    parser: Arc<Mutex<vt100::Parser<Heard>>>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    pty: Box<dyn MasterPty + Send>,
    child: Mutex<Box<dyn Child + Send + Sync>>,
}

impl Rig {
    /// The binary with these arguments.
    pub fn terminal(&self, args: &[&str], size: Size) -> Terminal {
        Terminal::open(self, BINARY, args, size)
    }

    /// A new run on the screen.
    pub fn screen(&self, flags: &[&str], size: Size) -> Terminal {
        self.terminal(&self.run_args(flags), size)
    }
}

fn pty_size((cols, rows): Size) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

impl Terminal {
    pub fn open(rig: &Rig, program: &str, args: &[&str], size: Size) -> Self {
        let pair = native_pty_system().openpty(pty_size(size)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(&rig.root);
        command.env_clear();
        rig.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = Mutex::new(pair.slave.spawn_command(command).unwrap());
        let parser = vt100::Parser::new_with_callbacks(cells(size.1), cells(size.0), 0, Heard::default());
        let (parser, keyboard) =
            (Arc::new(Mutex::new(parser)), Arc::new(Mutex::new(pair.master.take_writer().unwrap())));
        let (mut output, screen, replies) =
            (pair.master.try_clone_reader().unwrap(), parser.clone(), keyboard.clone());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                let (mut screen, chunk) = (screen.lock().unwrap(), &chunk[..length]);
                screen.process(chunk);
                screen.callbacks_mut().bytes.extend(chunk);
                // Every real terminal answers this one query.
                if chunk.windows(4).any(|bytes| bytes == b"\x1b[5n") {
                    let _ = replies.lock().unwrap().write_all(b"\x1b[0n");
                }
            }
        });
        Self { parser, keyboard, pty: pair.master, child }
    }

    pub fn screen(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    /// The screen between two frames, never in the middle of one.
    pub fn settled(&self) -> vt100::Screen {
        wait_for("a frame to end", || {
            let parser = self.parser.lock().unwrap();
            parser.callbacks().bytes.ends_with(FRAME_END).then(|| parser.screen().clone())
        })
    }

    pub fn heard(&self) -> Heard {
        self.parser.lock().unwrap().callbacks().clone()
    }

    pub fn text(&self) -> String {
        let rows: Vec<_> = self.parser.lock().unwrap().screen().rows(0, u16::MAX).collect();
        rows.iter().map(|row| row.trim_end()).collect::<Vec<_>>().join("\n")
    }

    pub fn press(&self, keys: &str) -> &Self {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&self, text: &str) -> &Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Presses the left button at one column and row, and lets go at another.
    pub fn drag(&self, from: Size, to: Size) -> &Self {
        let event = |button, (x, y): Size, end| format!("\x1b[<{button};{};{}{end}", x + 1, y + 1);
        self.press(&(event(0, from, 'M') + &event(32, to, 'M') + &event(0, to, 'm')))
    }

    #[track_caller]
    pub fn click(&self, text: &str) -> &Self {
        let at = self.find(text);
        self.drag(at, at)
    }

    /// Waits for `text`, and returns the column and row where it is last seen.
    #[track_caller]
    pub fn find(&self, text: &str) -> Size {
        wait_for(&format!("{text:?} on the screen"), || self.place_of(text))
    }

    fn place_of(&self, text: &str) -> Option<Size> {
        let place = |(y, row): (usize, &str)| Some((row[..row.find(text)?].chars().count() as u16, y as u16));
        self.text().lines().enumerate().filter_map(place).last()
    }

    #[track_caller]
    pub fn see(&self, text: &str) -> &Self {
        self.find(text);
        self
    }

    #[track_caller]
    pub fn see_no(&self, text: &str) -> &Self {
        wait_until(&format!("{text:?} to leave the screen"), || !self.text().contains(text));
        self
    }

    /// Waits until the bar offers `hint`, such as `a approve the plan`, and its key has turned bold: it is then taken.
    #[track_caller]
    pub fn offers(&self, hint: &str) -> &Self {
        wait_until(&format!("the bar to offer {hint:?}"), || {
            self.place_of(hint).is_some_and(|(x, y)| self.screen().cell(y, x).is_some_and(vt100::Cell::bold))
        });
        self
    }

    /// Presses the key of `hint` once it is offered.
    #[track_caller]
    pub fn take(&self, hint: &str) -> &Self {
        self.offers(hint).press(&hint[..1])
    }

    pub fn resize(&self, size: Size) {
        self.parser.lock().unwrap().set_size(cells(size.1), cells(size.0));
        self.pty.resize(pty_size(size)).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.lock().unwrap().process_id().unwrap()
    }

    /// Whether typed keys reach the program one by one, unechoed.
    pub fn is_raw(&self) -> bool {
        !format!("{:?}", self.pty.get_termios().unwrap().local_flags).contains("ICANON")
    }

    #[track_caller]
    pub fn wait(&self) -> u32 {
        wait_for("the program to end", || self.child.lock().unwrap().try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the screen ---\n{}", self.text());
        }
        let child = self.child.get_mut().unwrap();
        if matches!(child.try_wait(), Ok(None)) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
