//! The transcript files: what is written is read back, at any chunk boundary and after a crash.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use sprintdeck::run::Activity;
use sprintdeck::run::text::Scrubber;
use sprintdeck::store::transcript::{Kind, Line, LineReader, TranscriptWriter};

use crate::cleaning::{cuts, hostile_text, pieces, secrets, seeded};

pub fn record<'a>(path: &Path, activities: impl IntoIterator<Item = Activity<'a>>) {
    let mut writer = TranscriptWriter::open(path, secrets()).unwrap();
    for activity in activities {
        writer.write(activity).unwrap();
        writer.flush().unwrap();
    }
}

/// Line by line, which must give the same text as reading it all at once.
fn read(path: &Path) -> Vec<Line> {
    let (mut reader, mut lines) = (LineReader::open(path.to_owned()).unwrap(), Vec::<Line>::new());
    while let Some(line) = reader.joined_at(lines.last().map_or(0, |last| last.bytes.end)).unwrap() {
        lines.push(line);
    }
    let passages: Vec<_> = reader.passages(0..u64::MAX).unwrap().into_iter().map(|(_, text)| text).collect();
    assert_eq!(passages.join("\n"), Vec::from_iter(lines.iter().map(|line| &*line.text)).join("\n"));
    lines
}

fn with_long_lines() -> impl Strategy<Value = String> {
    let run = (prop::sample::select(vec!["x", "漢", "word "]), 0..3000usize)
        .prop_map(|(unit, times)| unit.repeat(times));
    (hostile_text(), run, hostile_text()).prop_map(|(a, b, c)| [a, b, c].concat())
}

#[test]
fn fenced_code_is_tagged_line_by_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("1.log");
    record(
        &path,
        [Activity::Thinking("hm"), Activity::Text("a\n````md\n```\n# b\n````\nc"), Activity::Notice("d")],
    );
    assert_eq!(fs::read_to_string(path).unwrap(), "Hhm\nTa\nT````md\nC```\nC# b\nC````\nTc\nNd\n");
}

#[test]
fn a_tail_torn_at_any_byte_loses_nothing_written_after_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("1.log");
    record(&path, [Activity::Text("漢字\n"), Activity::ToolStarted { id: "1", name: "bash", subject: "ls" }]);
    let whole = fs::read(&path).unwrap();
    for length in 0..whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        record(&path, [Activity::Notice("Resumed")]);
        let last = read(&path).pop().unwrap();
        assert_eq!((last.kind, last.text.as_str()), (Kind::Notice, "Resumed"), "torn at {length}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn the_file_is_the_same_wherever_the_stream_is_cut(text in with_long_lines(), cuts in cuts()) {
        let folder = tempfile::tempdir().unwrap();
        let [whole, cut] = ["1.log", "2.log"].map(|name| folder.path().join(name));
        record(&whole, [Activity::Text(&text)]);
        record(&cut, pieces(&text, &cuts).into_iter().map(Activity::Text));
        prop_assert_eq!(fs::read(&whole).unwrap(), fs::read(&cut).unwrap());

        let mut scrubber = Scrubber::new(secrets());
        let expected = scrubber.push(&text) + &scrubber.finish();
        let lines: Vec<_> = read(&cut).into_iter().map(|line| line.text).collect();
        prop_assert_eq!(lines, expected.lines().collect::<Vec<_>>());
    }

    #[test]
    fn any_bytes_can_be_walked_from_either_end(bytes in prop::collection::vec(any::<u8>(), 0..600), zeros in 0..9000usize) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, [&bytes[..], &vec![0; zeros], &bytes].concat()).unwrap();
        let mut reader = LineReader::open(file.path().to_owned()).unwrap();
        let forwards = reader.lines(0..u64::MAX).last().map_or(0, |line| line.unwrap().bytes.end);
        prop_assert_eq!(forwards, reader.end());
        let mut at = reader.end();
        while let Some(line) = reader.line_before(at).unwrap() {
            prop_assert!(line.bytes.contains(&(at - 1)));
            at = line.bytes.start;
        }
        prop_assert_eq!(at, 0);
    }
}
