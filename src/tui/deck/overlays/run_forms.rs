//! The forms that talk to an agent or change the run's limits.

use strum::VariantArray;

use super::dialog::Dialog;
use crate::{
    run::{Addressee, Answer, Budget, Command, GateId, GateKind, GatePolicies, StepKind},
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

pub fn budget(cx: &ViewContext<'_>) -> Dialog {
    let setup = &cx.state.setup;
    let (cap, rounds) = (setup.budget.cap, setup.limits.max_rounds);
    let fields = vec![
        Field::line("Budget, dollars", &cap.map_or("none".to_owned(), |cap| cap.exact())).help(&format!(
            "{} is spent. The run pauses before it would pass this; none lifts the cap.",
            cx.cost()
        )),
        Field::line("Rounds a sprint", &rounds.to_string())
            .help("A sprint that has not passed by then fails."),
    ];
    Dialog::new("Budget and rounds", "apply", fields, move |form, cx| {
        let budget: Budget = form.parse(0, str::parse)?;
        let whole = |text: &str| text.parse().ok().filter(|rounds| *rounds > 0);
        let new_rounds: u32 =
            form.parse(1, |text| whole(text).ok_or(format!("{text:?} is not a number from 1 up")))?;
        let (budget, rounds) =
            ((budget.cap != cap).then_some(budget), (new_rounds != rounds).then_some(new_rounds));
        Some(order(cx, Command::SetLimits { budget, rounds, resume: true }, "The limits are set."))
    })
}

pub fn gates(cx: &ViewContext<'_>) -> Dialog {
    const TIMED: &str = "timed";
    let policies = cx.state.setup.gates;
    let written = |kind: &GateKind| policies.get(*kind).to_string();
    let is_wait = |text: &String| text.starts_with(|c: char| c.is_ascii_digit());
    // A wait that was set elsewhere stays on offer beside the one typed here.
    let choice = |kind: &GateKind| {
        let own = Some(written(kind)).filter(is_wait);
        let options = ["always", "failures", "never", TIMED].map(str::to_owned).into_iter().chain(own);
        let help = "When to ask you: always, only on a failure, never, or for a time, then approve.";
        Field::choice(&format!("After the {kind}"), options, &written(kind)).help(help)
    };
    let mut fields: Vec<_> = GateKind::VARIANTS.iter().map(choice).collect();
    fields.push(Field::line("Timed gates wait", "10m").help("Such as 90s, 10m or 2h."));
    Dialog::new("Gates", "apply", fields, |form, cx| {
        let mut gates = GatePolicies::default();
        for (field, kind) in GateKind::VARIANTS.iter().enumerate() {
            let field = if form.text(field) == TIMED { GateKind::VARIANTS.len() } else { field };
            *gates.get_mut(*kind) = form.parse(field, str::parse)?;
        }
        Some(order(cx, Command::SetGates { gates }, "The gates are set."))
    })
}
