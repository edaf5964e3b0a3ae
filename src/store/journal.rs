//! The journal: append-only JSON Lines, each line numbered and checksummed.

use std::{
    borrow::Cow,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr, bail, eyre};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    RunDir,
    append_log::{self, LogReader, LogWriter, Syncer},
};
use crate::run::{Event, Record, State};

/// The version of everything in a run's folder.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    /// Stands here too so that the latest of many runs is found without reading any of them.
    #[serde(default)]
    created: Timestamp,
}

/// When the run in the journal at `path` was created.
pub(super) fn created(path: &Path) -> Option<Timestamp> {
    let mut line = String::new();
    BufReader::with_capacity(128, File::open(path).ok()?).read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok().map(|header: Header| header.created)
}

#[derive(Serialize, Deserialize)]
struct StoredRecord<'a> {
    n: u64,
    at: Timestamp,
    events: Cow<'a, [Event]>,
}

/// Each line ends with this, then the CRC-32 of all before it, then `"}`.
const SUM_KEY: &[u8] = br#","sum":""#;
const SUM_LENGTH: usize = SUM_KEY.len() + 8 + 2;

fn ending_for(body: &[u8]) -> Vec<u8> {
    [SUM_KEY, format!("{:08x}\"}}", crc32fast::hash(body)).as_bytes()].concat()
}

fn encode(n: u64, record: &Record) -> Result<Vec<u8>> {
    let mut line =
        serde_json::to_vec(&StoredRecord { n, at: record.at, events: Cow::Borrowed(&record.events) })?;
    line.pop();
    line.extend(ending_for(&line));
    Ok(line)
}

fn decode(n: u64, line: &[u8]) -> Result<Record> {
    let (body, ending) = line.split_at(line.len().saturating_sub(SUM_LENGTH));
    if ending != ending_for(body) {
        bail!("its checksum does not match");
    }
    let line: StoredRecord = serde_json::from_str(str::from_utf8(line)?)?;
    if line.n != n {
        bail!("it holds record {} where record {n} belongs", line.n);
    }
    Ok(Record { at: line.at, events: line.events.into_owned() })
}

/// Reads each record once, and can be asked again when the journal has grown.
#[derive(Debug)]
pub struct JournalReader {
    path: PathBuf,
    log: LogReader,
    records: u64,
}

impl JournalReader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut log = LogReader::open(path)?;
        match serde_json::from_slice(log.next_line()?.unwrap_or_default()) {
            Ok(Header { format: FORMAT, .. }) => Ok(Self { path: path.to_owned(), log, records: 0 }),
            Ok(Header { format, .. }) => {
                bail!(
                    "{} has format {format}, and this sprintdeck reads format {FORMAT}; upgrade it",
                    path.display()
                )
            }
            Err(_) => bail!("{} is damaged at line 1: it does not state its format", path.display()),
        }
    }

    /// The next record. A last line with no end is still being written, or was torn by a crash before
    /// it took effect, so it is not one. Any other damage is an error.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        let Some(line) = self.log.next_line()? else { return Ok(None) };
        let record = decode(self.records + 1, line)
            .wrap_err_with(|| format!("{} is damaged at line {}", self.path.display(), self.records + 2))?;
        self.records += 1;
        Ok(Some(record))
    }

    /// The state after the first record.
    pub fn begin(&mut self) -> Result<State> {
        let state = self.next_record()?.as_ref().and_then(State::begin);
        let mut state = state
            .ok_or_else(|| eyre!("{} is damaged at line 2: it does not begin a run", self.path.display()))?;
        state.setup.criteria_file = self.path.with_file_name("").join(&state.setup.criteria_file);
        Ok(state)
    }

    /// The state after every record so far.
    pub fn fold(&mut self) -> Result<State> {
        let mut state = self.begin()?;
        while let Some(record) = self.next_record()? {
            state.apply(&record);
        }
        Ok(state)
    }
}

/// The state of a run as it is stored now.
pub fn load(run: &RunDir) -> Result<State> {
    JournalReader::open(&run.journal())?.fold()
}

#[derive(Debug)]
pub struct JournalWriter {
    log: LogWriter,
    records: u64,
}

impl JournalWriter {
    /// Writes a new journal whole, so that no reader ever sees half a run.
    pub fn create(path: &Path, records: &[Record]) -> Result<()> {
        let created = records.first().map(|record| record.at).unwrap_or_default();
        let mut lines = vec![serde_json::to_vec(&Header { format: FORMAT, created })?];
        for (n, record) in (1..).zip(records) {
            lines.push(encode(n, record)?);
        }
        append_log::create(path, lines)
    }

    /// Continues where a reader that has read everything stopped.
    pub fn after(reader: JournalReader) -> Result<Self> {
        Ok(Self { log: LogWriter::after(reader.log)?, records: reader.records })
    }

    /// Only writes: the record is on the disk once `syncer` has synced. After an error the journal is as it was.
    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.log.append(encode(self.records + 1, record)?)?;
        self.records += 1;
        Ok(())
    }

    pub fn syncer(&self) -> Syncer {
        self.log.syncer()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn steered(text: &str) -> Record {
        Record {
            at: Timestamp::UNIX_EPOCH,
            events: vec![Event::Steered { text: text.to_owned(), interrupt: false }],
        }
    }

    fn read_all(path: &Path) -> Result<(Vec<Record>, JournalReader)> {
        let mut reader = JournalReader::open(path)?;
        let records = std::iter::from_fn(|| reader.next_record().transpose()).collect::<Result<_>>()?;
        Ok((records, reader))
    }

    fn stored(texts: &[String]) -> (tempfile::TempDir, PathBuf, Vec<Record>, Vec<u8>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        let records: Vec<_> = texts.iter().map(|text| steered(text)).collect();
        JournalWriter::create(&path, &records).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        (folder, path, records, bytes)
    }

    const HEADER: usize = r#"{"format":1,"created":"1970-01-01T00:00:00Z"}"#.len() + 1;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_journal_cut_anywhere_keeps_its_whole_lines_and_goes_on(
            texts in prop::collection::vec(any::<String>(), 1..6), cut: prop::sample::Index,
        ) {
            let (_folder, path, mut records, bytes) = stored(&texts);
            let kept = &bytes[..HEADER + cut.index(bytes.len() - HEADER)];
            std::fs::write(&path, kept).unwrap();
            records.truncate(kept.iter().filter(|byte| **byte == b'\n').count() - 1);

            let (read, reader) = read_all(&path).unwrap();
            prop_assert_eq!(&read, &records);
            records.push(steered("after the crash"));
            JournalWriter::after(reader).unwrap().append(&steered("after the crash")).unwrap();
            prop_assert_eq!(read_all(&path).unwrap().0, records);
        }

        #[test]
        fn any_changed_byte_is_named_by_its_line(
            texts in prop::collection::vec(any::<String>(), 1..6), place: prop::sample::Index, flip in 1u8..,
        ) {
            let (_folder, path, _, mut bytes) = stored(&texts);
            let place = HEADER + place.index(bytes.len() - HEADER - 1);
            let line = bytes[..place].iter().filter(|byte| **byte == b'\n').count() + 1;
            bytes[place] ^= flip;
            std::fs::write(&path, bytes).unwrap();

            let error = read_all(&path).unwrap_err().to_string();
            prop_assert!(error.ends_with(&format!("damaged at line {line}")), "{}", error);
        }
    }
}
