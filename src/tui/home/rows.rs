//! A run as a row of the list, and in detail below it.

use jiff::Timestamp;
use ratatui::{
    style::Style,
    text::{Line, Span},
};

use super::runs::Entry;
use crate::{
    run::{Phase, Summary, words},
    settings::Theme,
    tui::widgets::{meter, pad, safe, spark, spread},
};

const TREND: usize = 8;
/// Each column's heading and width, and the least width of the list at which it shows. The title takes what is left.
const COLUMNS: [(&str, usize, usize); 7] = [
    ("State", 15, 0),
    ("Run", 0, 0),
    ("Progress", 24, 70),
    ("Scores", TREND + 6, 90),
    ("Cost", 9, 40),
    ("Active", 10, 104),
    ("Id", 10, 130),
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
    match &entry.summary {
        Ok(run) => {
            let demo = Span::styled(if run.demo { " demo" } else { "" }, theme.faint);
            let title = safe(&run.title, if run.state.needs_operator() { theme.strong } else { theme.text });
            cells = [
                state(run.state, theme).into(),
                vec![mark, title, demo].into(),
                Span::styled(run.progress(), theme.muted).into(),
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

/// The weighted score of the last few gradings, and the latest in figures.
fn trend(run: &Summary, theme: &Theme) -> Line<'static> {
    let recent = &run.verdicts[run.verdicts.len().saturating_sub(TREND)..];
    let figure = recent.last().map_or("  -".to_owned(), |verdict| format!("{:.1}", verdict.weighted));
    let bars =
        recent.iter().map(|verdict| Span::styled(spark([verdict.weighted]), theme.outcome(verdict.passed)));
    [Span::styled(format!("{figure:<5}"), theme.muted)].into_iter().chain(bars).collect()
}

fn ago(then: Timestamp) -> String {
    match words::between(then, Timestamp::now()).as_secs() / 60 {
        0 => "now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

/// The labelled lines below a run's situation.
pub fn facts(run: &Summary, theme: &Theme) -> Vec<Line<'static>> {
    let fact = |label: &str, spans: Vec<Span<'static>>| {
        [Span::styled(format!("{label:<9}"), theme.faint)].into_iter().chain(spans).collect()
    };
    let mut cost = vec![Span::styled(run.cost.to_string(), theme.text)];
    if let Some(cap) = run.budget_usd {
        cost.push(Span::styled(format!(" of {cap}  "), theme.muted));
        cost.extend(meter(run.cost.usd.to_f64() / cap.to_f64(), 24, theme.accent, theme));
    }
    let mut scores = trend(run, theme).spans;
    for (id, score) in run.verdicts.last().iter().flat_map(|verdict| &verdict.scores) {
        scores.extend(["   ".into(), safe(id, theme.muted), Span::styled(format!(" {score}"), theme.text)]);
    }
    if run.verdicts.is_empty() {
        scores = vec![Span::styled("not graded", theme.muted)];
    }
    let mut result = vec![match &run.delivery {
        Some(delivery) => {
            safe(&format!("{} on {}", words::short(&delivery.commit), delivery.branch), theme.text)
        }
        None => Span::styled("nothing delivered", theme.muted),
    }];
    result.extend(run.undelivered.then(|| Span::styled(" · the run holds newer work", theme.muted)));
    let folder = vec![safe(&run.dir.to_string_lossy(), theme.text)];
    vec![fact("Cost", cost), fact("Scores", scores), fact("Folder", folder), fact("Result", result)]
}
