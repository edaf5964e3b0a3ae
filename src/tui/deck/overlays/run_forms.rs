//! The forms that talk to an agent or change the run's limits.

use super::dialog::Dialog;
use crate::{
    run::{Answer, Budget, Command, GateKind, GatePolicies, Outcome, PauseCause, StepKind},
    tui::{
        deck::{
            context::ViewContext,
            effect::{order, send},
        },
        widgets::Field,
    },
};

fn message(title: &str, help: &str, send: impl Fn(String, u32) -> Command + 'static) -> Dialog {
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

pub fn steer(cx: &ViewContext<'_>, interrupt: bool) -> Dialog {
    let abilities = cx.working().map(|step| cx.state.setup.cast[step.kind().role()].abilities);
    let (title, help) = match abilities {
        _ if interrupt => ("Interrupt", "The agent drops what it is doing and hears this at once."),
        _ if cx.is_negotiating() => {
            ("Join the negotiation", "Both the generator and the evaluator hear this.")
        }
        Some(abilities) if !abilities.steers_mid_turn => (
            "Steer",
            "This agent cannot hear you in mid-turn, only when its turn ends. An interrupt gets through.",
        ),
        Some(_) => ("Steer", "The working agent hears this with its next request, and carries on."),
        None => ("Steer", "The next agent to work hears this."),
    };
    message(title, help, move |text, _| Command::Steer { text, interrupt })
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
        let state = cx.state;
        let raised = budget.cap.is_none_or(|new| Some(new) > cap);
        let unblocks = (raised
            && state.pause.as_ref().is_some_and(|pause| pause.cause == PauseCause::Budget))
            || (new_rounds > rounds
                && state.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::Failed));
        let commands = [
            (budget.cap != cap).then_some(Command::SetBudget { budget }),
            (new_rounds != rounds).then_some(Command::SetMaxRounds { rounds: new_rounds }),
            unblocks.then_some(Command::Resume),
        ];
        Some(Ok(send(cx, commands.into_iter().flatten().collect(), "The limits are set.")))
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
    let mut fields: Vec<_> = GateKind::ALL.iter().map(choice).collect();
    fields.push(Field::line("Timed gates wait", "10m").help("Such as 90s, 10m or 2h."));
    Dialog::new("Gates", "apply", fields, |form, cx| {
        let mut gates = GatePolicies::default();
        for (field, kind) in GateKind::ALL.iter().enumerate() {
            let field = if form.text(field) == TIMED { GateKind::ALL.len() } else { field };
            *gates.get_mut(*kind) = form.parse(field, str::parse)?;
        }
        Some(order(cx, Command::SetGates { gates }, "The gates are set."))
    })
}
