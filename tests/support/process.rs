//! Running programs and waiting for conditions, always with a deadline.

use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Far longer than anything takes, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(
            (started.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(250)),
        );
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Killed when its last handle is dropped.
#[derive(Clone)]
pub struct Process(Arc<Mutex<Child>>);

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let child = command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
        Self(Arc::new(Mutex::new(child)))
    }

    pub fn id(&self) -> u32 {
        self.0.lock().unwrap().id()
    }

    /// The exit code if it has ended, or 128 plus the signal that ended it.
    pub fn code(&self) -> Option<i32> {
        let status = self.0.lock().unwrap().try_wait().unwrap()?;
        status.code().or(status.signal().map(|signal| 128 + signal))
    }

    #[track_caller]
    pub fn wait(&self) -> i32 {
        wait_for("a process to end", || self.code())
    }

    /// `kill -9`, and waits until it is gone.
    pub fn kill(&self) {
        let mut child = self.0.lock().unwrap();
        let _ = child.kill();
        let _ = child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if Arc::strong_count(&self.0) == 1 {
            self.kill();
        }
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Output goes through files, so a process left in the background cannot hold this up.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let files = [tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap()];
        command.stdout(files[0].try_clone().unwrap()).stderr(files[1].try_clone().unwrap());
        let code = Process::spawn(command).wait();
        let [stdout, stderr] = files.map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Self { code, stdout, stderr }
    }

    /// What it printed, having succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}
