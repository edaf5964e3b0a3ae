//! Creates a run's folder.

use std::fs;

use color_eyre::eyre::{Result, eyre};
use jiff::Timestamp;

use crate::{
    link,
    run::{Event, Record},
    settings::Paths,
    store::{EngineLock, JournalWriter, RunDir},
};

/// A run that exists and has no engine yet. Its lock is held, so that nobody sees it without one.
pub struct NewRun {
    pub run: RunDir,
    pub lock: EngineLock,
}

impl NewRun {
    /// `fill` lays out the folder and gives the first records. Nothing is left behind if it fails.
    pub(super) async fn create(
        paths: &Paths,
        id: Option<&str>,
        fill: impl AsyncFnOnce(&RunDir) -> Result<Vec<Vec<Event>>>,
    ) -> Result<Self> {
        let run = RunDir::create(&paths.data, id)?;
        let lock = run.lock()?.filter(|_| !run.journal().exists());
        let lock = lock.ok_or_else(|| eyre!("another process has just created run {}", run.id()))?;
        let created = async {
            let (batches, at) = (fill(&run).await?, Timestamp::now());
            let records: Vec<_> = batches.into_iter().map(|events| Record { at, events }).collect();
            JournalWriter::create(&run.journal(), &records).map(|()| lock)
        };
        let lock = created.await.inspect_err(|_| drop(fs::remove_dir_all(run.path())))?;
        Ok(Self { run, lock })
    }

    /// Starts it in the background.
    pub fn detach(self) -> Result<RunDir> {
        link::start_engine(&self.run, self.lock).map(|()| self.run)
    }
}
