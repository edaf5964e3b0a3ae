//! The journal: append-only JSON Lines, each line numbered and checksummed.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use color_eyre::eyre::{Result, WrapErr, bail, ensure, eyre};
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    RunDir,
    append_log::{self, LogReader, LogWriter, Syncer},
    format1::Converter,
};
use crate::run::{Event, Record, State};

/// The version of everything in a run's folder.
pub const FORMAT: u32 = 2;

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
/// A run that was begun under an earlier format has lines of both, so each states its own.
struct StoredRecord<E> {
    #[serde(default)]
    format: u32,
    n: u64,
    at: Timestamp,
    events: E,
}

/// Each line starts with this, but for the records of format 1.
const FORMAT_KEY: &[u8] = br#"{"format":"#;
/// Each line ends with this, then the CRC-32 of all before it, then `"}`.
const SUM_KEY: &[u8] = br#","sum":""#;
const SUM_LENGTH: usize = SUM_KEY.len() + 8 + 2;

fn ending_for(body: &[u8]) -> Vec<u8> {
    [SUM_KEY, format!("{:08x}\"}}", crc32fast::hash(body)).as_bytes()].concat()
}

fn encode(n: u64, record: &Record) -> Result<Vec<u8>> {
    let mut line =
        serde_json::to_vec(&StoredRecord { format: FORMAT, n, at: record.at, events: &record.events })?;
    line.pop();
    line.extend(ending_for(&line));
    Ok(line)
}

fn decode(n: u64, line: &[u8], converter: &mut Converter) -> Result<Record> {
    fn parse<E: DeserializeOwned>(n: u64, line: &[u8]) -> Result<StoredRecord<E>> {
        let stored: StoredRecord<E> = serde_json::from_str(str::from_utf8(line)?)?;
        ensure!(stored.n == n, "it holds record {} where record {n} belongs", stored.n);
        Ok(stored)
    }
    let (body, ending) = line.split_at(line.len().saturating_sub(SUM_LENGTH));
    ensure!(ending == ending_for(body), "its checksum does not match");
    if !line.starts_with(FORMAT_KEY) {
        return parse(n, line).and_then(|old| converter.convert(old.at, old.events));
    }
    *converter = Converter::default();
    parse::<Vec<Event>>(n, line).map(|stored| Record { at: stored.at, events: stored.events })
}

/// Reads each record once, and can be asked again when the journal has grown.
#[derive(Debug)]
pub struct JournalReader {
    path: PathBuf,
    log: LogReader,
    records: u64,
    /// The format that the first line states.
    format: u32,
    converter: Converter,
}

impl JournalReader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut log = LogReader::open(path)?;
        match serde_json::from_slice(log.next_line()?.unwrap_or_default()) {
            Ok(Header { format: format @ 1..=FORMAT, .. }) => {
                Ok(Self { path: path.to_owned(), log, records: 0, format, converter: Converter::default() })
            }
            Ok(Header { format, .. }) => bail!(
                "{} has format {format}, and this sprintdeck reads up to format {FORMAT}\nhint: Upgrade sprintdeck.",
                path.display()
            ),
            Err(_) => bail!("{} is damaged at line 1: it does not state its format", path.display()),
        }
    }

    /// The next record. A last line with no end is still being written, or was torn by a crash before
    /// it took effect, so it is not one. Any other damage is an error.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        let Some(line) = self.log.next_line()? else { return Ok(None) };
        let record = match decode(self.records + 1, line, &mut self.converter) {
            Ok(record) => record,
            Err(error) => {
                // A newer engine may have taken the run over since it was opened, and then the first line says so.
                Self::open(&self.path)?;
                return Err(error.wrap_err(format!(
                    "{} is damaged at line {}",
                    self.path.display(),
                    self.records + 2
                )));
            }
        };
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
        if reader.format < FORMAT {
            // So that an older sprintdeck asks for an upgrade instead of reporting damage. One byte cannot tear.
            let restate = || {
                let file = File::options().write(true).open(&reader.path)?;
                file.write_all_at(FORMAT.to_string().as_bytes(), FORMAT_KEY.len() as u64)
            };
            restate().wrap_err_with(|| format!("cannot write {}", reader.path.display()))?;
        }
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

    fn record_with(text: &str) -> Record {
        Record {
            at: Timestamp::UNIX_EPOCH,
            events: vec![Event::CriteriaFault { error: Some(text.to_owned()) }],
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
        let records: Vec<_> = texts.iter().map(|text| record_with(text)).collect();
        JournalWriter::create(&path, &records).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        (folder, path, records, bytes)
    }

    const HEADER: usize = r#"{"format":2,"created":"1970-01-01T00:00:00Z"}"#.len() + 1;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_journal_cut_anywhere_keeps_its_whole_lines_and_continues(
            texts in prop::collection::vec(any::<String>(), 1..6), cut: prop::sample::Index,
        ) {
            let (_folder, path, mut records, bytes) = stored(&texts);
            let kept = &bytes[..HEADER + cut.index(bytes.len() - HEADER)];
            std::fs::write(&path, kept).unwrap();
            records.truncate(kept.iter().filter(|byte| **byte == b'\n').count() - 1);

            let (read, reader) = read_all(&path).unwrap();
            prop_assert_eq!(&read, &records);
            records.push(record_with("after the crash"));
            JournalWriter::after(reader).unwrap().append(&record_with("after the crash")).unwrap();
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
