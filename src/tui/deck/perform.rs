//! What the actions on a run do: send a command, or open the overlay that will.

use super::{
    action::Action,
    effect::{Effect, Request, order, send},
    overlays::{self, CriteriaEditor, Diff, Palette, Picture, Question, RulingForm, Timeline},
    scene::Scene,
};
use crate::run::{Answer, Command, Phase, words::count};

/// `None` for the actions that only move about the screen.
pub fn perform(action: Action, scene: &Scene<'_>) -> Option<Effect> {
    let state = scene.state;
    let start = |command, said| Effect::start(order(scene, command, said));
    let answer = |answer| start(Command::Answer { gate: scene.gate, answer }, "");
    Some(match action {
        Action::Approve => answer(Answer::Approve),
        Action::Regrade => answer(Answer::Regrade),
        Action::Reprompt => Effect::open(overlays::reprompt(scene)),
        Action::Override => Effect::open(RulingForm::new(scene)?),
        Action::EditContract => Effect::open(overlays::edit_contract(state.contract()?)),
        Action::EditSpec => Effect::open(overlays::edit_spec(state.planned()?)),
        Action::EditPlan => Effect::open(overlays::edit_plan(state.planned()?, scene)),
        Action::TryApp => start(Command::Preview { on: scene.live.preview.is_none() }, ""),
        Action::Steer => Effect::open(overlays::steer(scene, false)),
        Action::Interrupt => Effect::open(overlays::steer(scene, true)),
        Action::Pause if state.is_active() && scene.phase != Phase::Interrupted => {
            start(Command::Pause, "Paused; a reply under way is finished first.")
        }
        // A dead engine is known only to the next one, so the state cannot vet this.
        Action::Pause => Effect::Start(send(scene, vec![Command::Resume], "Resumed.")),
        Action::Criteria => Effect::open(CriteriaEditor::default()),
        Action::Calibrate => Effect::open(calibrate(scene)),
        Action::Budget => Effect::open(overlays::budget(scene)),
        Action::Gates => Effect::open(overlays::gates(scene)),
        Action::Stop => Effect::open(Question::new(
            "Stop the run?",
            "The agent and everything it started will end. Its work is kept, and the run can be resumed.",
            "stop it",
            |scene| order(scene, Command::Stop, "Stopped."),
        )),
        Action::Leave => Effect::Shell(Request::Leave),
        Action::Diff => {
            Effect::open(Diff::of_round(state.line().rfind(|step| step.built().is_some())?, scene)?)
        }
        Action::Timeline => Effect::open(Timeline::new(scene)),
        Action::Screenshots => Effect::open(Picture::new(None, scene)),
        Action::Theme => Effect::Shell(Request::NextTheme),
        Action::Palette => Effect::open(Palette::new()),
        Action::Help => Effect::open(overlays::help()),
        _ => return None,
    })
}

fn calibrate(scene: &Scene<'_>) -> Question {
    let cases = scene.state.calibration().len();
    let cost =
        scene.state.likely_cost(cases).map_or("an unknown amount".to_owned(), |usd| format!("about {usd}"));
    let detail = format!(
        "Grades {} that you overrode again, with the current criteria and lessons, for {cost}. \
         The criteria editor then shows how often the evaluator agrees with you.",
        count(cases, "commit")
    );
    Question::new("Calibrate the evaluator?", &detail, "grade them", |scene| {
        order(scene, Command::Audit { audits: scene.state.calibration() }, "Calibrating.")
    })
}
