//! The transcript view over real files: following, scrolling, folds and search.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use ratatui::layout::Size;
use sprintdeck::run::{Activity, StepId, ToolResult};
use sprintdeck::settings::Theme;
use sprintdeck::store::transcript::TranscriptWriter;
use sprintdeck::tui::input::Motion;
use sprintdeck::tui::text::{Query, StepSection, TranscriptView};
use tempfile::TempDir;

use crate::cleaning::{hostile_text, is_harmless, secrets, seeded};
use crate::support::wait_until;
use crate::text_layout::drawn;
use crate::transcript::record;

struct Viewer {
    view: TranscriptView,
    size: Size,
    folder: TempDir,
}

impl Viewer {
    fn of(steps: &[&[Activity]], width: u16, height: u16) -> Self {
        let (view, folder) = (TranscriptView::new(Arc::new(|| {})), tempfile::tempdir().unwrap());
        let mut viewer = Self { view, size: Size::new(width, height), folder };
        let chapter = |(id, activities): (u32, &&[Activity])| {
            record(&viewer.path(id), activities.iter().copied());
            StepSection {
                id: StepId(id),
                title: format!("step {id}"),
                path: viewer.path(id),
                open: id as usize == steps.len(),
            }
        };
        viewer.view.set_steps((1..).zip(steps).map(chapter).collect());
        viewer.text();
        viewer
    }

    fn path(&self, step: u32) -> PathBuf {
        self.folder.path().join(format!("{step}.log"))
    }

    fn text(&mut self) -> String {
        self.view.update(self.size, &Theme::default());
        drawn(&self.view, self.size)
    }

    fn after(&mut self, motion: Motion) -> String {
        self.view.scroll(motion);
        self.text()
    }

    /// The row that a finished search has brought into view.
    fn found(&mut self, word: &str) -> String {
        wait_until("the search", || !self.text().is_empty() && self.view.status() != Some("searching"));
        self.text()
            .lines()
            .nth(usize::from(self.size.height / 4))
            .filter(|row| row.contains(word))
            .unwrap_or_default()
            .to_owned()
    }
}

fn call<'a>(subject: &'a str, result: ToolResult<'a>) -> [Activity<'a>; 2] {
    let name = if matches!(result, ToolResult::Output(_)) { "bash" } else { "edit" };
    let took = Duration::from_millis(6100);
    [
        Activity::ToolStarted { id: "1", name, subject },
        Activity::ToolFinished { id: "1", ok: true, took, result },
    ]
}

fn numbered(word: &str, lines: usize) -> String {
    (1..=lines).map(|number| format!("{word} {number}.\n")).collect()
}

#[test]
fn each_kind_of_activity_has_its_look() {
    let edit = ToolResult::Edit { path: "a.js", before: "one\ntwo\n", after: "one\n2\n" };
    let step = [
        &[Activity::Brief("# Build it\n\nAll of it."), Activity::Thinking("Let me think.")][..],
        &[Activity::Text(
            "## Plan\n- **one** that wraps round the edge of the pane\n  - two\n```sh\nls\n```\n|a|b|\n|-|-:|\n|漢字|100|\n",
        )],
        &call("npm test", ToolResult::Output("hidden")),
        &call("a.js", edit),
        &[Activity::ToolStarted { id: "3", name: "bash", subject: "cut off by a crash" }],
        &[Activity::Screenshot("2-1.png"), Activity::Steering("keep\nit"), Activity::Notice("Resumed")],
        &[Activity::ToolStarted { id: "2", name: "mcp__web__click", subject: "#go" }],
    ];
    insta::assert_snapshot!(Viewer::of(&[&[Activity::Text("Earlier.")], &step.concat()], 36, 40).text());
}

#[test]
fn it_follows_the_tail_until_it_is_scrolled() {
    let mut viewer = Viewer::of(&[&[Activity::Text(&numbered("old", 9))], &[]], 20, 4);
    let mut writer = TranscriptWriter::open(&viewer.path(2), secrets()).unwrap();
    let mut say = |text: &str| writer.write(Activity::Text(text)).and_then(|()| writer.flush()).unwrap();
    say("hel");
    assert!(viewer.text().ends_with("hel▌"));
    say("lo.");
    assert!(viewer.text().ends_with("hello.▌"));
    assert!(!viewer.view.update(viewer.size, &Theme::default()), "nothing has changed");

    let held = viewer.after(Motion::Rows(-3));
    say(&numbered("\nnew", 50));
    assert_eq!((viewer.text(), viewer.view.step()), (held, Some(StepId(1))));
    assert!(viewer.after(Motion::Top).contains("old 1."));
    assert!(viewer.after(Motion::Bottom).ends_with("new 50.") && viewer.view.is_following());
}

#[test]
fn a_fold_opens_by_click_or_key_and_gives_its_text() {
    let output = numbered("out", 500);
    let mut viewer = Viewer::of(
        &[&[call("first", ToolResult::Output(&output)), call("second", ToolResult::Output("2nd"))].concat()],
        30,
        6,
    );
    assert_eq!(viewer.view.click(1u16), None);
    assert!(viewer.text().contains("▾ bash  first") && viewer.text().contains("│ out 1."));
    assert_eq!(viewer.view.copy_text(), output);
    viewer.view.scroll(Motion::Pages(20));
    viewer.view.toggle();
    assert!(!viewer.text().contains("out"), "the key closes the fold that fills the view");
    viewer.view.select(1);
    viewer.view.toggle();
    assert!(viewer.text().ends_with("│ 2nd"));
}

#[test]
fn search_visits_every_match_in_order_folded_ones_too() {
    let (filler, long) = (numbered("filler", 15_000), numbered("output", 15_000));
    let output = format!("{long}Needle c\n{long}needle d\n{long}");
    let first = [
        &[Activity::Text(&filler), Activity::Text("needle a\n")][..],
        &call("needle b", ToolResult::Output(&output)),
    ];
    let second = [Activity::Text(&filler), Activity::Thinking("needle e"), Activity::Text(&filler)];
    let mut viewer = Viewer::of(&[&first.concat(), &second], 30, 8);
    viewer.view.search(Query::new("needle"));
    let mut seen = String::new();
    for forward in [false, false, false, false, false, true, true, true, true, true] {
        seen.push_str(&viewer.found("eedle").split_once("eedle ").unwrap().1[..1]);
        viewer.view.next_match(forward);
    }
    assert_eq!(seen, "edcbaeabcd");
    viewer.view.search(Query::new("NEEDLE"));
    viewer.found("");
    assert_eq!(viewer.view.status(), Some("no match"));
}

#[test]
fn typing_a_query_neither_drifts_nor_leaves_folds_open() {
    let filler = numbered("filler", 20);
    let step = [
        &[
            Activity::Text(&filler),
            Activity::Text("abc 1\n"),
            Activity::Text(&filler),
            Activity::Text("abc 2\n"),
        ][..],
        &call("ls", ToolResult::Output("abd")),
        &[Activity::Text(&filler)],
    ];
    let mut viewer = Viewer::of(&[&step.concat()], 30, 8);
    viewer.view.search(Query::new("ab"));
    assert_eq!(viewer.found("ab"), "│ abd");
    viewer.view.search(Query::new("abc"));
    assert_eq!(viewer.found("abc"), "abc 2");
    assert!(viewer.text().contains("▸ bash"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn scrolling_row_by_row_shows_what_one_tall_view_does(texts in [hostile_text(), hostile_text(), hostile_text()], width in 1..40u16) {
        let [a, b, c] = texts.each_ref().map(String::as_str);
        let first = [&[Activity::Brief(a), Activity::Text(b)][..], &call(a, ToolResult::Edit { path: a, before: "x\n", after: c })].concat();
        let steps: [&[Activity]; 3] = [&first, &[], &[Activity::Steering(a), Activity::Text(c), Activity::Thinking("end")]];
        let tall = Viewer::of(&steps, width, 1500).text();
        prop_assert!(tall.chars().all(|c| c == '\n' || is_harmless(c)));
        let rows: Vec<_> = tall.lines().collect();
        let mut slit = Viewer::of(&steps, width, 1);
        for row in rows.iter().rev().skip(1) {
            prop_assert_eq!(&slit.after(Motion::Rows(-1)), row);
        }
        for row in &rows[1..] {
            prop_assert_eq!(&slit.after(Motion::Rows(1)), row);
        }
        prop_assert!(slit.view.is_following());
    }
}
