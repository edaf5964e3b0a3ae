//! The top of the screen: what is being built, where the run is, and the tabs of a small screen.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
};

use super::{
    context::ViewContext,
    page::stamp,
    panes::{Pane, Panes},
};
use crate::{
    run::{Phase, Role, StepKind, words::span},
    tui::widgets::{fit, put, safe, spread},
};

pub fn draw(buf: &mut Buffer, row: Rect, cx: &ViewContext<'_>) {
    let (theme, view, width) = (cx.theme, &cx.facts.view, usize::from(row.width));
    let progress: String = view.progress.iter().map(|part| format!("{part} · ")).collect();
    let (badge, style) = cx.badge();
    let clock = span(cx.state.elapsed(cx.now));
    let estimate = view.estimate.as_ref().filter(|_| cx.phase == Phase::Running && width >= 130);
    let forecast = estimate.map(|estimate| format!(" · ~{}", estimate.short(cx.now)));
    let right = Line::from(vec![
        Span::styled(format!("{progress}{clock}{}  ", forecast.unwrap_or_default()), theme.muted),
        Span::styled(badge, style.bold()),
    ]);

    let setup = &cx.state.setup;
    let demo = if width >= 130 { "  demo: scripted replies" } else { "  scripted demo" };
    let tags = [(setup.demo, demo), (!setup.sandbox, "  no sandbox")];
    let tags: Line =
        tags.iter().filter(|(applies, _)| *applies).map(|(_, tag)| Span::styled(*tag, theme.warn)).collect();
    let name = Span::styled(if width >= 100 { "sprintdeck  " } else { "" }, theme.key);
    let room = width.saturating_sub(name.width() + tags.width() + right.width() + 1);
    let mut left = Line::from(name);
    left.extend(fit(safe(&view.title, theme.strong), room.min(36)));
    left.extend(tags);

    let phases = phases(cx);
    // Room is kept for the longest time, so that the phases do not move as the clock ticks.
    let kept = right.width() + "59m 59s".len().saturating_sub(clock.len());
    let free = left.width() + 2..width.saturating_sub(kept + phases.width() + 1);
    put(buf, row, &spread(left, right, width));
    if !free.is_empty() {
        let x = ((width - phases.width()) / 2).clamp(free.start, free.end) as u16;
        put(buf, Rect { x: row.x + x, width: phases.width() as u16, ..row }, &phases);
    }
}

/// `plan ✓ ─ contract ✓ ─ build ● ─ grade ○`, of the parts that this run uses.
fn phases(cx: &ViewContext<'_>) -> Line<'static> {
    let (state, theme) = (cx.state, cx.theme);
    let switches = &state.setup.switches;
    let at = state.head().map(|step| match step.kind() {
        StepKind::Sync | StepKind::Answer | StepKind::Plan => 0,
        StepKind::Check if step.is_baseline() => 0,
        StepKind::Propose | StepKind::Review => 1,
        StepKind::Build => 2,
        StepKind::Merge | StepKind::Check | StepKind::Replay | StepKind::Grade | StepKind::Compare => 3,
    });
    let all = [
        ("plan", switches.uses(Role::Planner)),
        ("contract", switches.contract),
        ("build", true),
        ("grade", switches.uses(Role::Evaluator)),
    ];
    let mut line = Line::default();
    for (place, (name, _)) in all.into_iter().enumerate().filter(|(_, (_, used))| *used) {
        let (sign, style) = match cx.phase {
            Phase::Passed | Phase::Finished => ('✓', theme.pass),
            _ if Some(place) < at => ('✓', theme.pass),
            _ if Some(place) > at => ('○', theme.faint),
            _ => (cx.badge().0.chars().next().unwrap_or(' '), cx.badge().1),
        };
        line.extend((!line.spans.is_empty()).then(|| Span::styled(" ─ ", theme.border)));
        line.push_span(Span::styled(name, if Some(place) == at { theme.strong } else { theme.muted }));
        line.push_span(Span::styled(format!(" {sign}"), style));
    }
    line
}

/// Draws the panes' names with the verdict and the cost, and returns where each name is.
pub fn tabs(buf: &mut Buffer, row: Rect, panes: &Panes, cx: &ViewContext<'_>) -> Vec<(Pane, Rect)> {
    let theme = cx.theme;
    let mut right = Line::default();
    match cx.facts.verdict() {
        Some(verdict) => right.push_span(stamp(verdict.passed, theme)),
        None if !cx.state.setup.switches.uses(Role::Evaluator) => {
            right.push_span(Span::styled("not graded", theme.muted));
        }
        None => {}
    }
    right.push_span(Span::styled(format!("  {}", cx.cost()), theme.strong));
    let (mut left, mut places) = (Line::default(), Vec::new());
    for pane in Pane::ALL {
        let [number, name] = match pane == panes.focus {
            true => [theme.key, theme.strong].map(|style| style.patch(theme.selection)),
            false => [theme.faint, theme.muted],
        };
        let x = left.width() as u16;
        left.push_span(Span::styled(format!(" {} ", pane as usize + 1), number));
        left.push_span(Span::styled(format!("{} ", panes.name(pane, cx)), name));
        places.push((pane, Rect { x: row.x + x, width: left.width() as u16 - x, ..row }));
    }
    put(buf, row, &spread(left, right, row.width.into()));
    places
}
