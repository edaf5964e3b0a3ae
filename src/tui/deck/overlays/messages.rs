//! The forms in which the operator writes to an agent.

use super::dialog::Dialog;
use crate::{
    run::{Addressee, Answer, Command, GateId, Row, Step, StepKind},
    tui::{
        deck::{context::ViewContext, effect::order},
        widgets::Field,
    },
};

fn message(title: &str, help: &str, send: impl Fn(String, GateId) -> Command + 'static) -> Dialog {
    let dialog = Dialog::new(title, "send", vec![Field::lines("", "", 3).help(help)], move |form, cx| {
        Some(order(cx, send(form.text(0).trim().to_owned(), cx.gate), ""))
    });
    dialog.drafted(()).docked()
}

pub fn reprompt(cx: &ViewContext<'_>) -> Dialog {
    let (title, help) = match cx.state.head().map(|step| step.kind()) {
        Some(StepKind::Plan) => ("Re-prompt the planner", "It plans again with your note."),
        Some(StepKind::Build) => ("Re-prompt the generator", "It works on this build again with your note."),
        Some(StepKind::Grade) => ("Re-prompt the evaluator", "It grades this commit again with your note."),
        _ => ("Re-prompt the negotiation", "The contract is drafted and reviewed again with your note."),
    };
    message(title, help, |text, gate| Command::Answer { gate, answer: Answer::Reprompt(text) })
}

pub fn interrupt(cx: &ViewContext<'_>) -> Dialog {
    let to = cx.facts.view.steering_to;
    let help = "The agent drops what it is doing and reads this at once.";
    message(&format!("Interrupt {to}"), help, move |text, _| Command::Steer { to, text, interrupt: true })
}

/// The addressee is fixed when the form opens, so a step that ends meanwhile cannot hand the message on.
pub fn steer(cx: &ViewContext<'_>) -> Dialog {
    let usual = cx.facts.view.steering_to;
    let (title, help) = match cx.working().filter(|step| usual.is_at_work_in(step)) {
        _ if usual.both_sides => {
            ("Join the negotiation", "Both the generator and the evaluator receive this.")
        }
        Some(step) if !step.agent.abilities.steers_mid_turn => {
            ("Steer", "This agent receives messages only when its turn ends. An interrupt gets through.")
        }
        Some(_) => ("Steer", "The working agent receives this with its next request, and continues."),
        None => ("Steer", "It receives this when it next works."),
    };
    let others = cx.state.setup.switches.roles().map(|role| Addressee { role, both_sides: false, ..usual });
    let addressees: Vec<_> = [usual].into_iter().chain(others.filter(|other| *other != usual)).collect();
    let fields = vec![
        Field::lines("", "", 3).help(help),
        Field::choice("To", &addressees, &usual.to_string()).help("It stays queued until this agent works."),
    ];
    let dialog = Dialog::new(title, "send", fields, move |form, cx| {
        let to = *addressees.iter().find(|to| to.to_string() == form.text(1))?;
        Some(order(cx, Command::Steer { to, text: form.text(0).trim().to_owned(), interrupt: false }, ""))
    });
    dialog.drafted(()).docked()
}

/// It begins with the likely question about the `chosen` line.
pub fn ask(step: &Step, chosen: Option<&Row>) -> Dialog {
    let likely = chosen.filter(|row| row.sign.is_bad() && !row.id.is_empty()).map(|row| match row.kind {
        "item" => format!("Why did {} fail?", row.id),
        _ => format!("How do I see {} for myself?", row.id),
    });
    let (about, likely) = (step.id, likely.unwrap_or_default());
    let field = Field::lines("", &likely, 3).help("The answer is billed like any step, and changes nothing.");
    let title = format!("Ask the {} about: {}", step.role(), step.label());
    let dialog = Dialog::new(&title, "ask", vec![field], move |form, cx| {
        Some(order(cx, Command::Ask { about, text: form.text(0).trim().to_owned() }, ""))
    });
    dialog.drafted(likely).docked()
}

pub fn follow_up(cx: &ViewContext<'_>) -> Dialog {
    let help = match cx.state.has_ended() {
        true => "It is planned and built on the result, with whatever you have committed there since.",
        false => "It is queued, and starts when the work under way has passed.",
    };
    message("What should change next?", help, |prompt, _| Command::Continue { prompt })
}
