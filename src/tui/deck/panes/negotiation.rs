//! The talks over a sprint's contract: each draft, what it changed, and what was said of it.

use ratatui::text::Span;

use crate::{
    run::{Answer, Contract, Item, Output, Steering, Step, StepKind, words::count},
    tui::{
        deck::{page::Page, scene::Scene},
        widgets::safe,
    },
};

/// How an item differs from the draft before.
pub fn change(item: &Item, before: &Contract) -> Option<&'static str> {
    match before.items.iter().find(|old| old.id == item.id) {
        None => Some("added"),
        Some(old) => (old != item).then_some("changed"),
    }
}

pub fn struck<'a>(before: &'a Contract, after: &Contract) -> impl Iterator<Item = &'a Item> {
    before.items.iter().filter(|old| after.items.iter().all(|item| item.id != old.id))
}

fn changes(before: Option<&Contract>, after: &Contract) -> String {
    let Some(before) = before else { return count(after.items.len(), "item") };
    let kept = after.items.iter().filter_map(|item| Some(format!("{} {}", item.id, change(item, before)?)));
    let all: Vec<_> = (before.goal != after.goal)
        .then(|| "goal changed".to_owned())
        .into_iter()
        .chain(kept)
        .chain(struck(before, after).map(|item| format!("{} struck", item.id)))
        .collect();
    if all.is_empty() { "nothing changed".to_owned() } else { all.join(", ") }
}

/// `steps` are the sprint's, oldest first.
pub fn write(page: &mut Page<'_>, scene: &Scene<'_>, steps: &[&Step]) {
    let theme = page.theme;
    let turn = |page: &mut Page<'_>, sign: &'static str, who: &str, style, words: &str| {
        page.entry(Span::styled(sign, style), vec![safe(who, style), " ".into(), safe(words, theme.text)]);
    };
    let steer =
        |page: &mut Page<'_>, who, steering: &Steering| turn(page, "» ", who, theme.operator, &steering.text);
    let mut before = None;
    for step in steps {
        let (round, talking) = (step.task.round, matches!(step.kind(), StepKind::Propose | StepKind::Review));
        for steering in
            scene.state.steering.iter().filter(|said| talking && said.delivered_in == Some(step.id))
        {
            steer(page, "you:", steering);
        }
        match &step.output {
            Some(Output::Contract(draft)) => {
                turn(page, "→ ", &format!("draft {round}:"), theme.generator, &changes(before, draft));
                before = Some(draft);
            }
            Some(Output::Review(review)) if review.agree => {
                turn(page, "✓ ", "evaluator", theme.evaluator, "agrees")
            }
            Some(Output::Review(review)) => {
                for objection in &review.objections {
                    let about = objection.item.as_ref().map(|id| format!(" on {id}")).unwrap_or_default();
                    turn(page, "← ", &format!("evaluator{about}:"), theme.evaluator, &objection.text);
                }
            }
            None if talking => {
                let doing = if step.kind() == StepKind::Propose { "writing" } else { "reviewing" };
                let text = format!("the {} is {doing} draft {round}", step.kind().role());
                page.entry(Span::styled("… ", theme.faint), safe(&text, theme.muted));
            }
            _ => {}
        }
        if let Some(edited) = step.contract.as_deref().filter(|now| step.edited && before != Some(now)) {
            turn(page, "» ", "your edit:", theme.operator, &changes(before, edited));
            before = Some(edited);
        }
        if let (true, Some(Answer::Reprompt(note))) = (talking, &step.answer) {
            turn(page, "» ", "you:", theme.operator, note);
        }
    }
    for steering in
        scene.state.steering.iter().filter(|said| scene.is_negotiating() && said.delivered_in.is_none())
    {
        steer(page, "you, queued:", steering);
    }
}
