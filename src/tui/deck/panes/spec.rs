//! The Spec pane: the sprints or the checklist, then the spec itself.

use ratatui::text::Span;

use crate::{
    run::{Feature, Plan, Role, SprintProgress, words::count},
    tui::{
        deck::{
            context::ViewContext,
            page::{Page, tick},
        },
        widgets::{meter, safe},
    },
};

pub fn write(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let setup = &cx.state.setup;
    if cx.state.requests.len() > 1 && cx.state.planned().is_some() {
        page.led(
            "» ".into(),
            Span::styled("now:", cx.theme.operator),
            &cx.state.request().prompt,
            cx.theme.text,
        );
        page.clip(3);
    }
    let Some(planned) = cx.state.planned() else {
        page.note = "your prompt".to_owned();
        page.markdown(&cx.state.prompts());
        return page.promise(match setup.switches.uses(Role::Planner) {
            false => "No planner in this run: the prompt is the whole spec.",
            true => "The spec appears here when the planner has written it.",
        });
    };
    match (cx.has_checklist(), setup.switches.sprints) {
        (true, _) => checklist(page, cx),
        (false, true) => sprints(page, cx, &planned.plan),
        (false, false) => features(page, cx, &planned.plan),
    }
    page.heading("The spec");
    page.markdown(&planned.spec);
}

/// Marks a row as done, under way or to come, and keeps the one under way in view.
fn progress_row(
    page: &mut Page<'_>,
    mark: Option<Span<'static>>,
    number: &str,
    title: &str,
    done: bool,
    current: bool,
) {
    let theme = page.theme;
    let (usual, style) = match (done, current) {
        (true, _) => (tick(Some(true), theme), theme.muted),
        (_, true) => (Span::styled("● ", theme.accent), theme.strong),
        _ => (tick(None, theme), theme.text),
    };
    if current {
        page.anchor = page.lines.len();
    }
    let row = vec![safe(number, theme.faint), " ".into(), safe(title, style)];
    page.entry(mark.unwrap_or(usual), row);
}

fn sprints(page: &mut Page<'_>, cx: &ViewContext<'_>, plan: &Plan) {
    let (state, theme) = (cx.state, cx.theme);
    page.note = count(state.sprint_count() as usize, "sprint");
    let titles: std::collections::HashMap<_, _> = plan.features.iter().map(|f| (&f.id, &f.title)).collect();
    for row @ SprintProgress { number, sprint, done, current, lane } in state.sprint_progress() {
        let (sign, style) = match lane {
            None => (None, theme.faint),
            Some(lane) if lane.failure().is_some() => (Some("✗ "), theme.fail),
            Some(lane) if lane.pause.is_some() || state.gate_of(lane.id).is_some() => {
                (Some("◆ "), theme.warn)
            }
            Some(_) => (Some("● "), theme.accent),
        };
        let status = state.sprint_status(&row);
        let mark = sign.filter(|_| status.is_some()).map(|sign| Span::styled(sign, style));
        progress_row(page, mark, &number.to_string(), &sprint.title, done, current);
        if let Some(status) = status {
            page.entry(Span::raw("    "), safe(&status, style));
        }
        if page.roomy || current || state.sprint().is_none() {
            for title in sprint.features.iter().filter_map(|id| titles.get(id)) {
                page.entry(Span::styled("    · ", theme.faint), safe(title, theme.muted));
            }
        }
    }
}

fn checklist(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (state, theme) = (cx.state, cx.theme);
    let (passing, total) = (cx.facts.view.sprints_done, cx.facts.view.sprints);
    page.note = format!("{passing} of {total} pass");
    page.row(meter(f64::from(passing) / f64::from(total), page.width, theme.pass, theme).to_vec(), "");
    for SprintProgress { sprint, done, current, .. } in state.sprint_progress() {
        progress_row(page, None, &sprint.id, &sprint.title, done, current);
    }
}

fn features(page: &mut Page<'_>, cx: &ViewContext<'_>, plan: &Plan) {
    page.note = count(plan.features.len(), "feature");
    for Feature { id, title, .. } in &plan.features {
        progress_row(page, None, id, title, cx.facts.view.sprints_done > 0, false);
    }
}
