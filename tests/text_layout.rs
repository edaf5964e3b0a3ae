//! Wrapping, Markdown and the diff view.

use std::sync::Arc;

use proptest::prelude::*;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use sprintdeck::run::text::clean;
use sprintdeck::settings::Theme;
use sprintdeck::tui::input::Motion;
use sprintdeck::tui::text::{DiffView, Query, markdown, wrap};
use unicode_width::UnicodeWidthStr;

use crate::cleaning::{hostile_text, is_harmless, seeded};
use crate::support::{Rig, wait_until};

fn buffer_of(widget: impl Widget, size: Size) -> Buffer {
    let mut buffer = Buffer::empty(Rect::from((Position::ORIGIN, size)));
    widget.render(buffer.area, &mut buffer);
    buffer
}

/// What `widget` shows, without trailing blanks.
pub fn drawn(widget: impl Widget, size: Size) -> String {
    let row = |cells: &[ratatui::buffer::Cell]| {
        let mut text = String::new();
        let mut rest = cells.iter();
        while let Some(cell) = rest.next() {
            text.push_str(cell.symbol());
            (1..cell.symbol().width()).for_each(|_| _ = rest.next());
        }
        text.trim_end().to_owned()
    };
    let rows: Vec<_> = buffer_of(widget, size).content.chunks(size.width.into()).map(row).collect();
    rows.join("\n").trim_end().to_owned()
}

fn joined(rows: &[Line]) -> String {
    rows.iter().map(|row| row.to_string().trim_end().to_owned() + "\n").collect()
}

#[test]
fn markdown_is_laid_out_for_a_narrow_pane() {
    let source = "# Title\nSome *soft*\nbreak and `code`, with [a link](http://a.b).\n\n\
        9. nine\n10. ten, which goes on for a while\n    - [x] nested\n\n> quoted words that need two rows\n\n\
        ```\nfn main() {\n\tgo();\n}\n```\n---\n| Name | Says |\n|---|---|\n| 猫 | a long remark that has to wrap |\n\n<b>as text</b>";
    insta::assert_snapshot!(joined(&markdown(source, 28, &Theme::dark())));
}

fn patch_of(before: &str, after: &str) -> String {
    Rig::new().sh(&format!("git init -q; {before}; git add -A; old=$(git write-tree); {after}; git add -A; git diff-tree -pM $old $(git write-tree)"))
}

#[test]
fn a_patch_shows_each_kind_of_change_and_is_highlighted() {
    let patch = patch_of(
        r"printf 'fn a() {}\n-- old\n' > a.rs; seq 9 > 'was here'; echo gone > z",
        r"printf 'fn a() {}\nlet b = 1;\033[2J' > a.rs; mv 'was here' 'now here'; rm z; printf '\0' > b.bin",
    );
    let (mut view, size, theme) = (DiffView::new(patch, Arc::new(|| {})), Size::new(50, 26), Theme::dark());
    wait_until("the highlighting", || {
        view.update(size, &theme);
        (0..size.height).any(|row| Some(buffer_of(&view, size)[(8, row)].fg) == theme.syntax_keyword.fg)
    });
    assert_eq!(view.summary(), "4 files, +1 −2");
    insta::assert_snapshot!(drawn(&view, size));
    view.next_file(true);
    view.next_file(true);
    assert_eq!(view.file(), Some("b.bin"));
    assert!(view.copy_text().starts_with("diff --git a/b.bin") && view.copy_text().ends_with("differ\n"));
}

#[test]
fn every_part_of_a_long_patch_is_in_reach() {
    let (mut view, size) =
        (DiffView::new(patch_of("true", "seq 50000 > long"), Arc::new(|| {})), Size::new(30, 8));
    let mut after = |action: &dyn Fn(&mut DiffView)| {
        action(&mut view);
        view.update(size, &Theme::default());
        drawn(&view, size)
    };
    assert!(after(&|_| {}).ends_with("6 + 6"));
    assert!(after(&|view| view.scroll(Motion::Pages(1))).starts_with("    6 + 6"));
    assert!(after(&|view| view.scroll(Motion::Bottom)).ends_with("50000 + 50000"));
    assert!(after(&|view| view.search(Query::new("31415"))).contains("31415 + 31415"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn wrapping_fits_the_width_and_drops_only_white_space(text in hostile_text(), width in 2..30usize) {
        let rows = wrap(ratatui::text::Span::raw(&text), width, "");
        prop_assert!(rows.iter().all(|row| row.width() <= width));
        let ink = |text: &str| text.replace(char::is_whitespace, "");
        prop_assert_eq!(ink(&joined(&rows)), ink(&clean(&text)));
    }

    #[test]
    fn markdown_holds_no_control_character_at_any_width(text in hostile_text(), width in 0..30usize) {
        let rows = markdown(&text, width, &Theme::default());
        prop_assert!(rows.iter().all(|row| row.to_string().chars().all(is_harmless)));
    }
}
