//! A program in a pseudo-terminal, with the time at which each change to its screen arrived.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::samples::millis;
use crate::support::Rig;

const PATIENCE: Duration = Duration::from_secs(60);
/// What a real terminal says to the queries that a program may wait on.
const ANSWERS: [(&str, &str); 5] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b]10;?", "\x1b]10;rgb:dddd/dddd/dddd\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
    ("\x1b[5n", "\x1b[0n"),
    ("\x1b[c", "\x1b[?62;22c"),
];

pub struct Probe {
    pub started: Instant,
    parser: vt100::Parser,
    output: mpsc::Receiver<(Instant, Vec<u8>)>,
    keyboard: Arc<Mutex<Box<dyn Write + Send>>>,
    pty: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
}

fn size(cols: u16, rows: u16) -> (PtySize, NonZeroU16, NonZeroU16) {
    (PtySize { rows, cols, ..PtySize::default() }, rows.try_into().unwrap(), cols.try_into().unwrap())
}

impl Probe {
    pub fn open(rig: &Rig, argv: &[impl AsRef<std::ffi::OsStr>]) -> Self {
        let (pty_size, rows, columns) = size(160, 48);
        let pair = native_pty_system().openpty(pty_size).unwrap();
        let mut command =
            CommandBuilder::from_argv(argv.iter().map(|word| word.as_ref().to_owned()).collect());
        command.cwd(&rig.project);
        command.env_clear();
        command.env("COLORTERM", "truecolor");
        rig.env.iter().for_each(|(name, value)| command.env(name, value));
        let keyboard = Arc::new(Mutex::new(pair.master.take_writer().unwrap()));
        let (mut reader, answers) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&keyboard));
        let (arrivals, output) = mpsc::channel();
        // This thread only stamps the bytes, so that emulation neither stalls the program nor counts as its time.
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                let (at, bytes) = (Instant::now(), &chunk[..length]);
                for (_, answer) in ANSWERS
                    .iter()
                    .filter(|(query, _)| memchr::memmem::find(bytes, query.as_bytes()).is_some())
                {
                    let _ = answers.lock().unwrap().write_all(answer.as_bytes());
                }
                let _ = arrivals.send((at, bytes.to_vec()));
            }
        });
        let started = Instant::now();
        let child = pair.slave.spawn_command(command).unwrap();
        Self {
            started,
            parser: vt100::Parser::new(rows, columns, 0),
            output,
            keyboard,
            pty: pair.master,
            child,
        }
    }

    pub fn text(&self) -> String {
        self.parser.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    /// When the bytes arrived that made `shows` true of the screen.
    pub fn within(&mut self, time: Duration, shows: impl Fn(&str) -> bool) -> Option<Instant> {
        let deadline = Instant::now() + time;
        loop {
            let (at, bytes) =
                self.output.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()?;
            self.parser.process(&bytes);
            if shows(&self.text()) {
                return Some(at);
            }
        }
    }

    /// The milliseconds from `since` until the screen `shows` something.
    #[track_caller]
    pub fn until(&mut self, since: Instant, shows: impl Fn(&str) -> bool) -> f64 {
        let Some(at) = self.within(PATIENCE, shows) else { panic!("the screen stayed at:\n{}", self.text()) };
        millis(at.saturating_duration_since(since))
    }

    #[track_caller]
    pub fn see(&mut self, since: Instant, text: &str) -> f64 {
        self.until(since, |screen| screen.contains(text))
    }

    pub fn rest(&mut self, time: Duration) {
        std::thread::sleep(time);
        self.output.try_iter().for_each(|(_, bytes)| self.parser.process(&bytes));
    }

    /// Rests for an uneven moment, so that samples do not lock onto a program's frame timer.
    pub fn pause(&mut self) {
        self.rest(Duration::from_millis(fastrand::u64(60..140)));
    }

    pub fn press(&mut self, keys: &str) -> Instant {
        self.rest(Duration::ZERO);
        let now = Instant::now();
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
        now
    }

    /// The milliseconds from pressing `keys` to seeing `text`.
    #[track_caller]
    pub fn answer(&mut self, keys: &str, text: &str) -> f64 {
        let pressed = self.press(keys);
        self.see(pressed, text)
    }

    /// Blanks the emulated screen, so that whatever is seen next was drawn at the new size.
    pub fn resize(&mut self, columns: u16, rows: u16) -> Instant {
        self.rest(Duration::ZERO);
        let (pty_size, rows, columns) = size(columns, rows);
        self.parser = vt100::Parser::new(rows, columns, 0);
        let now = Instant::now();
        self.pty.resize(pty_size).unwrap();
        now
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
