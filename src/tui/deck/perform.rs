//! What the actions on a run do: send a command, or open the overlay that will.

use super::{
    action::Action,
    context::ViewContext,
    effect::{Effect, ShellRequest, order, send},
    overlays::{self, CriteriaEditor, Diff, Palette, Picture, Question, RulingForm, Timeline},
};
use crate::run::{Answer, Command, Phase, words::count};

/// `None` for the actions that only move about the screen.
pub fn perform(action: Action, cx: &ViewContext<'_>) -> Option<Effect> {
    let state = cx.state;
    let start = |command, said| Effect::start(order(cx, command, said));
    let answer = |answer| start(Command::Answer { gate: cx.gate, answer }, "");
    Some(match action {
        Action::Approve => answer(Answer::Approve),
        Action::Regrade => answer(Answer::Regrade),
        Action::Reprompt => Effect::open(overlays::reprompt(cx)),
        Action::Override => Effect::open(RulingForm::new(cx)?),
        Action::EditContract => Effect::open(overlays::edit_contract(state.contract()?)),
        Action::EditSpec => Effect::open(overlays::edit_spec(state.planned()?)),
        Action::EditPlan => Effect::open(overlays::edit_plan(state.planned()?, cx)),
        Action::TryApp => start(Command::Preview { on: cx.live.preview.is_none() }, ""),
        Action::Steer => Effect::open(overlays::steer(cx, false)),
        Action::Interrupt => Effect::open(overlays::steer(cx, true)),
        Action::Pause if state.is_active() && cx.phase != Phase::Interrupted => {
            start(Command::Pause, "Paused; a reply under way is finished first.")
        }
        // A dead engine is known only to the next one, so the state cannot vet this.
        Action::Pause => Effect::Start(send(cx, vec![Command::Resume], "Resumed.")),
        Action::Criteria => Effect::open(CriteriaEditor::default()),
        Action::Calibrate => Effect::open(calibrate(cx)),
        Action::Budget => Effect::open(overlays::budget(cx)),
        Action::Gates => Effect::open(overlays::gates(cx)),
        Action::Stop => Effect::open(Question::new(
            "Stop the run?",
            "The agent and everything it started will end. Its work is kept, and the run can be resumed.",
            "stop it",
            |cx| order(cx, Command::Stop, "Stopped."),
        )),
        Action::Leave => Effect::Shell(ShellRequest::Leave),
        Action::Diff => {
            Effect::open(Diff::of_round(state.active_path().rfind(|step| step.built().is_some())?, cx)?)
        }
        Action::Timeline => Effect::open(Timeline::new(cx)),
        Action::Screenshots => Effect::open(Picture::new(None, cx)),
        Action::Theme => Effect::Shell(ShellRequest::NextTheme),
        Action::Palette => Effect::open(Palette::new()),
        Action::Help => Effect::open(overlays::help()),
        _ => return None,
    })
}

fn calibrate(cx: &ViewContext<'_>) -> Question {
    let cases = cx.state.calibration().len();
    let cost =
        cx.state.likely_cost(cases).map_or("an unknown amount".to_owned(), |usd| format!("about {usd}"));
    let detail = format!(
        "Grades {} that you overrode again, with the current criteria and lessons, for {cost}. \
         The criteria editor then shows how often the evaluator agrees with you.",
        count(cases, "commit")
    );
    Question::new("Calibrate the evaluator?", &detail, "grade them", |cx| {
        order(cx, Command::Audit { audits: cx.state.calibration() }, "Calibrating.")
    })
}
