//! A file of lines that is only ever added to, and that a crash or a full disk cannot corrupt.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use atomic_write_file::AtomicWriteFile;
use color_eyre::eyre::{Result, WrapErr};
use tokio::{sync::Mutex, task::spawn_blocking};

const BUFFER_BYTES: usize = 64 << 10;

/// Replaces whatever is at `path`, all at once, and blocks until that is on the disk. No line holds a newline.
pub fn create(path: &Path, lines: impl IntoIterator<Item = Vec<u8>>) -> Result<()> {
    let write = || {
        let mut file = AtomicWriteFile::open(path)?;
        lines.into_iter().try_for_each(|line| file.write_all(&terminated(line)))?;
        file.commit()
    };
    write().wrap_err_with(|| cannot_write(path))
}

fn terminated(mut line: Vec<u8>) -> Vec<u8> {
    debug_assert!(!line.contains(&b'\n'));
    line.push(b'\n');
    line
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Reads each line once, and can be asked again when the file has grown.
#[derive(Debug)]
pub struct LogReader {
    path: PathBuf,
    file: BufReader<File>,
    /// The end of the last whole line.
    offset: u64,
    line: Vec<u8>,
}

impl LogReader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).wrap_err_with(|| format!("cannot open {}", path.display()))?;
        let file = BufReader::with_capacity(BUFFER_BYTES, file);
        Ok(Self { path: path.to_owned(), file, offset: 0, line: Vec::new() })
    }

    /// The next line, without its newline. A last line that has none is still being written, or was torn
    /// by a crash before it took effect, so it does not count.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        let cannot_read = || format!("cannot read {}", self.path.display());
        self.line.clear();
        // A reader may live for hours after one huge line, such as a plan.
        self.line.shrink_to(BUFFER_BYTES);
        let length = self.file.read_until(b'\n', &mut self.line).wrap_err_with(cannot_read)?;
        let line = self.line.strip_suffix(b"\n");
        if line.is_some() {
            self.offset += length as u64;
        } else if length > 0 {
            self.file.seek(SeekFrom::Start(self.offset)).wrap_err_with(cannot_read)?;
        }
        Ok(line)
    }
}

#[derive(Debug)]
pub struct LogWriter {
    log: Arc<OpenLog>,
    /// Part of a line lies past the log's length.
    torn: bool,
}

#[derive(Debug)]
struct OpenLog {
    path: PathBuf,
    file: File,
    /// The end of the last whole line.
    length: AtomicU64,
    /// How much is known to be on the disk. It starts at 0, since the last writer may have died before a sync.
    synced: AtomicU64,
    /// Locked for as long as a sync runs.
    sync_failure: Arc<Mutex<Option<io::Error>>>,
}

impl LogWriter {
    /// Continues where a reader that has read everything stopped.
    pub fn after(reader: LogReader) -> Result<Self> {
        let LogReader { path, offset, .. } = reader;
        let file = File::options().append(true).open(&path).wrap_err_with(|| cannot_write(&path))?;
        let torn = file.metadata().wrap_err_with(|| cannot_write(&path))?.len() > offset;
        let log =
            OpenLog { path, file, length: offset.into(), synced: 0.into(), sync_failure: Arc::default() };
        Ok(Self { log: Arc::new(log), torn })
    }

    pub fn path(&self) -> &Path {
        &self.log.path
    }

    /// Writes a line that holds no newline, and does not sync it. After an error the file is as it was.
    pub fn append(&mut self, line: Vec<u8>) -> Result<()> {
        let line = terminated(line);
        let written = self.cut_torn_line().and_then(|()| (&self.log.file).write_all(&line));
        if written.is_err() {
            self.torn = true;
            self.cut_torn_line().ok();
        }
        written.wrap_err_with(|| cannot_write(self.path()))?;
        self.log.length.fetch_add(line.len() as u64, SeqCst);
        Ok(())
    }

    pub fn syncer(&self) -> Syncer {
        Syncer(Arc::clone(&self.log))
    }

    fn cut_torn_line(&mut self) -> io::Result<()> {
        if self.torn {
            self.log.file.set_len(self.log.length.load(SeqCst))?;
            self.torn = false;
        }
        Ok(())
    }
}

/// Syncs a log without blocking the caller's thread. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Syncer(Arc<OpenLog>);

impl Syncer {
    /// Returns once every line appended so far is on the disk. Concurrent callers share one sync, and
    /// dropping the future is safe.
    ///
    /// After one failure every later sync fails: the kernel may have dropped the unwritten pages, and would
    /// then report success for data that is lost.
    pub async fn sync(&self) -> Result<()> {
        let log = Arc::clone(&self.0);
        let wanted = log.length.load(SeqCst);
        if log.synced.load(SeqCst) >= wanted {
            return Ok(());
        }
        let mut failure = Arc::clone(&log.sync_failure).lock_owned().await;
        if failure.is_none() && log.synced.load(SeqCst) < wanted {
            let syncing = spawn_blocking(move || {
                let length = log.length.load(SeqCst);
                *failure = log.file.sync_data().map(|()| log.synced.store(length, SeqCst)).err();
                failure
            });
            failure = syncing.await?;
        }
        match &*failure {
            Some(error) if self.0.synced.load(SeqCst) < wanted => {
                Err(io::Error::new(error.kind(), error.to_string())).wrap_err(cannot_write(&self.0.path))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn writer_at(path: &Path) -> LogWriter {
        let mut reader = LogReader::open(path).unwrap();
        while reader.next_line().unwrap().is_some() {}
        LogWriter::after(reader).unwrap()
    }

    #[test]
    fn a_torn_line_is_skipped_by_readers_and_cut_by_the_next_write() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "one\ntw").unwrap();
        let mut reader = LogReader::open(file.path()).unwrap();
        assert_eq!(reader.next_line().unwrap(), Some(&b"one"[..]));
        assert_eq!(reader.next_line().unwrap(), None);

        writer_at(file.path()).append(b"three".into()).unwrap();
        assert_eq!(reader.next_line().unwrap(), Some(&b"three"[..]));
        assert_eq!(std::fs::read(&file).unwrap(), b"one\nthree\n");
    }

    #[tokio::test]
    async fn one_sync_serves_every_caller_that_waited_for_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = writer_at(file.path());
        let syncer = writer.syncer();
        writer.append(b"one".into()).unwrap();

        let running = syncer.0.sync_failure.lock().await;
        let (mut first, mut second) = (Box::pin(syncer.sync()), Box::pin(syncer.sync()));
        assert!((&mut first).now_or_never().is_none() && (&mut second).now_or_never().is_none());
        writer.append(b"two".into()).unwrap();
        drop(running);
        first.await.unwrap();

        assert!(matches!(syncer.sync().now_or_never(), Some(Ok(()))));
        assert!(matches!(second.now_or_never(), Some(Ok(()))));
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_failed_sync_is_never_followed_by_a_success() {
        // Linux refuses to sync this device.
        let mut writer = writer_at(Path::new("/dev/null"));
        writer.append(b"one".into()).unwrap();
        assert_eq!(writer.syncer().sync().await.unwrap_err().to_string(), "cannot write /dev/null");
        assert!(matches!(writer.syncer().sync().now_or_never(), Some(Err(_))));
    }
}
