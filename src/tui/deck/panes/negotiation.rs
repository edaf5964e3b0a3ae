//! The negotiation of a sprint's contract: each draft, what it changed, and what was said of it.

use ratatui::text::Span;

use crate::{
    run::{Answer, Contract, Output, Steering, Step, StepKind, words::count},
    tui::{
        deck::{context::ViewContext, page::Page},
        widgets::safe,
    },
};

fn changes(before: Option<&Contract>, after: &Contract) -> String {
    let Some(before) = before else { return count(after.items.len(), "item") };
    let goal = (before.goal != after.goal).then(|| "goal changed".to_owned());
    let items = after.changes_since(before).into_iter().map(|(change, item)| format!("{} {change}", item.id));
    let all: Vec<_> = goal.into_iter().chain(items).collect();
    if all.is_empty() { "nothing changed".to_owned() } else { all.join(", ") }
}

/// `steps` are the sprint's, oldest first.
pub fn write(page: &mut Page<'_>, cx: &ViewContext<'_>, steps: &[&Step]) {
    let theme = page.theme;
    let turn = |page: &mut Page<'_>, sign: &'static str, who: &str, style, words: &str| {
        page.led(Span::styled(sign, style), safe(who, style), words, theme.text);
    };
    let steer =
        |page: &mut Page<'_>, who, steering: &Steering| turn(page, "» ", who, theme.operator, &steering.text);
    let mut before = None;
    for step in steps {
        let (round, talking) = (step.task.round, step.is_negotiation());
        for steering in
            cx.state.steering.iter().filter(|said| talking && said.delivered_in() == Some(step.id))
        {
            steer(page, "you:", steering);
        }
        match &step.output {
            Some(Output::Contract(draft)) => {
                turn(page, "→ ", &format!("draft {round}:"), theme.generator, &changes(before, draft));
                before = Some(draft);
            }
            Some(Output::Review(review)) => {
                for objection in review.objections.iter().filter(|_| !review.agree) {
                    let about = objection.item.as_ref().map(|id| format!(" on {id}")).unwrap_or_default();
                    turn(page, "← ", &format!("evaluator{about}:"), theme.evaluator, &objection.text);
                }
                if let Some(amended) =
                    step.terms_at_handoff().contract.as_ref().filter(|_| !review.amendments.is_empty())
                {
                    turn(page, "← ", "evaluator amends:", theme.evaluator, &changes(before, amended));
                    before = Some(amended);
                }
                if review.agree {
                    turn(page, "✓ ", "evaluator", theme.evaluator, "agrees");
                }
            }
            None if talking => {
                let doing = if step.kind() == StepKind::Propose { "writing" } else { "reviewing" };
                let text = format!("the {} is {doing} draft {round}", step.role());
                page.entry(Span::styled("… ", theme.faint), safe(&text, theme.muted));
            }
            _ => {}
        }
        if let Some(edited) = step.contract().filter(|now| step.was_edited() && before != Some(now)) {
            turn(page, "» ", "your edit:", theme.operator, &changes(before, edited));
            before = Some(edited);
        }
        if let (true, Some(Answer::Reprompt(note))) = (talking, step.answer()) {
            turn(page, "» ", "you:", theme.operator, note);
        }
    }
    for steering in
        cx.state.steering.iter().filter(|said| cx.is_negotiating() && said.delivered_in().is_none())
    {
        steer(page, "you, queued:", steering);
    }
}
