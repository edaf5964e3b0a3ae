//! Where each part of a run lies, and the lock that admits one engine.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::Write,
    os::{fd::AsFd, unix::fs::DirBuilderExt},
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::eyre::{Result, WrapErr};

use crate::run::StepId;

const ENGINE_START: &str = "--- engine started at ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunDir {
    path: PathBuf,
}

/// Held for as long as an engine lives. The system releases it however the process ends.
#[derive(Debug)]
pub struct EngineLock(File);

/// The lock goes with its open file, so it can be handed to a new process without a gap.
impl From<EngineLock> for File {
    fn from(lock: EngineLock) -> Self {
        lock.0
    }
}

impl EngineLock {
    /// Takes over a lock that was passed as standard input, and leaves it to no child process.
    pub fn from_stdin() -> Result<Self> {
        let lock = Self(std::io::stdin().as_fd().try_clone_to_owned()?.into());
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        Ok(lock)
    }
}

impl RunDir {
    /// The folder that holds every run.
    pub fn all_in(data: &Path) -> PathBuf {
        data.join("runs")
    }

    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// Makes the folder of a new run. It is no run until it has a journal, so a named one that a crash left is used again.
    pub fn create(data: &Path, id: Option<&str>) -> Result<Self> {
        // No vowels, so no id spells a word; none of 0, 1 or l, which read alike.
        const LETTERS: &[u8] = b"bcdfghjkmnpqrstvwxz23456789";
        let random: String = (0..8).map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())])).collect();
        let path = Self::all_in(data).join(id.unwrap_or(&random));
        fs::create_dir_all(Self::all_in(data))
            .and_then(|()| DirBuilder::new().recursive(id.is_some()).mode(0o700).create(&path))
            .wrap_err_with(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path })
    }

    pub fn id(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A path in the run's folder by its bare name, so that the folder can move. Any other stays as it is.
    pub fn relative(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix(&self.path).map(Path::to_owned).unwrap_or(path)
    }

    /// What an exam for evaluators grades, and what was planted in it.
    pub fn exam(&self) -> PathBuf {
        self.path.join("exam")
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal.jsonl")
    }

    pub fn transcripts(&self) -> PathBuf {
        self.path.join("transcripts")
    }

    pub fn transcript(&self, step: StepId) -> PathBuf {
        self.transcripts().join(format!("{step}.log"))
    }

    /// Screenshots, and handoff files that were refused.
    pub fn evidence(&self) -> PathBuf {
        self.path.join("evidence")
    }

    /// Where one conversation of an agent keeps its memory.
    pub fn session(&self, name: &str) -> PathBuf {
        self.path.join("sessions").join(name)
    }

    /// The run's own copy of a named set of criteria.
    pub fn criteria(&self) -> PathBuf {
        self.path.join("criteria.toml")
    }

    /// How to reach the engine. It holds the socket's secret, which is why agents cannot read this folder.
    pub fn address(&self) -> PathBuf {
        self.path.join("engine.json")
    }

    /// What a detached engine printed.
    pub fn engine_log(&self) -> PathBuf {
        self.path.join("engine.log")
    }

    /// Opens the log for a new engine. What earlier engines wrote stays above a line that marks its start.
    pub fn continue_engine_log(&self) -> Result<File> {
        let open = || {
            let mut log = File::options().create(true).append(true).open(self.engine_log())?;
            writeln!(log, "{ENGINE_START}{}", jiff::Timestamp::now()).map(|()| log)
        };
        open().wrap_err_with(|| format!("cannot write {}", self.engine_log().display()))
    }

    /// Why the last detached engine failed, if it said.
    pub fn last_error(&self) -> Option<String> {
        let log = fs::read_to_string(self.engine_log()).ok()?;
        Some(log.rsplit(ENGINE_START).next()?.split_once("\nerror: ")?.1.trim().to_owned())
    }

    pub(super) fn summary_cache(&self) -> PathBuf {
        self.path.join("summary.json")
    }

    fn lock_file(&self) -> PathBuf {
        self.path.join("lock")
    }

    /// `None` if an engine holds the run.
    pub fn lock(&self) -> Result<Option<EngineLock>> {
        let context = || format!("cannot lock {}", self.lock_file().display());
        let file = File::options().create(true).append(true).open(self.lock_file()).wrap_err_with(context)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(EngineLock(file))),
                Err(TryLockError::Error(error)) => return Err(error).wrap_err_with(context),
                Err(TryLockError::WouldBlock) if self.has_engine() => return Ok(None),
                // Only somebody's look at the lock was in the way.
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }

    pub fn has_engine(&self) -> bool {
        File::open(self.lock_file())
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
