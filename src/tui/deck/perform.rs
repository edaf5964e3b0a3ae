//! What the actions on a run do: send a command, or open the overlay that will.

use futures_util::FutureExt;

use super::{
    action::Action,
    availability::operator_action,
    context::ViewContext,
    effect::{Effect, Job, ShellRequest, order},
    overlays::{self, CriteriaEditor, Diff, Palette, Picture, Question, RulingForm, Timeline},
};
use crate::{
    control::{self, ResumeChoices},
    run::{
        Answer, Command, OperatorAction, Row, decide,
        words::{count, some_of},
    },
};

/// `None` for the actions that only move about the screen.
/// `chosen` is the line of the decision that the operator is on.
pub fn perform(action: Action, chosen: Option<&Row>, cx: &ViewContext<'_>) -> Option<Effect> {
    let state = cx.state;
    let start = |command, said| Effect::start(order(cx, command, said));
    let answer = |answer| start(Command::Answer { gate: cx.gate, answer }, "");
    Some(match action {
        Action::Approve => answer(Answer::Approve),
        Action::Regrade => answer(Answer::Regrade),
        Action::Reprompt => Effect::open(overlays::reprompt(cx)),
        Action::Override => Effect::open(RulingForm::new(chosen.and_then(|row| row.about.as_ref()), cx)?),
        Action::EditContract => Effect::open(overlays::edit_contract(state.contract()?)),
        Action::EditSpec => Effect::open(overlays::edit_spec(state.planned()?)),
        Action::EditPlan => Effect::open(overlays::edit_plan(state.planned()?, cx)),
        Action::TryApp => {
            let step = state.step_to_try().filter(|_| cx.live.preview.is_none()).map(|step| step.id);
            start(Command::Preview { step }, "")
        }
        Action::Shell => Effect::Shell(ShellRequest::GateShell(cx.gate)),
        Action::Ask => Effect::open(overlays::ask(state.step_to_ask()?, chosen)),
        Action::Continue => Effect::open(overlays::follow_up(cx)),
        Action::Cast => Effect::open(overlays::cast(cx)),
        Action::Allow => {
            let host = state.refused_hosts.last()?;
            let said = format!("Allowed {host} for the rest of this run.");
            Effect::start(order(cx, Command::Allow { hosts: vec![host.clone()] }, &said))
        }
        Action::Skip => skip(Command::Skip { sprint: state.sprint()?.clone() }, cx),
        Action::Steer => Effect::open(overlays::steer(cx)),
        Action::Interrupt => Effect::open(overlays::interrupt(cx)),
        Action::Pause if operator_action(action, cx) == Some(OperatorAction::Pause) => {
            start(Command::Pause, "Paused; a reply under way is finished first.")
        }
        Action::Pause => Effect::Start(resume(cx, ResumeChoices::default())),
        Action::AcceptFailures => Effect::open(Question::new(
            "Accept the check's failures?",
            &format!(
                "The run resumes, and these may keep failing: {}.",
                some_of(&cx.facts.view.check_failures)
            ),
            "accept them",
            |cx| Ok(resume(cx, ResumeChoices::accepting_all_failures())),
        )),
        Action::Criteria => Effect::open(CriteriaEditor::new(chosen.and_then(|row| row.about.as_ref()), cx)),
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
        Action::Diff => Effect::open(Diff::of_round(state.latest_build()?, cx)?),
        Action::Timeline => Effect::open(Timeline::new(cx)),
        Action::Screenshots => {
            Effect::open(Picture::new(chosen.and_then(|row| row.screenshot.as_deref()), cx))
        }
        Action::Theme => Effect::Shell(ShellRequest::NextTheme),
        Action::NextSprint => Effect::Shell(ShellRequest::NextLane),
        Action::Palette => Effect::open(Palette::new()),
        Action::Help => Effect::open(overlays::help()),
        _ => return None,
    })
}

fn resume(cx: &ViewContext<'_>, choices: ResumeChoices) -> Job {
    let (paths, run) = (cx.paths.clone(), cx.run.clone());
    async move { control::resume(&paths, &run, &choices).await.map(|()| "Resumed.".to_owned()) }.boxed_local()
}

fn skip(command: Command, cx: &ViewContext<'_>) -> Effect {
    let after = cx.state.after(decide(cx.state, &command).unwrap_or_default());
    let names = after.skipped_names().unwrap_or_default();
    let detail = format!(
        "The build continues without {names}. None of that work is delivered, and the evaluator learns nothing from it."
    );
    Effect::open(Question::new("Skip?", &detail, "skip it", move |cx| order(cx, command.clone(), "Skipped.")))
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
