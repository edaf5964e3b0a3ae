//! A run as a row of the list.

use jiff::Timestamp;
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::runs::Entry;
use crate::{
    run::{Phase, View, words},
    settings::Theme,
    tui::widgets::{meter, pad, safe, spark, spread},
};

const TREND: usize = 8;
/// Each column's heading and width, and the least width of the list at which it shows. The title takes what is left.
const COLUMNS: [(&str, usize, usize); 7] = [
    ("State", 15, 0),
    ("Run", 0, 0),
    ("Progress", 16, 70),
    ("Scores", TREND + 6, 56),
    ("Cost", 9, 40),
    ("Active", 10, 90),
    ("Id", 10, 106),
];
const FIRST_RIGHT_ALIGNED: usize = 4;

fn in_columns(cells: [Line<'static>; 7], width: usize) -> Line<'static> {
    let shown = || COLUMNS.iter().enumerate().filter(|(_, (.., least))| width >= *least);
    let rest = width.saturating_sub(shown().map(|(_, (_, width, _))| width).sum());
    let cell = |(index, (_, width, _)): (usize, &(&str, usize, usize))| {
        let (cell, width) = (cells[index].clone(), if *width == 0 { rest } else { *width });
        if index >= FIRST_RIGHT_ALIGNED {
            spread("", cell, width)
        } else {
            pad(pad(cell, width.saturating_sub(1)), width)
        }
    };
    shown().flat_map(|column| cell(column).spans).collect()
}

pub fn heading(width: usize, theme: &Theme) -> Line<'static> {
    in_columns(COLUMNS.map(|(name, ..)| Span::styled(name, theme.faint).into()), width)
}

pub fn row(entry: &Entry, marked: bool, width: usize, theme: &Theme) -> Line<'static> {
    let mark = Span::styled(if marked { "◆ " } else { "" }, theme.operator);
    let id = safe(&entry.id, theme.faint);
    let mut cells: [Line; 7] = Default::default();
    match &entry.view {
        Ok(run) => {
            let demo = Span::styled(if run.demo { " demo" } else { "" }, theme.faint);
            let title = safe(&run.title, if run.needs_operator { theme.strong } else { theme.text });
            cells = [
                state(run.state, theme).into(),
                vec![mark, title, demo].into(),
                progress(run, theme),
                trend(run, theme),
                Span::styled(run.cost.to_string(), theme.text).into(),
                Span::styled(ago(run.updated), theme.faint).into(),
                id.into(),
            ];
        }
        Err(_) => {
            (cells[0], cells[1]) = (Span::styled("✗ damaged", theme.fail).into(), vec![mark, id].into())
        }
    }
    in_columns(cells, width)
}

fn state(phase: Phase, theme: &Theme) -> Span<'static> {
    let (sign, style): (char, Style) = match phase {
        Phase::Waiting => ('▶', theme.warn),
        Phase::Paused => ('‖', theme.warn),
        Phase::Interrupted => ('!', theme.warn),
        Phase::Running => ('●', theme.accent),
        Phase::Passed | Phase::Finished => ('✓', theme.pass),
        Phase::Failed => ('✗', theme.fail),
        Phase::Stopped => ('■', theme.muted),
    };
    Span::styled(format!("{sign} {phase}"), style)
}

fn progress(run: &View, theme: &Theme) -> Line<'static> {
    let share = f64::from(run.sprints_done) / f64::from(run.sprints.max(1));
    let done = Span::styled(format!(" {}/{}", run.sprints_done, run.sprints), theme.muted);
    meter(share, 7, theme.accent, theme).into_iter().chain([done]).collect()
}

/// The weighted score that stands, and the trend of the latest gradings.
fn trend(run: &View, theme: &Theme) -> Line<'static> {
    let Some(last) = &run.verdict else { return Span::styled("-", theme.faint).into() };
    let recent = &run.verdicts[run.verdicts.len().saturating_sub(TREND)..];
    let bars = spark(recent.iter().map(|verdict| verdict.weighted));
    vec![
        Span::styled(format!("{:<5.1}", last.weighted), theme.outcome(last.passed)),
        Span::styled(bars, theme.faint),
    ]
    .into()
}

fn ago(then: Timestamp) -> String {
    match words::between(then, Timestamp::now()).as_secs() / 60 {
        0 => "now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}
