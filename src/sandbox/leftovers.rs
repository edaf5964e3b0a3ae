//! A step's temporary folder, with the lock by which a later engine knows that the step's helpers were killed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

use super::{os, remove_tree};

/// Chromium puts sockets in the temporary folder, and a socket's whole path must fit in about 100 bytes.
const LONGEST_ROOT: usize = 30;
/// A process stuck in the kernel, or one that became another user's, must not hold up the run.
const KILL_LIMIT: Duration = Duration::from_secs(10);
const PREFIX: &str = "step-";
const LOCK: &str = "lock";
/// Set in every id, so that none is a limit that a person would choose.
const HIGHEST_BIT: u64 = 1 << 47;

/// A new step's id and folder. The reaper creates the folder, so that it never exists without someone to remove it.
pub fn name_step() -> io::Result<(u64, PathBuf)> {
    let id = uuid::Uuid::new_v4().as_u64_pair().0 >> 16 | HIGHEST_BIT;
    Ok((id, root()?.join(format!("{PREFIX}{id:x}"))))
}

fn root() -> io::Result<PathBuf> {
    let usual =
        std::env::temp_dir().canonicalize().ok().filter(|root| root.as_os_str().len() <= LONGEST_ROOT);
    usual.map_or_else(|| Path::new("/tmp").canonicalize(), Ok)
}

/// Creates the folder. The step counts as alive while the file is open in any of its helpers.
pub fn claim(temp: &Path) -> io::Result<File> {
    let lock = NamedTempFile::new_in(temp.parent().unwrap_or(temp))?;
    lock.as_file().lock()?;
    let lock = lock.persist_noclobber(temp.with_extension(LOCK))?;
    DirBuilder::new().mode(0o700).create(temp).map(|()| lock)
}

pub fn release(temp: &Path) {
    let _ = remove_tree(temp);
    let _ = fs::remove_file(temp.with_extension(LOCK));
}

/// Ends the processes, and removes the folders, of this user's steps that have no helper left. Blocks.
pub fn end_leftovers() {
    for entry in root().and_then(fs::read_dir).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let id =
            name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(LOCK)?.strip_suffix('.'));
        if let Some(id) = id.and_then(|id| u64::from_str_radix(id, 16).ok()).filter(|id| id >> 47 == 1)
            && entry.metadata().is_ok_and(|found| found.is_file() && found.uid() == geteuid().as_raw())
            && let Ok(lock) = File::open(entry.path())
            && lock.try_lock().is_ok()
        {
            let temp = entry.path().with_extension("");
            kill_all(|| os::leftovers(id, &temp));
            release(&temp);
        }
    }
}

/// Kills what `find` gives, until it gives nothing.
pub fn kill_all(find: impl Fn() -> Vec<Pid>) {
    let deadline = Instant::now() + KILL_LIMIT;
    loop {
        let found = find();
        if found.is_empty() || Instant::now() > deadline {
            return;
        }
        for pid in found {
            let _ = kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
