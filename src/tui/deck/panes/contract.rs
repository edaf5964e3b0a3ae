//! The Contract pane: what this sprint must do and how that was agreed, or what stands in for a contract.

use std::collections::HashMap;

use ratatui::text::Span;

use super::negotiation;
use crate::{
    run::{Contract, Item, ItemMark, Output, Step, StepKind, Verdict, words::short},
    tui::{
        deck::{
            context::ViewContext,
            page::{Page, prose, stamp, tick},
        },
        widgets::safe,
    },
};

pub fn write(page: &mut Page<'_>, cx: &ViewContext<'_>) {
    let (state, switches) = (cx.state, &cx.state.setup.switches);
    let Some(head) = state.head().filter(|head| head.sprint_number > 0) else {
        return page.promise(match switches.contract {
            true => "Each sprint's contract appears here, draft by draft, as the two agents negotiate it.",
            false => "No contract in this run. What each build is held to appears here.",
        });
    };
    let steps: Vec<_> = state.active_path().filter(|step| step.sprint_number == head.sprint_number).collect();
    let verdict = cx.facts.verdict().filter(|verdict| verdict.sprint == head.sprint_number);
    if switches.contract {
        return agreement(page, cx, &steps, verdict);
    }
    let held_to = head.items(switches);
    page.note = match held_to.len() {
        0 => "none; the builds",
        _ if cx.has_checklist() => "the current feature",
        _ => "the plan's features",
    }
    .to_owned();
    if cx.has_checklist() && verdict.is_none() {
        head.features().into_iter().for_each(|feature| {
            page.say(&feature.title, cx.theme.strong);
            for (number, step) in (1..).zip(&feature.steps) {
                page.entry(Span::styled(format!("{number} "), cx.theme.faint), safe(step, cx.theme.text));
            }
        });
    } else {
        items(page, &held_to, verdict, |_| None);
    }
    builds(page, cx, &steps);
}

fn agreement(page: &mut Page<'_>, cx: &ViewContext<'_>, steps: &[&Step], verdict: Option<&Verdict>) {
    let Some(contract) = cx.state.contract() else {
        page.note = "negotiating".to_owned();
        return negotiation::write(page, cx, steps);
    };
    let draft = steps.iter().filter(|step| step.kind() == StepKind::Propose && step.output.is_some()).count();
    let review = steps.iter().rev().find_map(|step| step.review());
    let standing = match review.map(|review| review.agree) {
        _ if cx.is_negotiating() && cx.facts.view.gate.is_none() => "negotiating",
        _ if steps.iter().any(|step| step.was_edited() && step.contract() != drafted(steps)) => {
            "edited by you"
        }
        Some(true) => "agreed",
        Some(false) if cx.is_negotiating() => "disputed",
        Some(false) => "approved by you",
        None => "proposed",
    };
    page.note = format!("{standing}, draft {draft}");
    if cx.is_negotiating() {
        negotiation::write(page, cx, steps);
        page.anchor = page.lines.len();
        page.heading(&format!("Draft {draft}"));
    }
    let mut versions = steps.iter().rev().filter_map(|step| step.contract());
    let before = versions.find(|old| *old != contract).filter(|_| verdict.is_none());
    terms(page, contract, before, verdict);
    if !cx.is_negotiating() {
        page.heading("Negotiation");
        negotiation::write(page, cx, steps);
    }
}

/// The generator's last draft, before any edit.
fn drafted<'a>(steps: &[&'a Step]) -> Option<&'a Contract> {
    steps.iter().rev().find_map(|step| match &step.output {
        Some(Output::Contract(draft)) => Some(&**draft),
        _ => None,
    })
}

/// The goal and the items, with what differs from `before` marked.
pub fn terms(page: &mut Page<'_>, contract: &Contract, before: Option<&Contract>, verdict: Option<&Verdict>) {
    let theme = page.theme;
    page.say(&contract.goal, theme.muted);
    page.gap();
    items(page, &contract.items, verdict, |item| item.change_since(before?));
    let changes = before.into_iter().flat_map(|before| contract.changes_since(before));
    for (_, item) in changes.filter(|(change, _)| *change == "struck") {
        let text = safe(&format!("{} {}", item.id, item.behaviour), theme.faint.crossed_out());
        page.entry(Span::styled("− ", theme.faint), vec![text, Span::styled(" struck", theme.warn)]);
    }
}

pub fn items(
    page: &mut Page<'_>,
    items: &[Item],
    verdict: Option<&Verdict>,
    change: impl Fn(&Item) -> Option<&'static str>,
) {
    let theme = page.theme;
    let marks: HashMap<_, &ItemMark> =
        verdict.into_iter().flat_map(|verdict| &verdict.items).map(|mark| (&mark.item.id, mark)).collect();
    // Where nothing is proven, the Scores pane says so once.
    let has_checks = marks.values().any(|mark| mark.is_proven());
    for item in items {
        let mark = marks.get(&item.id).filter(|mark| mark.item == *item);
        let result = mark.and_then(|mark| mark.ruled.or(mark.given));
        if result == Some(false) && page.anchor == 0 {
            page.anchor = page.lines.len();
        }
        let id = vec![safe(&item.id, theme.faint), " ".into()];
        page.listed(tick(result, theme), [id, prose(&item.behaviour, theme.text, theme)].concat());
        if let Some(given) = mark.filter(|mark| mark.ruled.is_some()).and_then(|mark| mark.given) {
            let said = if given { "passes" } else { "fails" };
            page.under(&format!("your ruling; the evaluator said it {said}"), theme.operator);
        }
        match mark.filter(|mark| mark.given.is_some()) {
            Some(mark) if page.roomy || result == Some(false) => {
                page.under(&mark.evidence, theme.muted);
                page.under(&mark.basis().unwrap_or_default(), theme.faint);
                mark.proof
                    .iter()
                    .flat_map(|proof| &proof.commands)
                    .for_each(|command| page.under(&format!("$ {command}"), theme.faint));
            }
            None => match change(item) {
                Some(change) if !page.terse => {
                    page.led("  ".into(), Span::styled(change, theme.warn), &item.check, theme.muted)
                }
                None if page.roomy => page.under(&item.check, theme.muted),
                _ => {}
            },
            Some(mark) if !mark.is_proven() && has_checks => page.under("judged by eye", theme.faint),
            Some(_) => {}
        }
    }
}

/// Each build of the sprint, newest first, with its verdict.
fn builds(page: &mut Page<'_>, cx: &ViewContext<'_>, steps: &[&Step]) {
    let theme = page.theme;
    let mut built = steps.iter().rev().filter_map(|step| Some((step, &step.built()?.report))).peekable();
    if built.peek().is_none() {
        return page.promise("The generator's account of each build appears here.");
    }
    for (step, report) in built {
        let approach = report.approach.map(|approach| format!(" · {approach}")).unwrap_or_default();
        let same =
            |verdict: &&Verdict| (verdict.sprint, verdict.round) == (step.sprint_number, step.task.round);
        let result = cx.facts.verdicts.iter().rfind(same).map(|verdict| {
            vec![Span::styled(format!("{:.1} ", verdict.weighted), theme.text), stamp(verdict.passed, theme)]
        });
        page.gap();
        let name = Span::styled(format!("Round {}{approach} ", step.task.round), theme.strong);
        page.row(vec![name, safe(short(&step.commit), theme.faint)], result.unwrap_or_default());
        page.say(&report.summary, theme.muted);
    }
}
