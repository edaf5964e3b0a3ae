//! The Spec pane: the sprints or the checklist, then the spec itself.

use ratatui::text::Span;

use crate::{
    run::{Feature, Plan, Planning, words::count},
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
    let Some(planned) = cx.state.planned() else {
        page.note = "your prompt".to_owned();
        page.markdown(&setup.prompt);
        return page.promise(match setup.switches.planner {
            Planning::Off => "No planner in this run: the prompt is the whole spec.",
            _ => "The spec appears here when the planner has written it.",
        });
    };
    match setup.switches.planner {
        Planning::Checklist => checklist(page, cx, &planned.plan),
        _ if setup.switches.sprints => sprints(page, cx, &planned.plan),
        _ => features(page, cx, &planned.plan),
    }
    page.heading("The spec");
    page.markdown(&planned.spec);
}

/// Marks a row as done, under way or to come, and keeps the one under way in view.
fn progress_row(page: &mut Page<'_>, number: &str, title: &str, done: bool, current: bool) {
    let theme = page.theme;
    let (mark, style) = match (done, current) {
        (true, _) => (tick(Some(true), theme), theme.muted),
        (_, true) => (Span::styled("● ", theme.accent), theme.strong),
        _ => (tick(None, theme), theme.text),
    };
    if current {
        page.anchor = page.lines.len();
    }
    let row = vec![safe(number, theme.faint), " ".into(), safe(title, style)];
    page.entry(mark, row);
}

fn sprints(page: &mut Page<'_>, cx: &ViewContext<'_>, plan: &Plan) {
    let (state, theme) = (cx.state, cx.theme);
    page.note = count(plan.sprints.len(), "sprint");
    let titles: std::collections::HashMap<_, _> = plan.features.iter().map(|f| (&f.id, &f.title)).collect();
    for (number, sprint) in (1..).zip(&plan.sprints) {
        let (done, current) = (number <= state.sprints_done(), number == state.sprint());
        progress_row(page, &number.to_string(), &sprint.title, done, current);
        if page.roomy || current || state.sprint() == 0 {
            for title in sprint.features.iter().filter_map(|id| titles.get(id)) {
                page.entry(Span::styled("    · ", theme.faint), safe(title, theme.muted));
            }
        }
    }
}

fn checklist(page: &mut Page<'_>, cx: &ViewContext<'_>, plan: &Plan) {
    let (state, theme) = (cx.state, cx.theme);
    let (passing, total) = (state.passing.len(), plan.features.len());
    page.note = format!("{passing} of {total} pass");
    page.row(meter(passing as f64 / total as f64, page.width, theme.pass, theme).to_vec(), "");
    for (place, Feature { id, title, .. }) in (1..).zip(&plan.features) {
        progress_row(page, id, title, state.passing.contains(id), place == state.sprint());
    }
}

fn features(page: &mut Page<'_>, cx: &ViewContext<'_>, plan: &Plan) {
    page.note = count(plan.features.len(), "feature");
    for Feature { id, title, .. } in &plan.features {
        progress_row(page, id, title, cx.state.sprints_done() > 0, false);
    }
}
