//! The chosen run in detail, below the list.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
};

use super::runs::Entry;
use crate::{
    run::{VerdictView, View, words::short},
    settings::Theme,
    tui::{
        text::wrap,
        widgets::{fit, frame, meter, put_all, safe},
    },
};

/// The rows that it needs for all but the gradings.
pub const LEAST_ROWS: u16 = 9;

pub fn draw(buf: &mut Buffer, area: Rect, entry: &Entry, theme: &Theme) {
    let run = match &entry.view {
        Ok(run) => run,
        Err(error) => {
            let room = frame(buf, area, safe(&entry.id, theme.strong).into(), false, theme);
            return put_all(buf, room, &wrap(safe(error, theme.fail), room.width.into(), ""));
        }
    };
    let title = vec![safe(&run.title, theme.strong), Span::styled(format!(" · {}", run.id), theme.muted)];
    let room = frame(buf, area, title.into(), false, theme);
    let style = if run.needs_operator { theme.warn } else { theme.text };
    let mut lines = wrap(safe(&run.full_situation(), style), room.width.into(), "");
    lines.truncate(3);
    lines.push(Line::default());
    lines.extend(facts(run, theme));
    if let Some(spare @ 1..) = usize::from(room.height).checked_sub(lines.len() + 1) {
        lines.push(Line::default());
        let recent = &run.verdicts[run.verdicts.len().saturating_sub(spare)..];
        lines.extend(recent.iter().map(|verdict| grading(verdict, theme)));
    }
    put_all(buf, room, &lines.into_iter().map(|line| fit(line, room.width.into())).collect::<Vec<_>>());
}

fn facts(run: &View, theme: &Theme) -> [Line<'static>; 4] {
    let mut cost = vec![Span::styled(run.cost.to_string(), theme.text)];
    if let Some(cap) = run.cap_usd {
        cost.push(Span::styled(format!(" of {cap}  "), theme.muted));
        cost.extend(meter(run.counted_usd.to_f64() / cap.to_f64(), 24, theme.accent, theme));
    }
    let mut result = vec![match &run.delivery {
        Some(delivery) => safe(&format!("{} on {}", short(&delivery.commit), delivery.branch), theme.text),
        None => Span::styled("nothing delivered", theme.muted),
    }];
    result.extend(run.undelivered.then(|| Span::styled(" · the run holds newer work", theme.muted)));
    let mode = vec![
        Span::styled(run.mode.into_str(), theme.text),
        Span::styled(format!(" · {}", run.progress_line()), theme.muted),
    ];
    let folder = vec![safe(&run.dir.to_string_lossy(), theme.text)];
    [("Mode", mode), ("Cost", cost), ("Folder", folder), ("Result", result)].map(|(label, spans)| {
        [Span::styled(format!("{label:<8}"), theme.faint)].into_iter().chain(spans).collect()
    })
}

fn grading(verdict: &VerdictView, theme: &Theme) -> Line<'static> {
    let style = theme.outcome(verdict.passed);
    let mut line = Line::from(vec![
        Span::styled(if verdict.passed { "✓ pass" } else { "✗ fail" }, style),
        Span::styled(if verdict.overridden { "» " } else { "  " }, theme.operator),
        Span::styled(
            format!("{:<20}", format!("sprint {}, round {}", verdict.sprint, verdict.round)),
            theme.muted,
        ),
    ]);
    line.extend(meter(verdict.weighted / 10.0, 10, style, theme));
    line.push_span(Span::styled(format!(" {:>4.1}", verdict.weighted), theme.text));
    for (id, score) in &verdict.scores {
        line.extend(["   ".into(), safe(id, theme.faint), Span::styled(format!(" {score}"), theme.muted)]);
    }
    line
}
